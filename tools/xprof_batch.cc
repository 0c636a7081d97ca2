// xprof-batch: converts every session below some paths, and writes an index of them.
#include <algorithm>

#include "base/text.h"
#include "many_sessions.h"
#include "program.h"
#include "tool_flags.h"
#include "workflows/batch.h"

namespace xprof_tools {
namespace {

struct Flags {
  std::vector<std::string> tools;
  std::string format = "json";
  std::string output_dir;
  std::string max_memory;
  uint64_t top = 0;
  bool report = false;
  ToolOptions tool;
};

absl::StatusOr<BatchOptions> ChosenOptions(const Flags& flags, const Context& context) {
  if (flags.output_dir.empty())
    return UsageError("give a folder for the results with --output_dir");
  ASSIGN_OR_RETURN(const std::vector<const Tool*> named, FindTools(flags.tools));
  ASSIGN_OR_RETURN(const Format format, FindFormat(flags.format));
  const ConvertOptions convert{flags.tool, format, flags.top};
  const std::vector<const Tool*> tools = named.empty() ? DefaultBatchTools(convert) : named;
  if (tools.empty()) RETURN_IF_ERROR(CheckRequest(AllTools().front(), convert));
  for (const Tool* tool : tools) RETURN_IF_ERROR(CheckRequest(*tool, convert));
  RETURN_IF_ERROR(CheckOptionsApply(tools, context));
  return BatchOptions{flags.output_dir, named, convert, context.session_options, flags.report};
}

absl::Status RunBatchCommand(const Flags& flags, Context& context) {
  ASSIGN_OR_RETURN(const BatchOptions options, ChosenOptions(flags, context));
  ASSIGN_OR_RETURN(const Schedule schedule, MakeSchedule(flags.max_memory, context));
  ASSIGN_OR_RETURN(
      const std::vector<SessionOutcome> outcomes,
      RunBatch(context.paths, options, schedule, context.workers, context.diagnostics));
  // An option's value is checked only by its tool. One that no session takes is a wrong call.
  const auto refuses_call = [&](const SessionOutcome& outcome) {
    return absl::IsInvalidArgument(outcome.work.status()) &&
           outcome.work.status() == outcomes[0].work.status();
  };
  if (!outcomes.empty() && std::all_of(outcomes.begin(), outcomes.end(), refuses_call)) {
    return outcomes[0].work.status();
  }
  ReportOutcomes(outcomes, {"converted", "unchanged"}, context);
  return absl::OkStatus();
}

Command BatchCommand(Flags& flags) {
  Command command = {
      .examples = Cat("  xprof-batch --output_dir=reports logs/\n"
                      "  xprof-batch --report --output_dir=reports logs/\n"
                      "  xprof-batch --tools=hlo_stats,roofline --format=csv --max_memory=4G "
                      "--output_dir=reports logs/\n",
                      ToolHelp()),
      .flags = {{"--tool,--tools", &flags.tools,
                 "The tools to run (default: each listed one that needs no argument)", "NAME,..."},
                {"--format", &flags.format, "As for xprof-convert (default: json)", "FORMAT"},
                {"--output_dir", &flags.output_dir,
                 "Write a folder for each session here, and index.csv", "DIR"},
                {"--report", &flags.report,
                 "Also write a report.html for each session, and index.html"},
                MaxMemoryFlag(flags.max_memory),
                {"--top", &flags.top, "As for xprof-convert", "N"}},
      .run = [&flags](Context& context) { return RunBatchCommand(flags, context); },
      .takes_all_sessions = true,
  };
  for (Flag& flag : ToolFlags(flags.tool)) command.flags.push_back(std::move(flag));
  return command;
}

}  // namespace
}  // namespace xprof_tools

int main(int argc, char** argv) {
  xprof_tools::Flags flags;
  return xprof_tools::Run({"xprof-batch",
                           "Converts every session below some paths. A second run does only what "
                           "changed.",
                           {xprof_tools::BatchCommand(flags)}},
                          argc, argv);
}
