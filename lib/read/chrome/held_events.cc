#include "read/chrome/held_events.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "read/chrome/span_halves.h"

namespace xprof_tools::chrome {
namespace {

TimeRange RangeOf(const std::deque<HeldLine>& lines) {
  std::optional<TimeRange> range;
  for (const HeldLine& line : lines) {
    for (const HeldEvent& event : line.events) {
      if (event.kind == HeldEvent::kLeftOut) continue;
      if (!range) range = {event.start_ps(), event.end_ps()};
      range = {std::min(range->start_ps, event.start_ps()),
               std::max(range->end_ps, event.end_ps())};
    }
  }
  if (!range) return {};
  range->start_ps -= (range->start_ps % 1000 + 1000) % 1000;
  return *range;
}

// Such as a kernel whose time the driver lost, and gave as 0.
uint64_t LeaveOutFarEvents(std::deque<HeldLine>& lines) {
  std::vector<int64_t> starts_ns;
  for (const HeldLine& line : lines) {
    for (const HeldEvent& event : line.events) starts_ns.push_back(event.start_ns);
  }
  const auto middle = starts_ns.begin() + std::ssize(starts_ns) / 2;
  std::ranges::nth_element(starts_ns, middle);
  const Picoseconds middle_ps = Picoseconds{*middle} * 1000;
  uint64_t count = 0;
  for (HeldLine& line : lines) {
    for (HeldEvent& event : line.events) {
      if (middle_ps - event.start_ps() < kLongestPs / 2 &&
          event.end_ps() - middle_ps < kLongestPs / 2) {
        continue;
      }
      event.kind = HeldEvent::kLeftOut;
      event.is_open = false;
      ++count;
    }
  }
  return count;
}

}  // namespace

HeldEvent& HeldLine::Add(HeldEvent::Kind kind, Picoseconds start_ps) {
  HeldEvent& event = events.emplace_back();
  event.kind = kind;
  event.start_ns = static_cast<int64_t>(start_ps / 1000);
  event.start_extra_ps = static_cast<int16_t>(start_ps - Picoseconds{event.start_ns} * 1000);
  return event;
}

void HeldLine::AddStats(HeldEvent& event, std::string_view encoded) {
  if (encoded.empty()) return;
  const std::string_view all =
      event.stats_bytes == 0 ? stats.Keep(encoded) : stats.Keep(Cat(event.stats(), encoded));
  event.stats_start = all.data();
  event.stats_bytes = all.size();
}

void HeldLine::Sort() {
  const auto comes_first = [](const HeldEvent& a, const HeldEvent& b) {
    return a.start_ps() != b.start_ps() ? a.start_ps() < b.start_ps()
                                        : a.duration_ps > b.duration_ps;
  };
  if (!std::ranges::is_sorted(events, comes_first)) std::ranges::stable_sort(events, comes_first);
}

TimeRange SettleTimes(std::deque<HeldLine>& lines, TimeFaults& faults) {
  TimeRange range = RangeOf(lines);
  if (range.end_ps - range.start_ps > kLongestPs) {
    faults.far_events = LeaveOutFarEvents(lines);
    range = RangeOf(lines);
  }
  for (HeldLine& line : lines) PairHalves(line, range.end_ps, faults);
  for (HeldLine& line : lines) {
    std::erase_if(line.events,
                  [](const HeldEvent& event) { return event.kind == HeldEvent::kLeftOut; });
    line.Sort();
  }
  return range;
}

}  // namespace xprof_tools::chrome
