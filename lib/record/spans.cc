// What a program's threads call.
#include "record/step_timer.h"
#include "record/thread_buffers.h"
#include "xprof_tools/recorder.h"

namespace xprof_tools::record {

using namespace internal;

namespace {

bool IsRecording() { return (activities.load(std::memory_order_relaxed) & kRecording) != 0; }

}  // namespace

SpanName::SpanName(std::string_view text, SpanType type) : text_(InternText(text)), type_(type) {}

void ScopedSpan::Open(std::string_view name, SpanType type, bool copies_name) {
  place_.span = nullptr;
  if (IsRecording()) OpenSpan(name, type, copies_name, place_);
  read_start_ns_ = type == SpanType::kDataloader ? StartRead() : 0;
  is_open_ = place_.span != nullptr || read_start_ns_ != 0;
}

void ScopedSpan::Close() {
  is_open_ = false;
  if (read_start_ns_ != 0) EndRead(read_start_ns_);
  if (place_.span != nullptr) CloseSpan(place_);
}

void ScopedSpan::KeepArgument(std::string_view name, const ArgumentValue& value) {
  if (place_.span != nullptr) AddSpanArgument(place_, name, value);
}

void RecordMemory(const MemoryChange& event) {
  if (IsRecording()) AddMemoryEvent(event);
}

}  // namespace xprof_tools::record
