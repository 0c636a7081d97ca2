// Prints the three slowest ops of a session, and how long finding them took.
#include <iostream>

#include "xprof_tools/convert.h"
#include "xprof_tools/recorder.h"

int main(int argc, char** argv) {
  namespace convert = xprof_tools::convert;
  namespace record = xprof_tools::record;

  record::Profiler profiler;
  if (!profiler.Start().ok()) return 1;
  record::ScopedSpan span("hlo_stats");
  const convert::Session session({argv + 1, argv + argc}, {{"infer", "true"}});
  const convert::Answer answer = session.Convert("hlo_stats", "table", {{"top", "3"}});
  span.Stop();
  if (!profiler.Stop().ok()) return 1;

  for (const std::string& warning : answer.warnings) std::cerr << warning << "\n";
  if (!answer.ok()) {
    std::cerr << answer.error << "\n";
    return 1;
  }
  std::cout << answer.bytes << "\n" << profiler.Summary().text;
}
