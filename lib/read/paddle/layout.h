// Lays a Paddle profile out as model/imported.h says.
#pragma once

#include "model/xspace_builder.h"
#include "read/paddle/profile.h"

namespace xprof_tools::paddle {

XSpaceBuilder LayOut(Profile profile);

}  // namespace xprof_tools::paddle
