// What the programs share: parsing flags, reporting, and exit statuses.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "convert/session.h"

namespace xprof_tools {

struct Flag {
  // Such as "-o,--output". A name without dashes takes the arguments that are left.
  std::string names;
  // A flag with a list takes values with commas between them, and may be repeated.
  std::variant<bool*, int*, uint64_t*, double*, std::string*, std::vector<std::string>*> value;
  std::string help;
  std::string value_name;
};

// What a command works with.
struct Context {
  std::vector<std::string> paths;
  SessionOptions session_options;
  std::vector<std::string> given_flags;  // Their long names, without the dashes.
  Workers& workers;
  Diagnostics& diagnostics;
  int exit_status = 0;  // 1 tells of a finding.
  bool quiet = false;
  std::string_view program;

  // A line on standard error. `kind` is such as "error: ".
  void Say(std::string_view kind, std::string_view message) const;
  // The same, unless the call is quiet.
  void Tell(const Diagnostic& diagnostic) const;

  absl::StatusOr<std::unique_ptr<Session>> OpenSession() const {
    return Session::Open(paths, session_options, workers, diagnostics);
  }
};

struct Command {
  std::string name;  // Empty for a program's only command.
  std::string summary;
  std::string examples;
  std::vector<Flag> flags;  // Beside the paths and the flags that every command has.
  std::function<absl::Status(Context&)> run;
  // It works on every session below its paths, and finds out itself which captures changed under
  // it.
  bool takes_all_sessions = false;
};

struct Program {
  std::string name;
  std::string summary;
  std::vector<Command> commands;
};

// Returns the exit status.
int Run(const Program& program, int argc, char** argv);

// The width that standard output's tables should fit: COLUMNS, or the terminal's, or else 0.
size_t OutputWidth();

}  // namespace xprof_tools
