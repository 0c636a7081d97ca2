// A comparison for programs.
#pragma once

#include "result/document.h"
#include "workflows/diff/comparison.h"

namespace xprof_tools {

// With every row. It points into `comparison`.
Document ComparisonDocument(const Comparison& comparison);

}  // namespace xprof_tools
