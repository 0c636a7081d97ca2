// Where the cache keeps the entry of each host.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "read/session_files.h"

namespace xprof_tools {

inline constexpr std::string_view kCacheEntrySuffix = ".xprof-tools.op_stats.pb";

// Where the entry of a capture may be, the preferred place first: beside it, and then in the user's
// cache folder. XPROF_TOOLS_CACHE_DIR takes the place of both. None for a stream.
std::vector<std::string> CacheEntryPaths(const HostFile& file);

}  // namespace xprof_tools
