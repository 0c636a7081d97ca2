// Built for AVX2, so it must not define any inline function that other files share.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "cache/block_hash.h"

namespace xprof_tools {

BlockHash HashWithAvx2(const char* bytes, size_t size) {
  const XXH128_hash_t hash = XXH3_128bits(bytes, size);
  return {hash.low64, hash.high64};
}

}  // namespace xprof_tools
