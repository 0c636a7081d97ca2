#include "analysis/memory_profile.h"

#include <algorithm>
#include <tuple>

#include "analysis/timeline/line_names.h"
#include "base/arithmetic.h"
#include "base/text.h"
#include "model/imported.h"

namespace xprof_tools {
namespace {

// By the numbers of TensorFlow's DataType. A reference to a type is its number plus 100.
std::string_view DataTypeName(int64_t number, TextPool& texts) {
  static constexpr std::string_view kNames[] = {"INVALID",
                                                "float",
                                                "double",
                                                "int32",
                                                "uint8",
                                                "int16",
                                                "int8",
                                                "string",
                                                "complex64",
                                                "int64",
                                                "bool",
                                                "qint8",
                                                "quint8",
                                                "qint32",
                                                "bfloat16",
                                                "qint16",
                                                "quint16",
                                                "uint16",
                                                "complex128",
                                                "half",
                                                "resource",
                                                "variant",
                                                "uint32",
                                                "uint64",
                                                "float8_e5m2",
                                                "float8_e4m3fn",
                                                "float8_e4m3fnuz",
                                                "float8_e4m3b11fnuz",
                                                "float8_e5m2fnuz",
                                                "int4",
                                                "uint4"};
  if (number >= 0 && number < std::ssize(kNames)) return kNames[number];
  if (number > 100 && number < 200)
    return texts.Keep(Cat(DataTypeName(number - 100, texts), "_ref"));
  return texts.Keep(Cat("unknown dtype enum (", number, ")"));
}

// Returns the allocator's name.
std::string ReadSnapshot(StatList stats, TextPool& texts, MemorySnapshot& snapshot) {
  std::string allocator;
  AllocatorState& state = snapshot.state;
  MemoryActivity& activity = snapshot.activity;
  for (const Stat& stat : stats) {
    using enum StatKey;
    if (stat.key == kIndexOnHost || stat.key == kDeviceOrdinal) allocator = Cat(stat.int64());
    if (stat.key == kAllocatorName) allocator = stat.text();
    if (stat.key == kBytesReserved) state.reserved_bytes = stat.int64();
    if (stat.key == kBytesAllocated) state.allocated_bytes = stat.int64();
    if (stat.key == kBytesAvailable) state.free_bytes = stat.int64();
    if (stat.key == kFragmentation) state.fragmentation = stat.real();
    if (stat.key == kPeakBytesInUse) state.peak_bytes = stat.int64();
    if (stat.key == kRequestedBytes) activity.requested_bytes = stat.int64();
    if (stat.key == kAllocationBytes) activity.allocation_bytes = stat.int64();
    if (stat.key == kAddress) activity.address = stat.int64();
    if (stat.key == kFrameworkOp) activity.op_name = stat.text();
    if (stat.key == kRegionType) activity.region = stat.text();
    if (stat.key == kDataType) activity.data_type = DataTypeName(stat.int64(), texts);
    if (stat.key == kShape) activity.shape = stat.text();
  }
  return allocator;
}

void Record(const MemorySnapshot& snapshot, AllocatorProfile& profile) {
  profile.snapshots.push_back(snapshot);
  profile.allocation_count += snapshot.activity.is_allocation ? 1 : 0;
  profile.lifetime_peak_bytes = snapshot.state.peak_bytes;
  if (snapshot.state.used_bytes() < profile.peak.peak_bytes) return;
  profile.peak = snapshot.state;
  profile.peak.peak_bytes = snapshot.state.used_bytes();
  profile.peak_time_ps = snapshot.time_offset_ps;
}

// An event outside any step counts toward the next one. A free describes what it frees.
void FillIn(std::vector<MemorySnapshot>& snapshots) {
  int64_t last_step = kNoGroup;
  absl::flat_hash_map<uint64_t, const MemoryActivity*> by_address;
  for (MemorySnapshot& snapshot : snapshots) {
    MemoryActivity& activity = snapshot.activity;
    if (activity.step == kNoGroup) {
      activity.step = last_step + 1;
    } else {
      last_step = activity.step;
    }
    if (activity.is_allocation) {
      by_address.emplace(activity.address, &activity);
    } else if (const auto freed = by_address.extract(activity.address)) {
      activity.op_name = freed.mapped()->op_name;
      activity.region = freed.mapped()->region;
      activity.data_type = freed.mapped()->data_type;
      activity.shape = freed.mapped()->shape;
    }
  }
}

// XProf looks only at the step of the peak.
std::vector<const MemorySnapshot*> LiveInStep(const AllocatorProfile& profile, int64_t peak_step,
                                              int64_t& unexplained_bytes) {
  std::map<uint64_t, const MemorySnapshot*> by_address;
  for (const MemorySnapshot& snapshot : profile.snapshots) {
    const MemoryActivity& activity = snapshot.activity;
    if (snapshot.time_offset_ps > profile.peak_time_ps) break;
    if (activity.step != peak_step) continue;
    if (activity.is_allocation) {
      by_address[activity.address] = &snapshot;
      unexplained_bytes = WrappingSubtract(unexplained_bytes, activity.allocation_bytes);
    } else if (by_address.erase(activity.address) > 0) {
      unexplained_bytes = WrappingAdd(unexplained_bytes, activity.allocation_bytes);
    }
  }
  std::vector<const MemorySnapshot*> live;
  live.reserve(by_address.size());
  for (const auto& [address, snapshot] : by_address) live.push_back(snapshot);
  return live;
}

// Of an imported capture, whose peak is found anew since its threads' events interleave. Where no
// address was recorded, a free is of the latest allocation of its size.
std::vector<const MemorySnapshot*> LiveInCapture(AllocatorProfile& profile,
                                                 int64_t& unexplained_bytes) {
  const auto used_bytes = [](const MemorySnapshot& each) { return each.state.used_bytes(); };
  const MemorySnapshot& peak = *std::ranges::max_element(profile.snapshots, {}, used_bytes);
  profile.peak = peak.state;
  profile.peak.peak_bytes = profile.lifetime_peak_bytes = used_bytes(peak);
  profile.peak_time_ps = peak.time_offset_ps;
  std::map<std::pair<uint64_t, int64_t>, std::vector<const MemorySnapshot*>> stacks;
  for (const MemorySnapshot& snapshot : profile.snapshots) {
    profile.lifetime_peak_bytes = std::max(profile.lifetime_peak_bytes, snapshot.state.peak_bytes);
    if (&snapshot > &peak) continue;
    const MemoryActivity& activity = snapshot.activity;
    auto& stack = stacks[{activity.address, activity.address == 0 ? activity.allocation_bytes : 0}];
    if (!stack.empty() && (!activity.is_allocation || activity.address != 0)) stack.pop_back();
    if (activity.is_allocation) stack.push_back(&snapshot);
  }
  std::vector<const MemorySnapshot*> live;
  unexplained_bytes = peak.state.allocated_bytes;
  for (const auto& [key, stack] : stacks) {
    for (const MemorySnapshot* snapshot : stack) {
      live.push_back(snapshot);
      unexplained_bytes = WrappingSubtract(unexplained_bytes, snapshot->activity.allocation_bytes);
    }
  }
  return live;
}

void FindLiveAllocations(bool is_imported, AllocatorProfile& profile) {
  int64_t peak_step = 0;
  for (const MemorySnapshot& snapshot : profile.snapshots) {
    if (snapshot.state.used_bytes() == profile.peak.peak_bytes) peak_step = snapshot.activity.step;
  }
  int64_t unexplained_bytes = profile.peak.allocated_bytes;
  using Live = AllocatorProfile::LiveAllocation;
  std::vector<Live> all;
  for (const MemorySnapshot* snapshot : is_imported
                                            ? LiveInCapture(profile, unexplained_bytes)
                                            : LiveInStep(profile, peak_step, unexplained_bytes)) {
    all.push_back({*snapshot});
  }
  const auto add_special = [&](int64_t bytes, std::string_view name, std::string_view region) {
    if (bytes <= 0) return;
    const MemoryActivity activity{true, bytes,  bytes,     0,        peak_step,
                                  name, region, "INVALID", "unknown"};
    all.push_back({{.activity = activity}, 1, static_cast<int>(profile.special.size())});
    profile.special.push_back(activity);
  };
  add_special(unexplained_bytes,
              is_imported ? "allocated before the capture" : "unused preallocated device memory",
              "persist/dynamic");
  add_special(profile.peak.reserved_bytes, "stack", "stack");

  const auto kind = [](const Live& live) {
    const MemoryActivity& activity = live.snapshot.activity;
    return std::tuple(~activity.allocation_bytes, ~activity.requested_bytes, activity.op_name,
                      activity.region, activity.data_type, activity.shape);
  };
  std::stable_sort(all.begin(), all.end(),
                   [&](const Live& a, const Live& b) { return kind(a) < kind(b); });
  for (const Live& live : all) {
    if (!profile.live.empty() && kind(profile.live.back()) == kind(live)) {
      ++profile.live.back().count;
    } else {
      profile.live.push_back(live);
    }
  }
}

void AddPrograms(const PlaneTimeline& core, std::vector<ProgramRun>& runs) {
  const std::string_view name = core.plane->name.substr(std::string_view("/device:").size());
  for (const Track& track : core.tracks) {
    for (size_t row = 0; track.line.name == kModulesLine && row < track.size(); ++row) {
      const Span span = track.events.span(row);
      runs.push_back({core.Type(track.events.type[row]).name,
                      name,
                      {span.begin_ps - track.line.origin_ps(), span.duration_ps}});
    }
  }
}

}  // namespace

int64_t AllocatorState::used_bytes() const { return WrappingAdd(reserved_bytes, allocated_bytes); }

int64_t AllocatorProfile::capacity_bytes() const {
  return is_static || !knows_free_bytes ? 0 : WrappingAdd(peak.used_bytes(), peak.free_bytes);
}

std::vector<const MemorySnapshot*> AllocatorProfile::Sample(size_t limit) const {
  const size_t count = std::min(limit, snapshots.size());
  std::vector<const MemorySnapshot*> sample;
  const MemorySnapshot* first = snapshots.data();
  for (size_t i = 0; i < count; ++i) {
    // The later stretches take one more each, so that all snapshots are covered.
    const size_t width = snapshots.size() / count + (count - i <= snapshots.size() % count ? 1 : 0);
    sample.push_back(std::max_element(first, first + width, [](const auto& a, const auto& b) {
      return a.state.used_bytes() < b.state.used_bytes();
    }));
    first += width;
  }
  return sample;
}

absl::StatusOr<MemoryProfile> BuildMemoryProfile(const Capture& capture, Workers& workers) {
  ASSIGN_OR_RETURN(Timeline timeline,
                   BuildTimeline(capture, TpuLinks::kOfStepsAndModules, workers));
  return BuildMemoryProfile(timeline);
}

MemoryProfile BuildMemoryProfile(Timeline& timeline) {
  MemoryProfile profile;
  for (const PlaneTimeline& plane : timeline.planes) {
    if (plane.is_tpu) AddPrograms(plane, profile.tpu_programs);
  }
  const PlaneTimeline* host = timeline.Find(kHostPlane);
  if (host == nullptr) return profile;
  for (const Track& track : host->tracks) {
    PageSweeper pages(*timeline.capture);
    for (size_t row = 0; row < track.size(); ++row) {
      const EventRole role = host->Role(track, row);
      if (role != EventRole::kAllocation && role != EventRole::kDeallocation) continue;
      MemorySnapshot snapshot{
          static_cast<int64_t>(track.events.begin_ps[row] - track.line.origin_ps())};
      snapshot.activity.is_allocation = role == EventRole::kAllocation;
      snapshot.activity.step = track.groups[row];
      pages.Visit(track.events.event(row));
      const std::string allocator = ReadSnapshot(host->Stats(track, row), profile.texts, snapshot);
      Record(snapshot, profile.allocators[allocator]);
    }
  }
  const bool is_imported = !imported::RecordedBy(*timeline.capture).empty();
  for (auto& [name, allocator] : profile.allocators) {
    allocator.knows_free_bytes =
        !is_imported || std::ranges::any_of(allocator.snapshots, [](const MemorySnapshot& each) {
          return each.state.free_bytes != 0;
        });
    std::stable_sort(
        allocator.snapshots.begin(), allocator.snapshots.end(),
        [](const auto& a, const auto& b) { return a.time_offset_ps < b.time_offset_ps; });
    FillIn(allocator.snapshots);
    FindLiveAllocations(is_imported, allocator);
  }
  return profile;
}

}  // namespace xprof_tools
