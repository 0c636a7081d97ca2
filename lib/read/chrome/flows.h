// Hangs the ends of flows on spans.
#pragma once

#include <cstdint>

#include "read/chrome/held_events.h"

namespace xprof_tools::chrome {

// Gives `event` the stat flow. `kind` is one of those of a flow.
void SetFlow(HeldLine& line, HeldEvent& event, HeldEvent::Kind kind, int64_t flow_number);

// The line is sorted. A span takes one flow, so an end that finds no free span stays an instant.
void BindFlows(HeldLine& line);

}  // namespace xprof_tools::chrome
