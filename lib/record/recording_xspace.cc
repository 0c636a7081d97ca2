#include "record/recording_xspace.h"

#include "base/arithmetic.h"
#include "base/text.h"
#include "model/imported.h"
#include "model/xspace_builder.h"

namespace xprof_tools::record::internal {
namespace {

// Paddle's words, in the order of SpanType.
std::string_view TypeName(SpanType type) {
  static constexpr std::string_view kNames[] = {"PythonUserDefined", "Operator", "Dataloader",
                                                "Forward",           "Backward", "Optimization",
                                                "Communication"};
  if (type == kStepType) return "ProfileStep";
  const auto index = static_cast<size_t>(type);
  return kNames[index < std::size(kNames) ? index : 0];
}

class ThreadEncoder {
 public:
  ThreadEncoder(const Recording& recording, const ThreadRecording& thread, PlaneBuilder& plane)
      : recording_(recording), thread_(thread), plane_(plane), line_(plane.Line(thread.id)) {}

  void Encode() {
    line_.name = thread_.name;
    thread_.arguments.ForEach([&](const RecordedArgument& argument) { AddArgument(argument); });
    thread_.memory.ForEach([&](const RecordedMemory& memory) { memory_.push_back(&memory); });
    thread_.spans.ForEach([&](const RecordedSpan& span) {
      AddMemoryBefore(span.begin_ns);
      AddSpan(span);
    });
    AddMemoryBefore(INT64_MAX);
  }

 private:
  StatNameId Name(StatKey key) { return plane_.StatName(NameOf(key)); }
  uint64_t OffsetPs(int64_t time_ns) const {
    return static_cast<uint64_t>(time_ns - recording_.begin_ns) * 1000;
  }

  void AddArgument(const RecordedArgument& argument) {
    StatValues& stats = arguments_[argument.span];
    const StatNameId name = plane_.StatName(argument.name);
    if (const auto* integer = std::get_if<int64_t>(&argument.value)) stats.AddInt64(name, *integer);
    if (const auto* real = std::get_if<double>(&argument.value)) stats.AddDouble(name, *real);
    if (const auto* text = std::get_if<std::string_view>(&argument.value))
      stats.AddText(name, *text);
  }

  EventTypeId TypeOf(const RecordedSpan& span) {
    const auto [entry, is_new] = types_[span.type].try_emplace(span.name());
    if (is_new) {
      StatValues stats;
      stats.AddText(plane_.StatName(imported::kSpanTypeStat), TypeName(span.type));
      if (span.type == SpanType::kOperator) {
        stats.AddText(plane_.StatName(imported::kOperatorStat), span.name());
      }
      entry->second = plane_.Type(span.name(), stats);
    }
    return entry->second;
  }

  void AddSpan(const RecordedSpan& span) {
    stats_.Clear();
    if (const StatValues* arguments = FindOrNull(arguments_, &span)) stats_ = *arguments;
    if (span.type == kStepType) {
      const auto number = ParseNumber<int64_t>(span.name().substr(kStepPrefix.size()));
      stats_.AddInt64(Name(StatKey::kRootLevel), 1);
      stats_.AddInt64(Name(StatKey::kStepNumber), number.value_or(0));
    } else if (span.ended_elsewhere) {
      stats_.AddInt64(Name(StatKey::kIsAsync), 1);
    }
    if (span.end_ns == RecordedSpan::kUnfinished) stats_.AddInt64(plane_.StatName("unfinished"), 1);
    line_.Add(TypeOf(span), OffsetPs(span.begin_ns),
              static_cast<uint64_t>(recording_.DurationNs(span)) * 1000, stats_);
    if (next_memory_ < memory_.size() && span.type != kStepType && !span.ended_elsewhere) {
      CloseUntil(span.begin_ns);
      open_.push_back(&span);
    }
  }

  void CloseUntil(int64_t time_ns) {
    while (!open_.empty() && open_.back()->end_ns < time_ns) open_.pop_back();
  }

  void AddMemoryBefore(int64_t time_ns) {
    for (; next_memory_ < memory_.size() && memory_[next_memory_]->time_ns < time_ns;
         ++next_memory_) {
      AddMemory(*memory_[next_memory_]);
    }
  }

  void AddMemory(const RecordedMemory& memory) {
    using enum StatKey;
    const MemoryChange& event = memory.event;
    const bool is_free = event.change_bytes < 0;
    const int64_t bytes = is_free ? WrappingSubtract(0, event.change_bytes) : event.change_bytes;
    stats_.Clear();
    stats_.AddInternedText(Name(kAllocatorName), plane_.StatName(event.allocator))
        .AddInt64(Name(kBytesAllocated), event.allocated_bytes)
        .AddInt64(Name(kBytesReserved), event.reserved_bytes)
        .AddInt64(Name(kRequestedBytes), bytes)
        .AddInt64(Name(kAllocationBytes), bytes)
        .AddInt64(Name(kAddress), static_cast<int64_t>(event.address));
    if (event.free_bytes) stats_.AddInt64(Name(kBytesAvailable), *event.free_bytes);
    CloseUntil(memory.time_ns);
    if (!is_free && !open_.empty()) {
      stats_.AddInternedText(Name(kFrameworkOp), plane_.StatName(open_.back()->name()));
    }
    line_.Add(plane_.Type(is_free ? "MemoryDeallocation" : "MemoryAllocation"),
              OffsetPs(memory.time_ns), 0, stats_);
  }

  const Recording& recording_;
  const ThreadRecording& thread_;
  PlaneBuilder& plane_;
  LineBuilder& line_;
  absl::flat_hash_map<SpanType, TextMap<EventTypeId>> types_;
  absl::flat_hash_map<const RecordedSpan*, StatValues> arguments_;
  std::vector<const RecordedMemory*> memory_;
  size_t next_memory_ = 0;
  std::vector<const RecordedSpan*> open_;  // The innermost one owns an allocation.
  StatValues stats_;
};

}  // namespace

std::string DropWarning(const Recording& recording) {
  if (recording.dropped_events == 0) return "";
  return Cat("the recorder dropped ", Counted(recording.dropped_events, "event"),
             ", because its buffers were full. Raise max_buffer_bytes, or record fewer steps.");
}

absl::StatusOr<std::shared_ptr<InputBytes>> EncodeRecording(const Recording& recording,
                                                            const std::string& host_name) {
  XSpaceBuilder space;
  space.hostnames.push_back(host_name);
  if (recording.dropped_events > 0) space.warnings.push_back(DropWarning(recording));

  PlaneBuilder& host = space.Plane(kHostPlane);
  host.plane_stats.AddText(host.StatName(imported::kRecordedByStat), imported::kRecorder);
  for (const auto& thread : recording.threads) ThreadEncoder(recording, *thread, host).Encode();

  PlaneBuilder& environment = space.Plane(imported::kEnvironmentPlane);
  const int64_t start_ns =
      std::chrono::nanoseconds(recording.begin_time.time_since_epoch()).count();
  environment.plane_stats.AddUint64(environment.StatName(imported::kStartTimeStat), start_ns)
      .AddUint64(environment.StatName("profile_stop_time"),
                 start_ns + recording.end_ns - recording.begin_ns);
  return std::move(space).Finish();
}

}  // namespace xprof_tools::record::internal
