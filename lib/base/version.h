// Which release this is.
#pragma once

namespace xprof_tools {

extern const char kVersion[];  // Such as "1.2.3".

}  // namespace xprof_tools
