#include "hlo/configs.h"

#include <algorithm>

#include "hlo/json.h"

namespace xprof_tools::hlo {
namespace {

// Protocol Buffers accept a field's name in either spelling.
const Json& Field(const Json& object, const char* snake_case, const char* camel_case) {
  const Json& value = Member(object, snake_case);
  return value.is_null() ? Member(object, camel_case) : value;
}

}  // namespace

std::vector<int64_t> GemmContractingDimensions(std::string_view backend_config) {
  const Json config = ParseJson(backend_config);
  const Json& nested = Field(config, "gemm_backend_config", "gemmBackendConfig");
  // Before 2024 the whole config was the matrix product's.
  const Json& numbers =
      Field(nested.is_null() ? config : nested, "dot_dimension_numbers", "dotDimensionNumbers");
  std::vector<int64_t> dimensions;
  for (const Json& one : Field(numbers, "lhs_contracting_dimensions", "lhsContractingDimensions")) {
    dimensions.push_back(IntegerOf(one));
  }
  return dimensions;
}

std::optional<Cost> CostEstimate(std::string_view backend_config) {
  if (!Contains(backend_config, "cost_estimate")) return std::nullopt;
  const Json config = ParseJson(backend_config);
  const Json& estimate = Member(Member(config, "custom_call_config"), "cost_estimate");
  if (!estimate.is_object()) return std::nullopt;
  const int64_t flops = IntegerOf(Member(estimate, "flops"));
  return Cost{flops, flops, IntegerOf(Member(estimate, "bytes_accessed"))};
}

int64_t LargestScopedBytes(std::string_view backend_config, int64_t memory_space) {
  constexpr const char* kKey = "used_scoped_memory_configs";
  if (!Contains(backend_config, kKey)) return 0;
  const Json config = ParseJson(backend_config);
  int64_t largest = 0;
  for (const Json& area : Member(config, kKey)) {
    if (IntegerOf(Member(area, "memory_space")) != memory_space) continue;
    largest = std::max(largest, IntegerOf(Member(area, "size")));
  }
  return largest;
}

}  // namespace xprof_tools::hlo
