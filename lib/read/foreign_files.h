// Says what a file is that should have been a capture.
#pragma once

#include <optional>
#include <string_view>

namespace xprof_tools {

// The cause to give, and what to do, for a file that no reader took. Nothing if it has no known
// mark: it may then be a capture that is cut or damaged.
std::optional<std::string_view> ExplainForeignFile(std::string_view bytes);

bool IsTar(std::string_view head);

}  // namespace xprof_tools
