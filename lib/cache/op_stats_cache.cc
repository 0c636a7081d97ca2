#include "cache/op_stats_cache.h"

#include <filesystem>

#include "base/output.h"
#include "base/text.h"
#include "cache/content_hash.h"
#include "cache/entry.h"

namespace xprof_tools {
namespace {

namespace fs = std::filesystem;

absl::Status WriteEntry(const std::string& path, std::string_view entry) {
  if (const fs::path folder = fs::path(path).parent_path(); !folder.empty()) {
    RETURN_IF_ERROR(MakeFolders(folder));
  }
  ASSIGN_OR_RETURN(const auto file, ReplaceFile(path));
  RETURN_IF_ERROR(file->Write(entry));
  return file->Finish();
}

absl::Status Store(const std::vector<std::string>& paths, const EntrySource& source,
                   const OpStats& stats) {
  const std::optional<std::string> entry = EncodeEntry(source, stats);
  if (!entry) return FileError(paths[0], "the entry would be larger than 2 GB");
  absl::Status first_failure;
  for (const std::string& path : paths) {
    absl::Status status = WriteEntry(path, *entry);
    if (status.ok()) return status;
    first_failure.Update(status);
  }
  return first_failure;
}

}  // namespace

absl::StatusOr<OpStats> CachedOpStats(const std::vector<std::string>& entry_paths,
                                      InputBytes& capture,
                                      absl::FunctionRef<absl::StatusOr<OpStats>()> build,
                                      Workers& workers, Diagnostics& diagnostics) {
  if (entry_paths.empty() || !capture.stamp()) return build();
  const FileStamp stamp = *capture.stamp();
  EntrySource source{capture.stamp_is_settled() ? stamp : FileStamp{stamp.size}};
  ContentHasher hasher(capture);

  std::vector<std::pair<std::string, EntrySource>> candidates;
  for (const std::string& path : entry_paths) {
    std::string entry = ReadSmallFile(path).value_or("");
    const std::optional<EntrySource> recorded = DecodeEntrySource(entry);
    if (!recorded || recorded->stamp.size != stamp.size) continue;
    if (recorded->stamp != stamp) {
      candidates.emplace_back(std::move(entry), *recorded);
    } else if (std::optional<OpStats> stats = DecodeEntryStats(entry)) {
      return *std::move(stats);
    }
  }
  // A capture that was copied or touched is known by its content.
  for (const auto& [entry, recorded] : candidates) {
    if (source.content_hash.empty()) source.content_hash = hasher.Finish(workers);
    if (recorded.content_hash != source.content_hash) continue;
    std::optional<OpStats> stats = DecodeEntryStats(entry);
    if (!stats) continue;
    // The new stamp spares the next call this read. The old entry still serves if that fails.
    if (capture.stamp_is_settled()) Store(entry_paths, source, *stats).IgnoreError();
    return *std::move(stats);
  }

  ASSIGN_OR_RETURN(OpStats stats, build());
  if (source.content_hash.empty()) source.content_hash = hasher.Finish(workers);
  if (capture.HasChanged()) return stats;
  if (const absl::Status status = Store(entry_paths, source, stats); !status.ok()) {
    diagnostics.Add(Severity::kWarning, "cache_not_written",
                    Cat(std::string(status.message()),
                        ". The answer stands, but is not cached; XPROF_TOOLS_CACHE_DIR names "
                        "another place for the cache."));
  }
  return stats;
}

}  // namespace xprof_tools
