// xprof-report: says on one screen why a step takes as long as it does.
#include <filesystem>

#include "base/text.h"
#include "output_file.h"
#include "program.h"
#include "workflows/report/formats.h"

namespace xprof_tools {
namespace {

struct Flags {
  std::string format = "text";
  std::string output;
};

// The name of the folder with its first capture.
std::string SessionName(const Session& session) {
  if (session.host_path(0) == "-") return "standard input";
  std::error_code ignored;
  const std::filesystem::path path =
      std::filesystem::absolute(session.host_file(0).shown_path(), ignored);
  return path.lexically_normal().parent_path().filename();
}

absl::Status RunReport(const Flags& flags, Context& context) {
  const std::string& format = flags.format;
  if (format != "text" && format != "markdown" && format != "html" && format != "json") {
    return UsageError(
        Cat("there is no format \"", format, "\"; the formats are: text, markdown, html, json"));
  }
  ASSIGN_OR_RETURN(const auto session, context.OpenSession());
  const bool has_file = NamesFile(flags.output);
  std::unique_ptr<Output> output = StandardOutput();
  if (has_file) {
    ASSIGN_OR_RETURN(output, CreateOutputFile(flags.output, *session));
  }
  ASSIGN_OR_RETURN(const Report report, BuildReport(*session));
  if (format == "text")
    RETURN_IF_ERROR(WriteReportText(report, has_file ? 0 : OutputWidth(), *output));
  if (format == "markdown") RETURN_IF_ERROR(WriteReportMarkdown(report, *output));
  if (format == "html") RETURN_IF_ERROR(WriteReportPage(report, SessionName(*session), *output));
  if (format == "json") RETURN_IF_ERROR(WriteReportJson(report, *output));
  return output->Finish();
}

Command ReportCommand(Flags& flags) {
  return {
      .examples =
          "  xprof-report logs/\n"
          "  xprof-report --format=html -o report.html logs/\n"
          "  xprof-report --format=json --step_event=train_step session/\n",
      .flags = {{"--format", &flags.format, "text (the default), markdown, html or json", "FORMAT"},
                {"-o,--output", &flags.output, "Write this file, with gzip if its name ends in .gz",
                 "FILE"}},
      .run = [&flags](Context& context) { return RunReport(flags, context); }};
}

}  // namespace
}  // namespace xprof_tools

int main(int argc, char** argv) {
  xprof_tools::Flags flags;
  return xprof_tools::Run({"xprof-report",
                           "Says why a step takes as long as it does, and what to do next.",
                           {xprof_tools::ReportCommand(flags)}},
                          argc, argv);
}
