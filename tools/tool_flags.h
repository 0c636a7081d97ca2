// The flags that choose tools and set their options.
#pragma once

#include <string>
#include <vector>

#include "convert/registry.h"
#include "program.h"

namespace xprof_tools {

std::vector<Flag> ToolFlags(ToolOptions& tool);

// In the order of `names`, each once.
absl::StatusOr<std::vector<const Tool*>> FindTools(const std::vector<std::string>& names);

// A line for each tool, to end a --help with.
std::string ToolHelp();

// An option that none of the chosen tools reads would be ignored without a word.
absl::Status CheckOptionsApply(const std::vector<const Tool*>& tools, const Context& context);

}  // namespace xprof_tools
