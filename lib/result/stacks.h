// A tool's answer as a tree of frames with what each one costs, as flame graphs show it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace xprof_tools {

struct Stacks {
  struct Measure {
    std::string_view name;
    std::string_view unit;
  };

  struct Frame {
    uint32_t depth = 0;
    std::string name;
    std::string source_file;
    int64_t source_line = 0;
    std::vector<int64_t> values;  // One for each measure, without those of the frames inside.
  };

  std::vector<Measure> measures;  // The first is the main one.
  std::vector<Frame> frames;      // Parents first.
};

}  // namespace xprof_tools
