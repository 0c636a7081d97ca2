#include "base/flag.h"

#include <algorithm>

#include "base/text.h"

namespace xprof_tools {
namespace {

// These return what the text should have been, or nothing if it was that.
template <typename Number>
std::string_view Parse(const std::string& text, Number& value) {
  const std::optional<Number> number = ParseNumber<Number>(text);
  value = number.value_or(0);
  if (number && !text.starts_with('-')) return {};
  return std::is_integral_v<Number> ? "a whole number of 0 or more" : "a number of 0 or more";
}

std::string_view Parse(const std::string& text, bool& value) {
  value = text == "true";
  return value || text == "false" ? "" : "true or false";
}

std::string_view Parse(const std::string& text, std::string& value) {
  value = text;
  return {};
}

std::string_view Parse(const std::string& text, std::vector<std::string>& value) {
  for (const std::string_view piece : Split(text, ",")) {
    if (!piece.empty()) value.emplace_back(piece);
  }
  return {};
}

}  // namespace

absl::Status SetFlags(std::span<const Flag> flags, const NamedValues& values) {
  std::map<std::string_view, const Flag*> by_name;
  for (const Flag& flag : flags) {
    for (const std::string_view name : Split(flag.names, ",")) {
      if (name.starts_with("--")) by_name[name.substr(2)] = &flag;
    }
  }
  for (const auto& given : values) {
    const auto found = by_name.find(given.first);
    if (found == by_name.end()) {
      std::vector<std::string_view> names;
      names.reserve(by_name.size());
      for (const auto& entry : by_name) names.push_back(entry.first);
      return UsageError(
          Cat("there is no option ", given.first, "; the options are: ", Join(names, ", ")));
    }
    const std::string_view wanted =
        std::visit([&](auto* value) { return Parse(given.second, *value); }, found->second->value);
    if (wanted.empty()) continue;
    return UsageError(Cat(given.first, " takes ", wanted, ", not \"", given.second, "\""));
  }
  return absl::OkStatus();
}

}  // namespace xprof_tools
