#include "convert/flags.h"

#include <algorithm>

#include "base/text.h"

namespace xprof_tools {

std::vector<Flag> ReadingFlags::Describe() {
  return {
      {"--host", &session.hosts, "Only these hosts, by the stems of their files", "NAME,..."},
      {"--threads", &threads, "How many to use (default: all cores)", "N"},
      {"--no_cache", &no_cache, "Neither read nor write the op stats cache"},
      {"--strict", &session.strict, "Fail on damage that could be survived"},
      {"--salvage", &session.salvage, "Use what is whole in a cut file, and skip bad hosts"},
      {"--infer", &session.infer,
       "Fill in what XProf leaves empty, such as ops on a CPU and unmarked steps"},
      {"--step_event", &session.step_event, "Start a step at each such event; implies --infer",
       "NAME"},
      {"--peak_flops", &session.peak_flops_per_second, "One device's peak, such as 918e12",
       "FLOP/S"},
      {"--peak_bandwidth", &session.peak_bytes_per_second, "Its memory's peak, such as 1.6e12",
       "BYTES/S"},
  };
}

SessionOptions ReadingFlags::session_options() const {
  SessionOptions options = session;
  options.use_cache = !no_cache;
  return options;
}

int ReadingFlags::thread_count() const {
  constexpr int kMostThreads = 1024;
  return threads > 0 ? std::min(threads, kMostThreads) : AvailableCores();
}

std::vector<Flag> ToolFlags(ToolOptions& tool) {
  return {
      {"--group_by", &tool.group_by,
       "op_profile: program (default), category or provenance; scopes: scope (default) or source",
       "WHAT", "program category provenance scope source"},
      {"--module_name", &tool.module_name,
       "memory_viewer, graph_viewer: one of `xprof-tools modules`", "NAME"},
      {"--memory_space", &tool.memory_space, "memory_viewer: 0 (HBM, the default) or another", "N"},
      {"--type", &tool.type, "graph_viewer: short_txt (default), long_txt, pb, pbtxt or graph",
       "TYPE", "short_txt long_txt pb pbtxt graph"},
      {"--show_metadata", &tool.show_metadata,
       "graph_viewer: add op names and source lines to the text"},
      {"--node_name", &tool.node_name, "graph_viewer: the instruction that a graph is around",
       "NAME"},
      {"--graph_width", &tool.graph_width, "graph_viewer: how far a graph reaches (default: 3)",
       "N"},
      {"--view", &tool.view,
       "paddle_summary: overview, device, model, distributed, operator, kernel, "
       "memory_manipulation, user_defined or memory",
       "NAME",
       "overview device model distributed operator kernel memory_manipulation user_defined memory"},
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
       "COLUMN", "total self mean min max device calls percent action"},
      {"--time_unit", &tool.time_unit, "action_summary: s, ms (default), us or ns", "UNIT",
       "s ms us ns"},
      {"--per_thread", &tool.per_thread, "action_summary: keep threads apart"},
      {"--tree", &tool.tree, "action_summary: nest callees below their callers"},
  };
}

absl::Status CheckOptionsApply(const std::vector<const Tool*>& tools,
                               const std::vector<std::string>& given_flags) {
  for (const std::string& flag : given_flags) {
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
