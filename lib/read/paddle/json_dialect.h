// Paddle's Chrome JSON, read into what its protobuf export gives.
#pragma once

#include <memory>
#include <span>

#include "read/chrome/dialect.h"

namespace xprof_tools::paddle {

bool IsPaddleJson(const chrome::TraceFile& file, std::span<const chrome::TraceEvent> first_events);

std::unique_ptr<chrome::Dialect> MakeJsonDialect();

}  // namespace xprof_tools::paddle
