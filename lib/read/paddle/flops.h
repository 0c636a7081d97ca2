// An operator's FLOPs from its input shapes, for the operators that Paddle has a formula for.
#pragma once

#include <optional>
#include <string_view>

#include "read/paddle/profile.h"

namespace xprof_tools::paddle {

// 0 without a formula or its inputs. Nothing if it takes attributes, which no export holds.
std::optional<double> OperatorFlops(std::string_view type, const Supplement& supplement);

}  // namespace xprof_tools::paddle
