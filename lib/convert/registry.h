// The tools that there are.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "views/view.h"

namespace xprof_tools {

struct Tool {
  // It decides which formats the tool has.
  enum Answer {
    kTabular,  // XProf's document, or tables.
    kTree,     // The same, or stacks.
    kRows,     // Tables or events in every format. Its JSON is a list of objects.
    kTrace,
    kVerbatim,
  };

  std::string_view name;
  View* view = nullptr;
  std::string_view summary;
  // Whether XProf lists it for a session that starts with this capture. Null: it never does.
  bool (*is_listed)(const Capture& first_host) = nullptr;
  Answer answer = kTabular;
  bool takes_one_host = false;
  std::string_view options;  // The fields of ToolOptions that it reads, with spaces between.
  std::string_view alias;
};

// In the order of XProf's list.
std::span<const Tool> AllTools();

// The error names the valid tools.
absl::StatusOr<const Tool*> FindTool(std::string_view name);

// `option` is the name of a field of ToolOptions.
bool TakesOption(const Tool& tool, std::string_view option);

// With commas between them.
std::string ToolNames();

}  // namespace xprof_tools
