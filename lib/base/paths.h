// Compares and resolves paths.
#pragma once

#include <string>
#include <string_view>

namespace xprof_tools {

// Bytewise, except that a folder comes straight before what is in it.
bool IsEarlierPath(std::string_view path, std::string_view other);

// As realpath(), but the path's end need not exist. Empty if it cannot be had.
std::string WholePath(const std::string& path);

}  // namespace xprof_tools
