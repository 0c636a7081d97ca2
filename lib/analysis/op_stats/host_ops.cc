#include "analysis/op_stats/host_ops.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include "analysis/framework_op.h"
#include "analysis/timeline/line_names.h"

namespace xprof_tools {
namespace {

constexpr uint32_t kNoOp = UINT32_MAX;

// One run of an op.
struct Call {
  Span span;
  uint32_t op;
  bool is_eager;
};

class ThreadOps {
 public:
  ThreadOps(const Timeline& timeline, const PlaneTimeline& plane,
            const std::vector<FrameworkOp>& ops_by_type, const Track& track)
      : timeline_(timeline), plane_(plane), ops_by_type_(ops_by_type), track_(track) {}

  OpTable Sum(std::array<uint64_t, kTotals>& totals) {
    if (!IsDerivedLine(track_.line.id)) FindCalls();
    if (calls_.empty()) {
      table_.AddIdleOp(0);
      return std::move(table_);
    }
    // Starts and ends go in time order, and in file order where they tie.
    std::vector<uint32_t> starts(calls_.size());
    for (uint32_t i = 0; i < starts.size(); ++i) starts[i] = i;
    const auto starts_earlier = [&](uint32_t a, uint32_t b) {
      return calls_[a].span.begin_ps < calls_[b].span.begin_ps;
    };
    if (!std::is_sorted(starts.begin(), starts.end(), starts_earlier)) {
      std::stable_sort(starts.begin(), starts.end(), starts_earlier);
    }
    using End = std::pair<uint64_t, uint32_t>;
    std::priority_queue<End, std::vector<End>, std::greater<>> ends;
    uint64_t last_ps = 0;
    const auto finish_before = [&](End limit) {
      for (; !ends.empty() && ends.top() < limit; ends.pop()) {
        last_ps = ends.top().first;
        Finish(ends.top().second, totals);
      }
    };
    for (const uint32_t call : starts) {
      finish_before({calls_[call].span.begin_ps, call});
      open_.push_back({call, 0});
      ends.emplace(calls_[call].span.end_ps(), call);
    }
    finish_before({UINT64_MAX, UINT32_MAX});

    std::erase_if(table_.ops, [](const OpMetrics& op) { return op.occurrences == 0; });
    table_.AddIdleOp(Span::Between(calls_[starts[0]].span.begin_ps, last_ps).duration_ps);
    return std::move(table_);
  }

 private:
  uint32_t AddOp(std::string_view name, std::string_view type, uint64_t stage_id = 0) {
    OpMetrics& op = table_.ops.emplace_back();
    op.name = name;
    op.category = type;
    op.program_id = stage_id;
    return table_.ops.size() - 1;
  }

  template <typename Map, typename Key, typename Make>
  static uint32_t Memoized(Map& map, const Key& key, Make make) {
    const auto [entry, is_new] = map.try_emplace(key, kNoOp);
    if (is_new) entry->second = make();
    return entry->second;
  }

  uint32_t OpOfEvent(size_t row) {
    const uint32_t type = track_.events.type[row];
    if (track_.events.Has(row, kHasInputStage)) {
      if (const auto id = plane_.Stats(track_, row).Find(StatKey::kInputStageId)) {
        const auto category = plane_.Stats(track_, row).Find(StatKey::kInputStageCategory);
        const std::string_view name = plane_.Type(type).name;
        if (!category || name.empty()) return kNoOp;
        return Memoized(by_stage_, id->integer(),
                        [&] { return AddOp(name, category->text(), id->integer()); });
      }
    }
    RecentType& recent = recent_types_[type % recent_types_.size()];
    if (recent.type == type) return recent.op;
    const FrameworkOp& op = ops_by_type_[type];
    recent = {type, op.kind == FrameworkOp::kUnknown ? kNoOp : Memoized(by_type_, type, [&] {
                return AddOp(op.name, op.type);
              })};
    return recent.op;
  }

  void PrefetchStats(size_t row) const {
    if (!track_.events.Has(row, kHasFrameworkOp)) return;
    for (int line = 0; line < 3; ++line) __builtin_prefetch(track_.events.event(row) + 64 * line);
  }

