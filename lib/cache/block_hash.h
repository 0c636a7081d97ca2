// XXH3's 128-bit hash. It is compiled twice, and gives the same on any processor.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace xprof_tools {

using BlockHash = std::array<uint64_t, 2>;

// Only where HasAvx2().
BlockHash HashWithAvx2(const char* bytes, size_t size);

}  // namespace xprof_tools
