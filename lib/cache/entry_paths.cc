#include "cache/entry_paths.h"

#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "cache/content_hash.h"

namespace xprof_tools {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kInferredMark = "+inferred";

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string UserCacheFolder() {
  if (const std::string base = Environment("XDG_CACHE_HOME"); base.starts_with('/')) {
    return Cat(base, "/xprof-tools");
  }
  const std::string home = Environment("HOME");
  return home.empty() ? "" : Cat(home, "/.cache/xprof-tools");
}

}  // namespace

std::vector<std::string> CacheEntryPaths(const HostFile& file, std::string_view variant) {
  const std::string& capture_path = file.path;
  const std::string stem = CaptureStem(capture_path);
  if (capture_path == "-" || capture_path == "/dev/stdin" || capture_path.starts_with("/dev/fd/") ||
      capture_path.starts_with("/proc/")) {
    return {};
  }
  std::vector<std::string> paths;
  std::string folder = Environment("XPROF_TOOLS_CACHE_DIR");
  if (folder.empty()) {
    paths.push_back(fs::path(capture_path).replace_filename(Cat(stem, variant, kCacheEntrySuffix)));
    folder = UserCacheFolder();
  }
  std::error_code error;
  const fs::path whole_path = fs::weakly_canonical(fs::absolute(capture_path, error), error);
  if (!folder.empty() && !error) {
    paths.push_back(Cat(folder, "/", stem.substr(0, 128), ".", Checksum(whole_path.native()),
                        variant, kCacheEntrySuffix));
  }
  return paths;
}

std::string InferredVariant(std::string_view step_event) {
  return Cat(kInferredMark, step_event.empty() ? "" : Cat("-", Checksum(step_event)));
}

std::string WithoutVariant(const std::string& entry_path) {
  const size_t mark = entry_path.rfind(kInferredMark);
  if (!entry_path.ends_with(kCacheEntrySuffix) || mark == std::string::npos ||
      entry_path.find('/', mark) != std::string::npos) {
    return entry_path;
  }
  return Cat(entry_path.substr(0, mark), kCacheEntrySuffix);
}

}  // namespace xprof_tools
