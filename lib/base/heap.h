// Sets the C library's heap up for a short-lived program. A library must leave it alone.
#pragma once

namespace xprof_tools {

// Freed memory is kept for reuse, and the first megabytes lie in huge pages: faulting in small ones
// is otherwise a tenth of a run.
void TuneHeap(int threads);

}  // namespace xprof_tools
