#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace arrayjit {

/// One row of a text table, pointing into the text.
struct Row {
  std::size_t line = 0;
  std::string_view text;

  /// Without their quotes and padding. A comment has none.
  std::vector<std::string_view> cells;

  /// A comment starts with '#', but not with a spreadsheet's error value such as "#N/A".
  bool is_comment = false;

  /// The cells outside [first_filled, filled_end) are empty.
  std::size_t first_filled() const;
  std::size_t filled_end() const;
  std::span<const std::string_view> filled_cells() const;

  bool is_blank() const { return !is_comment && filled_end() == 0; }

  /// Blank, yet more than a blank line: it has separators, or is the "" that pandas writes for a lone missing value.
  bool is_empty_row() const { return is_blank() && (cells.size() > 1 || text.find('"') != std::string_view::npos); }

  /// Throws `Error` for a fault in the cell with this index.
  [[noreturn]] void fail(std::size_t column, std::string_view cause) const;
};

/// Splits text into rows as RFC 4180 does. The separator ' ' stands for any run of spaces and tabs. A copy of a
/// reader carries on from the same place, so that a table can be gone through twice without being stored.
class RowReader {
public:
  RowReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// False at the end of the text. Throws if a quote is never closed.
  bool next(Row& row);

  char separator() const { return separator_; }

private:
  void skip_padding();
  bool ends_cell(char c) const;
  std::string_view take_cell(const Row& row);

  std::string_view rest_;
  char separator_;
  std::size_t line_ = 1;
};

/// Without spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view text);

/// Whether a cell holds what spreadsheets and statistics programs write in place of a number: "NA", "#DIV/0!".
bool marks_missing_value(std::string_view cell);

}  // namespace arrayjit
