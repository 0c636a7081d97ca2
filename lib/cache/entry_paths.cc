#include "cache/entry_paths.h"

#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "cache/content_hash.h"

namespace xprof_tools {
namespace {

namespace fs = std::filesystem;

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

std::vector<std::string> CacheEntryPaths(const HostFile& file) {
  const std::string& capture_path = file.path;
  const std::string stem = CaptureStem(capture_path);
  if (capture_path == "-" || capture_path == "/dev/stdin" || capture_path.starts_with("/dev/fd/") ||
      capture_path.starts_with("/proc/")) {
    return {};
  }
  std::vector<std::string> paths;
  std::string folder = Environment("XPROF_TOOLS_CACHE_DIR");
  if (folder.empty()) {
    paths.push_back(fs::path(capture_path).replace_filename(Cat(stem, kCacheEntrySuffix)));
    folder = UserCacheFolder();
  }
  std::error_code error;
  const fs::path whole_path = fs::weakly_canonical(fs::absolute(capture_path, error), error);
  if (!folder.empty() && !error) {
    paths.push_back(Cat(folder, "/", stem.substr(0, 128), ".", Checksum(whole_path.native()),
                        kCacheEntrySuffix));
  }
  return paths;
}

}  // namespace xprof_tools
