#include "convert/session.h"

#include <algorithm>

#include "analysis/capture_health.h"
#include "analysis/infer/inferred_stats.h"
#include "analysis/op_stats/merge.h"
#include "base/text.h"
#include "cache/entry_paths.h"
#include "cache/op_stats_cache.h"
#include "read/capture_file.h"
#include "views/parts/notes.h"

namespace xprof_tools {

std::string SessionOptions::CacheVariant() const {
  return infers() ? InferredVariant(step_event) : "";
}

absl::StatusOr<std::unique_ptr<Session>> Session::Open(const std::vector<std::string>& paths,
                                                       const SessionOptions& options,
                                                       Workers& workers, Diagnostics& diagnostics) {
  ASSIGN_OR_RETURN(std::vector<HostFile> files, FindSession(paths, diagnostics));
  return OpenFiles(std::move(files), options, workers, diagnostics);
}

absl::StatusOr<std::unique_ptr<Session>> Session::OpenFiles(std::vector<HostFile> files,
                                                            const SessionOptions& options,
                                                            Workers& workers,
                                                            Diagnostics& diagnostics) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const HostFile& file : files) names.push_back(file.name);
  for (const std::string& wanted : options.hosts) {
    if (std::find(names.begin(), names.end(), wanted) != names.end()) continue;
    return UsageError(Cat("there is no host ", wanted, "; the hosts are: ", Join(names, ", ")));
  }
  std::erase_if(files, [&](const HostFile& file) {
    return !options.hosts.empty() &&
           std::find(options.hosts.begin(), options.hosts.end(), file.name) == options.hosts.end();
  });
  return std::make_unique<Session>(std::move(files), options, workers, diagnostics);
}

Session::Session(std::vector<HostFile> files, SessionOptions options, Workers& workers,
                 Diagnostics& diagnostics)
    : options_(std::move(options)), workers_(workers), diagnostics_(diagnostics) {
  for (HostFile& file : files) hosts_.push_back({std::move(file)});
}

absl::Status Session::OpenBytes(Host& host) {
  if (host.bytes) return absl::OkStatus();
  ASSIGN_OR_RETURN(host.bytes, OpenHostFile(host.file));
  return absl::OkStatus();
}

void Session::Report(const Host& host, const std::vector<Diagnostic>& found) {
  for (const Diagnostic& each : found) {
    diagnostics_.Add(each.severity, each.name, Cat(host.shown_path(), ": ", each.message));
  }
}

absl::StatusOr<std::shared_ptr<const Capture>> Session::OpenHost(size_t host) {
  Host& opened = hosts_[host];
  if (opened.capture) return opened.capture;
  RETURN_IF_ERROR(OpenBytes(opened));
  ASSIGN_OR_RETURN(Capture read, ReadCapture(opened.shown_path(), opened.bytes, workers_));
  Report(opened, CheckCapture(read));
  auto capture = std::make_shared<const Capture>(std::move(read));
  // Holding many hosts open would hold all their names, and the files that they map.
  if (hosts_.size() == 1) {
    opened.capture = capture;
  } else if (opened.bytes->stamp()) {
    opened.bytes = nullptr;
  }
  return capture;
}

absl::StatusOr<OpStats> Session::HostOpStats(size_t host, bool is_inferred) {
  const HostFile& file = hosts_[host].file;
  RETURN_IF_ERROR(OpenBytes(hosts_[host]));
  const std::shared_ptr<InputBytes> bytes = hosts_[host].bytes;
  const auto build = [&]() -> absl::StatusOr<OpStats> {
    ASSIGN_OR_RETURN(const auto capture, OpenHost(host));
    return is_inferred ? BuildInferredOpStats(*capture, options_.step_event, workers_)
                       : BuildOpStats(*capture, workers_);
  };
  const std::string variant = is_inferred ? InferredVariant(options_.step_event) : "";
  ASSIGN_OR_RETURN(OpStats stats, CachedOpStats(options_.use_cache ? CacheEntryPaths(file, variant)
                                                                   : std::vector<std::string>(),
                                                *bytes, build, workers_, diagnostics_));
  Report(hosts_[host], stats.diagnostics);
  DevicePeaks& peaks = stats.device.peaks;
  if (options_.peak_flops_per_second > 0) peaks.teraflops = options_.peak_flops_per_second / 1e12;
  if (options_.peak_bytes_per_second > 0) peaks.hbm = options_.peak_bytes_per_second / 1e9;
  if (hosts_.size() > 1 && bytes->stamp()) hosts_[host].bytes = nullptr;
  return stats;
}

absl::StatusOr<const OpStats*> Session::MergedOpStats() {
  ASSIGN_OR_RETURN(const OpStats* stats, Merge(infers()));
  ExplainInference(*stats, diagnostics_);
  return stats;
}

absl::StatusOr<const OpStats*> Session::InferredOpStats() { return Merge(/*is_inferred=*/true); }

absl::StatusOr<const OpStats*> Session::Merge(bool is_inferred) {
  std::optional<OpStats>& merged = is_inferred ? inferred_stats_ : stats_;
  if (merged) return &*merged;
  for (const double peak : {options_.peak_flops_per_second, options_.peak_bytes_per_second}) {
    if (peak == 0 || peak >= 1e6) continue;
    diagnostics_.Add(Severity::kWarning, "small_peak",
                     Cat("a peak of ", SixDigits(peak),
                         " is very low. Peaks are in FLOP/s and bytes/s, such as 918e12."));
  }
  OpStatsMerger merger;
  for (size_t host = 0; host < hosts_.size(); ++host) {
    ASSIGN_OR_RETURN(OpStats stats, HostOpStats(host, is_inferred));
    merger.Add(std::move(stats));
  }
  return &merged.emplace(std::move(merger).Finish());
}

absl::Status Session::CheckDamage() const {
  for (const Diagnostic& diagnostic : diagnostics_.all()) {
    if (!options_.strict || diagnostic.severity != Severity::kDamage) continue;
    return absl::DataLossError(Cat(diagnostic.message, " (fatal under --strict)"));
  }
  return absl::OkStatus();
}

}  // namespace xprof_tools
