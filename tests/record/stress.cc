// Threads that record while recordings start and end. It is built with ThreadSanitizer.
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "xprof_tools/recorder.h"

namespace {

using namespace xprof_tools::record;

constexpr int kThreads = 4;
constexpr int kGenerations = 20;
constexpr int kRounds = 500;

void Require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}

std::mutex handover_mutex;
ScopedSpan handed_over;

// Each round starts one span of each name. With `has_extras`, it adds arguments and a memory event.
void Work(bool has_extras) {
  for (int round = 0; round < kRounds; ++round) {
    ScopedSpan outer(SpanName("outer"));
    ScopedSpan load("load", SpanType::kDataloader);
    ScopedSpan passed("passed");
    {
      const std::lock_guard guard(handover_mutex);
      std::swap(passed, handed_over);
    }
    if (!has_extras) continue;
    passed.AddArgument("round", std::to_string(round));
    RecordMemory({.allocator = "pool", .change_bytes = 1, .allocated_bytes = round});
  }
}

// Steps for as long as short-lived threads work. Returns their spans, recorded or dropped.
uint64_t Run(StepCycle cycle, size_t max_buffer_bytes, bool has_extras) {
  uint64_t spans = 0;
  const auto count = [&](const Profiler& done) {
    for (const char* name : {"outer", "load", "passed", "ProfileStep*"}) {
      spans += done.Durations(name).size();
    }
    spans += done.dropped_events();
    return Outcome();
  };
  Profiler profiler(
      {.schedule = cycle, .on_trace_ready = count, .max_buffer_bytes = max_buffer_bytes});
  Require(profiler.Start().ok(), "Start()");
  std::atomic<bool> is_done = false;
  std::thread starter([&] {
    for (int generation = 0; generation < kGenerations; ++generation) {
      std::vector<std::thread> threads(kThreads);
      for (std::thread& thread : threads) thread = std::thread(Work, has_extras);
      for (std::thread& thread : threads) thread.join();
    }
    is_done = true;
  });
  while (!is_done) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    Require(profiler.Step(1).ok(), "Step()");
    Require(profiler.StepInfo().reader_cost_s == 0, "other threads' loads are no reads");
  }
  starter.join();
  ScopedSpan("outer").Stop();  // So that the last step counts.
  Require(profiler.Stop().ok(), "Stop()");
  return spans - (profiler.step_number() + 1) - 1;
}

}  // namespace

int main() {
  constexpr uint64_t kSpans = 3 * kThreads * kGenerations * kRounds;
  // Each step is a recording, and nothing falls between two.
  Require(Run({.record = 1}, 64 << 20, false) == kSpans, "every span is recorded");
  Require(Run({.record = 1}, 4 << 10, false) == kSpans, "every span is recorded or counted");
  Run({.closed = 1, .ready = 1, .record = 2}, 64 << 10, true);
  std::puts("The recorder passed its stress test.");
}
