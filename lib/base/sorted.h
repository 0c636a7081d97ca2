// Looks things up in sorted lists.
#pragma once

#include <algorithm>
#include <span>

namespace xprof_tools {

// As std::ranges::equal_range(), whose result Clang 14 cannot compile with GCC's library.
template <typename List, typename Key, typename Projection>
auto EqualRange(const List& sorted, const Key& key, Projection projection) {
  return std::span(std::ranges::lower_bound(sorted, key, {}, projection),
                   std::ranges::upper_bound(sorted, key, {}, projection));
}

}  // namespace xprof_tools
