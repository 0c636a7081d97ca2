// Chrome's own meaning of events, with Kineto's conventions wherever an event follows them.
#pragma once

#include <memory>

#include "read/chrome/dialect.h"

namespace xprof_tools::chrome {

std::unique_ptr<Dialect> MakeStandardDialect();

}  // namespace xprof_tools::chrome
