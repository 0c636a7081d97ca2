#include "program.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "base/heap.h"
#include "base/lost_pages.h"
#include "base/output.h"
#include "base/text.h"

namespace xprof_tools {
namespace {

constexpr int kMostThreads = 1024;

struct CommonFlags {
  std::vector<std::string> paths;
  SessionOptions session;
  int threads = 0;
  bool no_cache = false;
  bool quiet = false;

  std::vector<Flag> Describe(const Command& command) {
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
        {"--quiet", &quiet, "Print no notes or warnings"},
        {"PATH", &paths,
         Cat("Captures, a folder of them, ",
             command.takes_all_sessions
                 ? "or a folder above (all its sessions)"
                 : "a folder above (its newest session), or - for standard input",
             " (default: the current folder)")},
    };
  }
};

// A mapped file that shrinks raises SIGBUS where a read would have returned an error.
void ExitOnLostMapping(int /*signal*/) {
  static constexpr std::string_view kMessage =
      "error: a capture was cut or became unreadable while it was being read. Try again when its "
      "writer has finished.\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(kCannotReadOrWrite);
}

void SurviveLostMapping(int signal, siginfo_t* fault, void* /*context*/) {
  if (!ReplaceLostMapping(fault->si_addr)) ExitOnLostMapping(signal);
}

int RunCommand(std::string_view program, const Command& command, const ParsedCall& call,
               CommonFlags& common) {
  common.session.use_cache = !common.no_cache;
  const int threads =
      common.threads > 0 ? std::min(common.threads, kMostThreads) : AvailableCores();
  TuneHeap(threads);
  Workers workers(threads);
  Diagnostics diagnostics;
  Context context{common.paths, common.session, call.given_flags, workers, diagnostics};
  context.quiet = common.quiet;
  context.program = program;
  if (command.takes_all_sessions) {
    struct sigaction action {};
    action.sa_sigaction = SurviveLostMapping;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, nullptr);
  }

  const absl::Status status = command.run(context);
  if (absl::IsCancelled(status)) return 0;
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    if (!Contains(std::string(status.message()), diagnostic.message)) context.Tell(diagnostic);
  }
  return status.ok() ? context.exit_status : Fail(program, status);
}

int ParseAndRun(const Program& program, int argc, char** argv) {
  CommonFlags common;
  std::vector<CommandSyntax> syntaxes;
  for (const Command& command : program.commands) {
    syntaxes.push_back({command.name, command.summary, command.examples, command.flags});
    const bool names_its_paths = std::ranges::any_of(command.flags, &Flag::is_positional);
    for (const Flag& flag : common.Describe(command)) {
      if (!names_its_paths || !flag.is_positional()) syntaxes.back().flags.push_back(flag);
    }
  }
  const ParsedCall call = ParseCommandLine(program.name, program.summary, syntaxes, argc, argv);
  if (call.exit_status) return *call.exit_status;
  return RunCommand(program.name, program.commands[call.command_index], call, common);
}

}  // namespace

void Context::Say(std::string_view kind, std::string_view message) const {
  xprof_tools::Say(program, kind, message);
}

void Context::Tell(const Diagnostic& diagnostic) const {
  if (quiet) return;
  Say(diagnostic.severity == Severity::kNote ? "note: " : "warning: ", diagnostic.message);
}

int Run(const Program& program, int argc, char** argv) {
  std::signal(SIGBUS, ExitOnLostMapping);
  return RunGuarded(program.name, "Try fewer hosts at a time, with --host.",
                    [&] { return ParseAndRun(program, argc, argv); });
}

size_t OutputWidth() {
  if (const char* columns = std::getenv("COLUMNS")) {
    if (const auto width = ParseNumber<size_t>(columns)) return *width;
  }
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

}  // namespace xprof_tools
