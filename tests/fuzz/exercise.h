// Takes bytes through every reader and every tool, for the fuzzer and for the test of its corpus.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace xprof_tools::fuzz {

// An input is a file as a user would give it. It may also have these fields, which an XSpace's
// reader skips. They stand for files whose checksums would stop any mutation.
enum InputField {
  kRiegeliRecord = 100,  // Repeated. Together they are a host.
  kRiegeliChunk = 101,   // A host of one chunk: {1 record count, 2 decoded size, 3 data}.
  kCacheEntry = 102,     // The op stats of the session.
  kOtherHost = 103,      // A file.
  kChoices = 104,        // A number that picks a format and options. 0 is the defaults.
};

struct Outcome {
  size_t answer_count = 0;
  std::vector<std::string> faults;  // Such as JSON that does not parse. A refusal is none.
};

Outcome Exercise(std::string_view bytes);

}  // namespace xprof_tools::fuzz
