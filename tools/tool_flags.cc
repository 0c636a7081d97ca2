#include "tool_flags.h"

#include <algorithm>

#include "base/text.h"

namespace xprof_tools {

std::vector<Flag> ToolFlags(ToolOptions& tool) {
  return {
      {"--group_by", &tool.group_by,
       "op_profile: program (default), category or provenance; scopes: scope (default) or source",
       "WHAT"},
      {"--module_name", &tool.module_name,
       "memory_viewer, graph_viewer: one of `xprof-tools modules`", "NAME"},
      {"--memory_space", &tool.memory_space, "memory_viewer: 0 (HBM, the default) or another", "N"},
      {"--type", &tool.type, "graph_viewer: short_txt (default), long_txt, pb, pbtxt or graph",
       "TYPE"},
      {"--show_metadata", &tool.show_metadata,
       "graph_viewer: add op names and source lines to the text"},
      {"--node_name", &tool.node_name, "graph_viewer: the instruction that a graph is around",
       "NAME"},
      {"--graph_width", &tool.graph_width, "graph_viewer: how far a graph reaches (default: 3)",
       "N"},
      {"--view", &tool.view,
       "paddle_summary: overview, device, model, distributed, operator, kernel, "
       "memory_manipulation, user_defined or memory",
       "NAME"},
      {"--start_time_ms", &tool.start_time_ms, "traces, events: only those that end after this",
       "MS"},
      {"--end_time_ms", &tool.end_time_ms, "traces, events: only those that start before this",
       "MS"},
      {"--min_duration_us", &tool.min_duration_us, "traces, events: only those this long", "US"},
      {"--planes", &tool.planes, "traces, events: only planes with this in their name", "TEXT,..."},
      {"--lines", &tool.lines, "events: only lines with this in their name", "TEXT,..."},
      {"--names,--name", &tool.names, "events: only those with this in their name", "TEXT,..."},
      {"--resolution", &tool.resolution,
       "trace_viewer@: thin a large trace to this many pixels (default: 0, keep all)", "N"},
      {"--sort_by", &tool.sort_by,
       "action_summary: total (default), self, mean, min, max, device, calls, percent or action",
       "COLUMN"},
      {"--time_unit", &tool.time_unit, "action_summary: s, ms (default), us or ns", "UNIT"},
      {"--per_thread", &tool.per_thread, "action_summary: keep threads apart"},
      {"--tree", &tool.tree, "action_summary: nest callees below their callers"},
  };
}

absl::StatusOr<std::vector<const Tool*>> FindTools(const std::vector<std::string>& names) {
  std::vector<const Tool*> tools;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const Tool* tool, FindTool(name));
    if (std::find(tools.begin(), tools.end(), tool) == tools.end()) tools.push_back(tool);
  }
  return tools;
}

std::string ToolHelp() {
  std::string help = "\nTools:\n";
  for (const Tool& tool : AllTools()) {
    Append(help, "  ", tool.name, std::string(26 - tool.name.size(), ' '), tool.summary, "\n");
  }
  return help;
}

absl::Status CheckOptionsApply(const std::vector<const Tool*>& tools, const Context& context) {
  for (const std::string& flag : context.given_flags) {
    std::vector<std::string_view> takers;
    for (const Tool& tool : AllTools()) {
      if (TakesOption(tool, flag)) takers.push_back(tool.name);
    }
    if (takers.empty() || std::any_of(tools.begin(), tools.end(),
                                      [&](auto* tool) { return TakesOption(*tool, flag); })) {
      continue;
    }
    return UsageError(Cat("--", flag, " is an option of ", Join(takers, " and ")));
  }
  return absl::OkStatus();
}

}  // namespace xprof_tools
