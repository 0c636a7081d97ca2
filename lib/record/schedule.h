// Which steps are recorded, by Paddle's rules.
#pragma once

#include "xprof_tools/recorder.h"

namespace xprof_tools::record::internal {

Outcome CheckSchedule(const Schedule& schedule);

// The schedule has passed that check.
StepState StateOfStep(const Schedule& schedule, int64_t step);

}  // namespace xprof_tools::record::internal
