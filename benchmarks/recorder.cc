// What a span of the recorder costs, in reads of the clock. Exits with 1 if a bound is missed.
#include "xprof_tools/recorder.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <thread>

namespace {

using namespace xprof_tools::record;

constexpr int kRounds = 15;
constexpr int kCalls = 500'000;
constexpr std::string_view kText = "[Strategy]SingleDeviceStrategy.backward";

double CpuNs() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

// Stands for the program's work: nothing that the compiler knows of memory survives it.
void Opaque() { asm volatile("" ::: "memory"); }

template <typename Call>
double NsPerCall(Call call) {
  const double start_ns = CpuNs();
  for (int i = 0; i < kCalls; ++i) call();
  return (CpuNs() - start_ns) / kCalls;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Each round has a new profiler, so that it pays for its buffers.
template <typename Name>
bool Report(const char* label, const Name& name, bool records, double most_reads) {
  std::vector<double> spans_ns;
  std::vector<double> reads_ns;
  for (int round = 0; round < kRounds; ++round) {
    reads_ns.push_back(NsPerCall([] { std::chrono::steady_clock::now(); }));
    Profiler profiler({.timer_only = !records});
    if (!profiler.Start().ok()) std::abort();
    spans_ns.push_back(NsPerCall([&] {
      const ScopedSpan span(name);
      Opaque();
    }));
    if (!profiler.Stop().ok() || profiler.Durations(kText).size() != (records ? kCalls : 0))
      std::abort();
  }
  const double reads = Median(spans_ns) / Median(reads_ns);
  std::printf("%-32s%9.2f%9.2f%9.3f%9.1f\n", label, Median(spans_ns), Median(reads_ns), reads,
              most_reads);
  return reads <= most_reads;
}

}  // namespace

int main() {
  std::thread([] {}).join();  // The C library takes shortcuts until there is a second thread.
  std::printf("%-32s%9s%9s%9s%9s\n", "span", "ns", "clock ns", "reads", "at most");
  const SpanName name(kText);
  bool is_within = Report("SpanName, recording", name, true, 4);
  is_within &= Report("text of 39 bytes, recording", kText, true, 4);
  is_within &= Report("SpanName, not recording", name, false, 0.2);
  is_within &= Report("text of 39 bytes, not recording", kText, false, 0.2);
  return is_within ? 0 : 1;
}
