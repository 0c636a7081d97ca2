// One host of a capture: waiting for its server, asking it, and what came of that.
#pragma once

#include <chrono>
#include <string>

#include "capture/capture_control.h"
#include "capture/capture_folder.h"
#include "capture/profiler_messages.h"
#include "capture/server_address.h"
#include "capture/server_connection.h"

namespace xprof_tools {

enum class HostState {
  kUnreachable,
  kConnected,
  kSaved,
  kSavedOnServer,  // On a disk that this machine does not share.
  kNoEvents,
  kFailedForNow,  // Another attempt may do better.
  kFailed,
};

class RemoteHost {
 public:
  RemoteHost(ServerAddress address, const CaptureControl& control)
      : address_(std::move(address)), control_(control), connection_(address_.host_and_port) {}

  // Tries at least once, even without patience.
  void WaitForServer(std::chrono::seconds patience);

  // Leaves the host's file in `folder`, or else nothing. The request's host_name is filled in here.
  // `reply_patience` counts from the end of the capture.
  void Record(ProfileRequest request, std::chrono::seconds reply_patience,
              const CaptureFolder& folder);

  const std::string& address() const { return address_.host_and_port; }
  HostState state() const { return state_; }
  const std::string& failure() const { return failure_; }  // Why its file is not here.

 private:
  absl::StatusOr<std::string> CallProfile(const ProfileRequest& request,
                                          std::chrono::seconds reply_patience);
  void EndEarly(const std::string& session_id);
  void ExplainFailedCall(const absl::Status& status, std::chrono::seconds reply_patience);
  void Keep(std::string_view reply_bytes, const CaptureFolder& folder);
  void FindServersFile(const CaptureFolder& folder);
  void Become(HostState state, std::string failure = "");

  ServerAddress address_;
  const CaptureControl& control_;
  ServerConnection connection_;
  HostState state_ = HostState::kUnreachable;
  std::string failure_;
};

}  // namespace xprof_tools