  void FindCalls() {
    PageSweeper pages(*timeline_.capture);
    calls_.reserve(track_.size());
    for (size_t row = 0; row < track_.size(); ++row) {
      PrefetchStats(std::min(row + 16, track_.size() - 1));
      const Span span = track_.events.span(row);
      if (const uint32_t op = OpOfEvent(row); op != kNoOp) {
        calls_.push_back({span, op, timeline_.IsEager(plane_, track_, row)});
      }
      // An event also counts for the op that it says it works for.
      if (!track_.events.Has(row, kHasFrameworkOp)) continue;
      pages.Visit(track_.events.event(row));
      const std::string_view name =
          plane_.Stats(track_, row).Find(StatKey::kFrameworkOp).value_or(Stat()).text();
      if (name.empty()) continue;
      const uint32_t op = Memoized(by_name_, name, [&] {
        const FrameworkOp parsed = FrameworkOp::Parse(name);
        return AddOp(parsed.name, parsed.type);
      });
      calls_.push_back({span, op, false});
    }
  }

  // As in XProf, a call counts only if it ends before the call around it does. One that does not
  // is left out, and so are the calls that are open when it ends.
  void Finish(uint32_t index, std::array<uint64_t, kTotals>& totals) {
    while (!open_.empty() && open_.back().call != index) open_.pop_back();
    if (open_.empty()) return;
    const Call& call = calls_[index];
    const uint64_t self_ps = call.span.duration_ps - open_.back().children_ps;
    open_.pop_back();
    if (!open_.empty()) open_.back().children_ps += call.span.duration_ps;

    OpMetrics& op = table_.ops[call.op];
    ++op.occurrences;
    op.time_ps += call.span.duration_ps;
    op.self_time_ps += self_ps;
    op.is_eager |= call.is_eager;
    table_.op_time_ps += self_ps;

    if (!op.category.starts_with("InfeedEnqueue")) return;
    if (!last_enqueue_.unset()) {
      totals[kInfeedEnqueuePs] += last_enqueue_.duration_ps;
      totals[kInfeedPeriodPs] += call.span.begin_ps - last_enqueue_.begin_ps;
    }
    last_enqueue_ = call.span;
  }

  struct RecentType {
    uint32_t type = UINT32_MAX;
    uint32_t op = kNoOp;
  };

  struct OpenCall {
    uint32_t call;
    uint64_t children_ps;
  };

  const Timeline& timeline_;
  const PlaneTimeline& plane_;
  const std::vector<FrameworkOp>& ops_by_type_;
  const Track& track_;
  OpTable table_;
  absl::flat_hash_map<uint32_t, uint32_t> by_type_;
  std::array<RecentType, 4096> recent_types_;  // Spares most of the hashing.
  absl::flat_hash_map<uint64_t, uint32_t> by_stage_;
  TextMap<uint32_t> by_name_;
  Column<Call> calls_;
  std::vector<OpenCall> open_;
  Span last_enqueue_;
};

}  // namespace

void AddHostOps(Timeline& timeline, Workers& workers, OpStats& stats) {
  const PlaneTimeline* host = timeline.Find(kHostPlane);
  if (host == nullptr) return;
  constexpr size_t kTypesPerTask = 1024;
  std::vector<FrameworkOp> ops_by_type(host->type_count());
  workers.ForEach(ops_by_type.size() / kTypesPerTask + 1, [&](size_t task) {
    const size_t end = std::min(ops_by_type.size(), (task + 1) * kTypesPerTask);
    for (size_t type = task * kTypesPerTask; type < end; ++type) {
      ops_by_type[type] = FrameworkOp::Parse(host->Type(type).name);
    }
  });

  struct ThreadSums {
    OpTable ops;
    std::array<uint64_t, kTotals> totals{};
  };
  std::vector<ThreadSums> threads(host->tracks.size());
  // Longest first, so that the threads finish together.
  std::vector<size_t> order(threads.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t i) { return host->tracks[i].size(); });
  workers.ForEach(threads.size(), [&](size_t place) {
    const size_t i = order[place];
    threads[i].ops =
        ThreadOps(timeline, *host, ops_by_type, host->tracks[i]).Sum(threads[i].totals);
  });
  OpMerger merger(stats.host_ops, stats.texts);
  for (const ThreadSums& thread : threads) {
    merger.Add(thread.ops);
    for (size_t i = 0; i < kTotals; ++i) stats.totals[i] += thread.totals[i];
  }
}

}  // namespace xprof_tools
