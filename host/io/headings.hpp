#pragma once

#include <cstddef>
#include <string_view>

#include "arrayjit/io.hpp"
#include "io/rows.hpp"

// What stands above a table's data. A row that may be either a heading or data is an error.

namespace arrayjit {

/// Tells of the lines that are skipped. A log with a comment on every other line must not bury the results.
class SkippedLines {
public:
  explicit SkippedLines(const ReadOptions& options) : options_(options) {}

  void add(const Row& row, std::string_view reason);
  void count_the_rest() const;

private:
  const ReadOptions& options_;
  std::size_t count_ = 0;
};

/// Moves `reader` to the first row of data. Returns the heading just above that, which is blank if there is none.
Row skip_headings(RowReader& reader, SkippedLines& skipped);

/// Throws for a cell that is not a number.
[[noreturn]] void refuse_cell(const Row& row, std::size_t column, bool may_be_heading);

/// Throws for a row of empty cells that has data below it.
[[noreturn]] void refuse_empty_row(const Row& row);

}  // namespace arrayjit
