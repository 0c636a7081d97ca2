// The options of all tools, under XProf's names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace xprof_tools {

struct ToolOptions {
  // op_profile
  std::string group_by = "program";

  // memory_viewer and graph_viewer
  std::string module_name;
  int memory_space = 0;
  std::string type = "short_txt";
  bool show_metadata = false;
  std::string node_name;
  int graph_width = 3;

  // The traces and events
  double start_time_ms = 0;
  double end_time_ms = 0;  // 0 is the end of the capture.
  double min_duration_us = 0;
  uint64_t resolution = 0;  // The width of the window in pixels. 0 keeps every event.
  std::vector<std::string> planes;
  std::vector<std::string> lines;
  std::vector<std::string> names;

  // action_summary and paddle_summary. An empty text is the tool's default.
  std::string sort_by;
  std::string time_unit;
  bool per_thread = false;
  bool tree = false;
  std::string view;
};

}  // namespace xprof_tools
