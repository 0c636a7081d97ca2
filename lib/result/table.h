// A tool's answer as rows and columns.
#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace xprof_tools {

// What a column holds. The kinds of number differ only in how a terminal shows them.
enum class Unit {
  kText,
  kBoolean,
  kCount,
  kNumber,
  kFraction,  // 0 to 1.
  kPercent,   // 0 to 100.
  kPicoseconds,
  kMicroseconds,
  kMilliseconds,
  kBytes,
  kMebibytes,
  kGigaflopsPerSecond,
  kGibibytesPerSecond,
};

struct TableColumn {
  std::string_view id;
  Unit unit = Unit::kText;
  std::string_view label;
  std::string_view heading;  // For people, who see only the columns that have one.
  std::string_view role;     // A Google Charts role, such as "tooltip".
};

// A place in the user's program.
struct SourceCell {
  std::string_view file;
  int64_t line = 0;
  std::string_view stack;
};

// A number with the text that stands for it on XProf's page.
struct FormattedCell {
  double number = 0;
  std::string text;
};

// Text is not copied: it must outlive the table, or be given to Table::Keep().
class Cell {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Cell() = default;  // Not known.
  Cell(bool value) : value_(value) {}
  template <typename Number>
  requires std::is_arithmetic_v<Number> Cell(Number value) : value_(static_cast<double>(value)) {}
  Cell(std::string_view text) : value_(text) {}
  Cell(const char* text) : value_(std::string_view(text)) {}
  Cell(const std::string& text) : value_(std::string_view(text)) {}
  Cell(std::string&&) = delete;
  Cell(const SourceCell* source) : value_(source) {}
  Cell(const FormattedCell* formatted) : value_(formatted) {}
  // NOLINTEND(google-explicit-constructor)

  const bool* boolean() const { return std::get_if<bool>(&value_); }
  const double* number() const {
    return formatted() != nullptr ? &formatted()->number : std::get_if<double>(&value_);
  }
  const std::string_view* text() const { return std::get_if<std::string_view>(&value_); }
  const SourceCell* source() const { return Pointer<SourceCell>(); }
  const FormattedCell* formatted() const { return Pointer<FormattedCell>(); }

 private:
  template <typename Kept>
  const Kept* Pointer() const {
    const auto* kept = std::get_if<const Kept*>(&value_);
    return kept == nullptr ? nullptr : *kept;
  }

  std::variant<std::monostate, bool, double, std::string_view, const SourceCell*,
               const FormattedCell*>
      value_;
};

class Table {
 public:
  Table() = default;
  explicit Table(std::vector<TableColumn> columns) : columns_(std::move(columns)) {}
  Table(Table&&) noexcept = default;
  Table& operator=(Table&&) noexcept = default;

  // Before any cell is added.
  void AddColumn(const TableColumn& column) { columns_.push_back(column); }
  // Adds cells in reading order; a row may take several calls.
  void Add(std::initializer_list<Cell> cells) { cells_.insert(cells_.end(), cells); }
  void ReserveRows(size_t rows) { cells_.reserve(rows * columns_.size()); }
  std::string_view Keep(std::string text) { return texts_.emplace_back(std::move(text)); }
  // An empty text where there is no such place.
  Cell Source(const SourceCell& source) {
    if (source.file.empty() || source.line == -1) return "";
    return &sources_.emplace_back(source);
  }
  Cell Formatted(uint64_t number, std::string text) {
    return &formatted_.emplace_back(FormattedCell{static_cast<double>(number), std::move(text)});
  }

  void SetProperty(std::string_view name, std::string value) {
    properties_.emplace_back(name, std::move(value));
  }

  const std::vector<TableColumn>& columns() const { return columns_; }
  size_t row_count() const { return columns_.empty() ? 0 : cells_.size() / columns_.size(); }
  std::span<const Cell> row(size_t index) const {
    return {cells_.data() + index * columns_.size(), columns_.size()};
  }
  const std::vector<std::pair<std::string_view, std::string>>& properties() const {
    return properties_;
  }

  // Whether Google Charts JSON has "3.0" for a whole number, as most of XProf's tables do.
  bool has_float_cells = true;

  // The rest is for people: a terminal, or markdown.
  std::string title;
  std::vector<std::pair<std::string, std::string>> summary;  // Labels and values above the rows.
  // For a tree, whose rows come parents first: each row's depth, and the column to indent.
  std::vector<uint32_t> depths;
  size_t indented_column = 0;

 private:
  std::vector<TableColumn> columns_;
  std::vector<Cell> cells_;
  std::vector<std::pair<std::string_view, std::string>> properties_;
  std::deque<std::string> texts_;
  std::deque<SourceCell> sources_;
  std::deque<FormattedCell> formatted_;
};

}  // namespace xprof_tools
