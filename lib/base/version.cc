#include "base/version.h"

namespace xprof_tools {

const char kVersion[] = XPROF_TOOLS_VERSION;

}  // namespace xprof_tools
