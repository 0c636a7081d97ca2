// Spans that are written as a beginning and an end.
#pragma once

#include "read/chrome/held_events.h"

namespace xprof_tools::chrome {

// Gives each beginning among `line.halves` its duration. An end closes the latest open span of its
// id that also has its name and process, or failing that one of the two, or else neither.
void PairHalves(HeldLine& line, Picoseconds last_ps, TimeFaults& faults);

}  // namespace xprof_tools::chrome
