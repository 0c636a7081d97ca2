// Parses bounded pieces of JSON with simdjson. Nothing else includes that library.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/text_pool.h"
#include "read/chrome/trace_event.h"

namespace xprof_tools::chrome {

// Must have succeeded before anything below is used.
absl::Status LoadJsonLibrary();

// Reuse it, to spare allocations.
class EventBatch {
 public:
  EventBatch();
  ~EventBatch();

  // `elements` are those of an array, without its brackets. False unless they are whole, and
  // well formed but for bare words and escapes. An empty object gives no event.
  bool Parse(std::string_view elements);

  // They point into the batch.
  std::span<const TraceEvent> events() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The fields of an object, or the elements of an array with empty keys. None for anything else.
// They point into `texts`.
std::vector<JsonField> ChildrenOf(const JsonValue& nested, TextPool& texts);

}  // namespace xprof_tools::chrome
