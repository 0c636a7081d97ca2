#include "program.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <CLI/CLI.hpp>

#include "base/lost_pages.h"
#include "base/output.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/version.h"

namespace xprof_tools {
namespace {

constexpr int kWrongCall = 2;
constexpr int kCannotReadOrWrite = 3;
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

void Say(std::string_view program, std::string_view kind, std::string_view message) {
  const std::string line = Cat(program, ": ", kind, Printable(message), "\n");
  std::fwrite(line.data(), 1, line.size(), stderr);
}

bool IsPositional(const Flag& flag) { return !flag.names.starts_with('-'); }

void AddFlag(const Flag& flag, CLI::App& app) {
  if (bool* const* value = std::get_if<bool*>(&flag.value)) {
    app.add_flag(flag.names, **value, flag.help);
    return;
  }
  CLI::Option* option = std::visit(
      [&](auto* value) { return app.add_option(flag.names, *value, flag.help); }, flag.value);
  option->type_name(flag.value_name);
  if (IsPositional(flag)) return;
  if (std::holds_alternative<std::vector<std::string>*>(flag.value)) {
    option->delimiter(',')->allow_extra_args(false);
    return;
  }
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  if (std::holds_alternative<std::string*>(flag.value)) return;
  option->check(CLI::Validator(
      [](const std::string& text) { return text.starts_with('-') ? "it cannot be negative" : ""; },
      ""));
}

// In reverse, as CLI11 takes them, and with underscores for the dashes inside flags.
std::vector<std::string> Arguments(int argc, char** argv) {
  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  for (std::string& argument : arguments) {
    if (argument == "--") break;
    if (!argument.starts_with("--")) continue;
    std::replace(argument.begin() + 2, std::find(argument.begin(), argument.end(), '='), '-', '_');
  }
  std::reverse(arguments.begin(), arguments.end());
  return arguments;
}

// What is wrong with arguments that fit no flag or command, with the names that are valid.
std::string Unexpected(const CLI::App& app) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands()[0];
  std::vector<std::string> extras = app.remaining(/*recurse=*/true);
  std::erase(extras, "--");
  std::vector<std::string> names;
  for (const CLI::App* each : command.get_subcommands({})) names.push_back(each->get_name());
  if (!names.empty()) {
    return Cat(extras.empty() ? "give a command" : Cat("there is no command ", extras[0]),
               "; the commands are: ", Join(names, ", "));
  }
  if (extras.empty()) return "";
  if (!extras[0].starts_with('-')) {
    return Cat(extras[0], " is one path too many; give a run of several hosts as its folder");
  }
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_lnames().empty()) names.push_back(Cat("--", option->get_lnames()[0]));
  }
  return Cat("there is no flag ", extras[0].substr(0, extras[0].find('=')),
             "; the flags are: ", Join(names, ", "));
}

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

int RunCommand(std::string_view program, const Command& command, const CLI::App& app,
               CommonFlags& common) {
  common.session.use_cache = !common.no_cache;
  Workers workers(common.threads > 0 ? std::min(common.threads, kMostThreads) : AvailableCores());
  Diagnostics diagnostics;
  Context context{common.paths, common.session, {}, workers, diagnostics};
  context.quiet = common.quiet;
  context.program = program;
  if (command.takes_all_sessions) {
    struct sigaction action {};
    action.sa_sigaction = SurviveLostMapping;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, nullptr);
  }
  for (const CLI::Option* option : app.parse_order()) {
    if (!option->get_lnames().empty()) context.given_flags.push_back(option->get_lnames()[0]);
  }

  const absl::Status status = command.run(context);
  if (absl::IsCancelled(status)) return 0;
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    if (!Contains(std::string(status.message()), diagnostic.message)) context.Tell(diagnostic);
  }
  if (status.ok()) return context.exit_status;
  Say(program, "error: ", std::string(status.message()));
  return absl::IsInvalidArgument(status) ? kWrongCall : kCannotReadOrWrite;
}

int ParseAndRun(const Program& program, int argc, char** argv) {
  CLI::App app(program.summary, program.name);
  app.allow_extras();
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", Cat(program.name, " ", kVersion));
  app.require_subcommand(0, 1);
  CommonFlags common;
  std::vector<CLI::App*> apps;
  std::string all_examples;
  for (const Command& command : program.commands) {
    apps.push_back(command.name.empty() ? &app : app.add_subcommand(command.name, command.summary));
    for (const Flag& flag : command.flags) AddFlag(flag, *apps.back());
    const bool names_its_paths = std::ranges::any_of(command.flags, IsPositional);
    for (const Flag& flag : common.Describe(command)) {
      if (!names_its_paths || !IsPositional(flag)) AddFlag(flag, *apps.back());
    }
    apps.back()->footer(Cat("Examples:\n", command.examples));
    all_examples += command.examples;
  }
  app.footer(Cat("Examples:\n", all_examples));

  try {
    app.parse(Arguments(argc, argv));
  } catch (const CLI::Success& request) {  // --help or --version.
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    Say(program.name, "error: ", Cat(error.what(), "; see --help"));
    return kWrongCall;
  }
  if (const std::string message = Unexpected(app); !message.empty()) {
    Say(program.name, "error: ", message);
    return kWrongCall;
  }
  const auto chosen =
      std::find_if(apps.begin(), apps.end(), [](auto* each) { return each->parsed(); });
  return RunCommand(program.name, program.commands[chosen - apps.begin()], **chosen, common);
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
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGBUS, ExitOnLostMapping);
  try {
    return ParseAndRun(program, argc, argv);
  } catch (const std::bad_alloc&) {
    Say(program.name, "error: ", "out of memory. Try fewer hosts at a time, with --host.");
  } catch (const std::exception& error) {
    Say(program.name, "error: ", error.what());
  }
  return kCannotReadOrWrite;
}

size_t OutputWidth() {
  if (const char* columns = std::getenv("COLUMNS")) {
    if (const auto width = ParseNumber<size_t>(columns)) return *width;
  }
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

}  // namespace xprof_tools
