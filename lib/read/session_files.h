// From the paths that a user gives to the captures of a session.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "base/input_bytes.h"
#include "base/status.h"

namespace xprof_tools {

struct HostFile {
  std::string name;  // The file's stem, with "-2", "-3"... where stems repeat.
  std::string path;  // "-" is standard input.
};

struct SessionFiles {
  std::string path;
  // Below the PATH that was given, and never with ".." in it. Empty if PATH is the session itself.
  std::string relative_path;
  std::vector<HostFile> hosts;
  absl::Status status;  // Why `path` could not be listed. There are then no hosts.
};

// The name of a file without its folder, and without ".xplane.*" or its last extension.
std::string CaptureStem(const std::string& path);

// Files stand for themselves, a folder with captures for those, and a folder above for its newest
// session, which `diagnostics` then names. No path means the current folder.
absl::StatusOr<std::vector<HostFile>> FindSession(const std::vector<std::string>& paths,
                                                  Diagnostics& diagnostics);

// Every session in or below the paths: in their order, and in path order below each. Files that
// are given directly form one session. A path with no session is an error.
absl::StatusOr<std::vector<SessionFiles>> FindAllSessions(const std::vector<std::string>& paths,
                                                          Diagnostics& diagnostics);

// The bytes as they are stored, still compressed. The cache knows a host by these and their stamp.
absl::StatusOr<std::shared_ptr<InputBytes>> OpenHostFile(const HostFile& file);

// The size once decompressed, as far as headers tell. 0 for a stream, or a file that will not open.
uint64_t ExpectedCaptureBytes(const HostFile& file);

}  // namespace xprof_tools
