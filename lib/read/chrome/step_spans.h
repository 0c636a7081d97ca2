// Which spans of a trace are steps.
#pragma once

#include <cstdint>
#include <optional>

#include "read/chrome/held_events.h"

namespace xprof_tools::chrome {

// N of "ProfilerStep#N" or "ProfileStep#N", or the argument step_num, as XLA's profiler writes it.
std::optional<int64_t> StepNumber(const TraceEvent& span);

// Makes steps of the spans with a number that lie within no other. The line is sorted.
void MarkSteps(HeldLine& line);

}  // namespace xprof_tools::chrome
