// The figures of a session's row in a batch's index.
#pragma once

#include "views/view.h"

namespace xprof_tools {

namespace batch {
class Figures;
}

absl::Status MeasureFigures(ViewInputs& inputs, batch::Figures& figures);

}  // namespace xprof_tools
