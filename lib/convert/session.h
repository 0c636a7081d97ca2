// The captures of one profiling session, each read once however many tools use it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "read/session_files.h"
#include "views/view.h"

namespace xprof_tools {

struct SessionOptions {
  std::vector<std::string> hosts;  // Only these, if any are given.
  bool use_cache = true;
  bool strict = false;   // Damage that could be survived is an error.
  bool salvage = false;  // What is whole in a cut file counts, and a bad host is left out.
};

class Session : public ViewInputs {
 public:
  // Finds the files, as FindSession() does. They are read when a tool needs them.
  static absl::StatusOr<std::unique_ptr<Session>> Open(const std::vector<std::string>& paths,
                                                       const SessionOptions& options,
                                                       Workers& workers, Diagnostics& diagnostics);

  // The same, for files that were found already.
  static absl::StatusOr<std::unique_ptr<Session>> OpenFiles(std::vector<HostFile> files,
                                                            const SessionOptions& options,
                                                            Workers& workers,
                                                            Diagnostics& diagnostics);

  // Takes `files` as they are: `options.hosts` and `options.salvage` leave none out.
  Session(std::vector<HostFile> files, SessionOptions options, Workers& workers,
          Diagnostics& diagnostics);

  size_t host_count() const override { return hosts_.size(); }
  const std::string& host_name(size_t host) const override { return hosts_[host].file.name; }
  const std::string& host_path(size_t host) const { return hosts_[host].file.path; }
  const HostFile& host_file(size_t host) const { return hosts_[host].file; }
  absl::StatusOr<std::shared_ptr<const Capture>> OpenHost(size_t host) override;
  absl::StatusOr<const OpStats*> MergedOpStats() override;
  Workers& workers() override { return workers_; }
  Diagnostics& diagnostics() override { return diagnostics_; }

  // From the cache if it is fresh there. Otherwise built, and then cached.
  absl::StatusOr<OpStats> HostOpStats(size_t host);

  // In a strict session, the first damage that was found.
  absl::Status CheckDamage() const;

 private:
  struct Host {
    HostFile file;
    std::shared_ptr<InputBytes> bytes;
    std::shared_ptr<const Capture> capture;

    std::string shown_path() const { return file.path == "-" ? "standard input" : file.path; }
  };

  absl::Status OpenBytes(Host& host);
  void Report(const Host& host, const std::vector<Diagnostic>& found);

  std::vector<Host> hosts_;
  SessionOptions options_;
  Workers& workers_;
  Diagnostics& diagnostics_;
  std::optional<OpStats> stats_;
};

}  // namespace xprof_tools
