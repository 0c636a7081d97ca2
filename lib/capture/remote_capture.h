// Captures a profile from the profiler servers of a running job.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "capture/capture_control.h"
#include "capture/profiler_messages.h"

namespace xprof_tools {

// The defaults are those of torch_xla's xp.trace().
struct RemoteCaptureOptions {
  std::vector<std::string> addresses;  // Each is HOST:PORT.
  std::string logdir;
  int duration_ms = 1000;
  int delay_ms = 0;
  int attempts = 3;
  int timeout_s = 120;
  TracerLevels levels;
};

struct RemoteCapture {
  std::string folder;  // Empty if no host was saved.
  size_t saved_hosts = 0;
  std::vector<std::string> failures;  // One for each other host, starting with its address.
};

// Waits for all servers, and starts those that came up together. It attempts again only while no
// host has recorded anything, so the files of a folder cover the same time.
// Fails only if no server was asked: a wrong call, a folder that cannot be made, or an interrupt.
absl::StatusOr<RemoteCapture> CaptureFromServers(const RemoteCaptureOptions& options,
                                                 const CaptureControl& control);

}  // namespace xprof_tools
