#include "record/span_nesting.h"

namespace xprof_tools::record::internal {

SpanNesting::SpanNesting(const Recording& recording, const ThreadRecording& thread)
    : recording_(recording) {
  thread.ForEachSpan([&](const RecordedSpan& span) {
    if (span.type == kStepType) steps_.push_back(&span);
  });
  thread.ForEachSpan([&](const RecordedSpan& span) {
    if (span.type != kStepType && CrossesStep(span) && !IsAsync(span)) are_steps_async_ = true;
  });
}

bool SpanNesting::IsAsync(const RecordedSpan& span) const {
  if (span.type == kStepType) return are_steps_async_;
  // On a coarse clock, a span within a step may begin with it.
  const auto step = StepFrom(span.begin_ns + 1);
  return span.ended_elsewhere ||
         (step != steps_.end() && recording_.EndNs(**step) <= recording_.EndNs(span));
}

std::vector<const RecordedSpan*>::const_iterator SpanNesting::StepFrom(int64_t time_ns) const {
  return std::ranges::lower_bound(steps_, time_ns, {}, &RecordedSpan::begin_ns);
}

const RecordedSpan* SpanNesting::StepAround(int64_t time_ns) const {
  const auto later = StepFrom(time_ns);
  return later != steps_.begin() && time_ns < recording_.EndNs(*later[-1]) ? later[-1] : nullptr;
}

bool SpanNesting::CrossesStep(const RecordedSpan& span) const {
  const int64_t end_ns = recording_.EndNs(span);
  const RecordedSpan* first = StepAround(span.begin_ns);
  if (first != nullptr) return recording_.EndNs(*first) < end_ns;
  const RecordedSpan* last = StepAround(end_ns);
  return last != nullptr && span.begin_ns < last->begin_ns;
}

}  // namespace xprof_tools::record::internal
