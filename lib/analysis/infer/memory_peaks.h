// How much memory a host's devices needed.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "analysis/infer/host_details.h"
#include "analysis/memory_profile.h"
#include "analysis/modules.h"

namespace xprof_tools {

// Adds the buffer assignment of each module that has one, as the allocator "NAME(ID), static".
void AddStaticMemory(const std::vector<StoredModule>& modules, Workers& workers,
                     MemoryProfile& profile);

// Of the allocators, or where none reported, of those programs' buffer assignments.
std::vector<MemoryPeak> FindMemoryPeaks(Timeline& timeline, const std::set<uint64_t>& program_ids,
                                        Workers& workers);

}  // namespace xprof_tools
