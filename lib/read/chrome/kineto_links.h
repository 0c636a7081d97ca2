// Finds the operator that launched each kernel, and the one that made each allocation.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "base/text_pool.h"
#include "read/chrome/held_events.h"

namespace xprof_tools::chrome::kineto {

class Links {
 public:
  void AddOperatorType(EventTypeId type, std::string_view name);
  // What a launch, or its kernel, says of the operator that it works for.
  void AddExternalId(int64_t correlation_id, int64_t external_id);
  // Adds a "[memory]" instant to `line`. Null if the event is none.
  HeldEvent* AddAllocation(const TraceEvent& event, HeldLine& line);

  // Gives kernels and allocations their stats. The lines are sorted.
  void Finish(std::deque<HeldLine>& lines);

 private:
  struct Allocation {
    int64_t bytes = 0;  // Negative if they are freed.
    std::optional<int64_t> address;
    std::optional<int64_t> total_bytes;
    std::optional<int64_t> reserved_bytes;
    StatNameId allocator{};
    std::string_view operator_name;
    HeldLine* line = nullptr;
    HeldEvent* event = nullptr;
  };
  struct Launch {
    const HeldEvent* event = nullptr;
    const HeldEvent* enclosing_operator = nullptr;
    const HeldLine* line = nullptr;
  };
  struct Caller {
    const HeldEvent* op = nullptr;
    const HeldLine* line = nullptr;
  };

  void Sweep(HeldLine& line);
  Caller CallerOf(int64_t correlation_id) const;
  std::string_view NameOf(const HeldEvent& op) const { return operator_names_.at(op.type); }
  void FinishAllocations();

  TextPool texts_;
  absl::flat_hash_map<EventTypeId, std::string_view> operator_names_;
  absl::flat_hash_map<int64_t, int64_t> external_ids_;  // By correlation id.
  absl::flat_hash_map<int64_t, Launch> launches_;       // By correlation id.
  absl::flat_hash_map<int64_t, Caller> operators_;      // By external id.
  std::deque<Allocation> allocations_;
};

}  // namespace xprof_tools::chrome::kineto
