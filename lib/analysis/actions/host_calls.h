// The events of a host's threads as calls, each with the device time that it launched.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

#include "base/hash_map.h"
#include "model/events.h"

namespace xprof_tools {

struct HostCall {
  Span span;  // By a clock of its own, which does not wrap.
  uint64_t device_ps = 0;
  uint32_t type = 0;  // Indexes Plane::types.
  bool is_async = false;
  bool is_instant = false;  // No call: it only passes its device time to the span around it.

  // PyTorch's rule, by which what starts at the very end lies outside.
  bool Holds(const HostCall& later) const {
    return later.span.begin_ps < span.end_ps() && later.span.end_ps() <= span.end_ps();
  }
};

class HostCalls {
 public:
  HostCalls(const Capture& capture, const Plane& host, Workers& workers);

  // Before Visit().
  absl::Status ReadDevices();

  // Gives the calls by start, the outer ones first. It may start again, and calls `start` each
  // time.
  absl::Status Visit(const Line& thread, absl::FunctionRef<void()> start,
                     absl::FunctionRef<void(const HostCall&)> consume);

  // Once every thread was visited: the device time whose launch is in none of them.
  double UnlinkedDevicePs() const;

 private:
  struct TypeTraits {
    bool is_bookkeeping = false;
    bool is_surely_span = false;  // Even where a coarse clock gave it no length.
    bool joins_lone_child = false;
  };
  struct DeviceWork {
    uint64_t time_ps = 0;
    const char* launch = nullptr;  // The first host event with its id. Others get none of the time.
  };

  template <typename Consume>
  void ForEachCall(const EventColumns& events, Consume consume);
  uint64_t ClaimDevicePs(const char* event);
  void JoinLoneChildren(std::vector<HostCall>& calls) const;

  const Capture& capture_;
  const Plane& host_;
  Workers& workers_;
  const bool is_of_pytorch_;
  uint64_t clock_shift_ps_ = 0;
  std::vector<TypeTraits> types_;
  absl::flat_hash_map<uint64_t, DeviceWork> work_by_correlation_;
};

// Not a line that XProf derived, or one of counters.
bool IsRecordedActivity(const Line& line);

}  // namespace xprof_tools
