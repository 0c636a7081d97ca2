#include "read/chrome/step_spans.h"

#include "base/text.h"

namespace xprof_tools::chrome {

std::optional<int64_t> StepNumber(const TraceEvent& span) {
  for (const std::string_view prefix : {"ProfilerStep#", "ProfileStep#"}) {
    if (!span.name.starts_with(prefix)) continue;
    if (const auto number = ParseNumber<int64_t>(span.name.substr(prefix.size()))) return number;
  }
  return FindField(span.args, "step_num").AsInt64();
}

void MarkSteps(HeldLine& line) {
  HeldEvent* step = nullptr;
  StatValues stats;
  for (HeldEvent& span : line.events) {
    if (span.kind != HeldEvent::kSpan || span.link == HeldEvent::kNoLink) continue;
    if (step != nullptr && span.start_ps() < step->end_ps() && span.end_ps() <= step->end_ps()) {
      if (!step->is_open || step->link == span.link) continue;
      // A step that lost its end does not hold all the later ones.
      step->duration_ps = static_cast<uint64_t>(span.start_ps() - step->start_ps());
    }
    step = &span;
    stats.Clear();
    stats.AddInt64(line.plane->StatName("_r"), 1)
        .AddInt64(line.plane->StatName("step_num"), span.link);
    line.AddStats(span, stats.encoded());
  }
}

}  // namespace xprof_tools::chrome
