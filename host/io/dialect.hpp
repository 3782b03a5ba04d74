#pragma once

#include <optional>
#include <string_view>

#include "arrayjit/io.hpp"
#include "io/rows.hpp"

// How a text table is written. Nothing is guessed: where two readings differ and both fit, these throw.

namespace arrayjit {

/// Judges by the first line of numbers, since a title may hold any punctuation.
char find_separator(std::string_view text, char usual_separator, const ReadOptions& options);

/// The decimal mark of a table, which any one cell may settle for all: "1,234" is unclear, but not beside "0,5".
class DecimalMark {
public:
  explicit DecimalMark(char separator) : usual_(separator == ';' ? ',' : '.') {}

  /// Throws if the row has a mark that an earlier cell rules out.
  void observe(const Row& row);

  char decide() const;

private:
  struct Evidence {
    Row row;
    std::size_t column;
  };

  char usual_;
  char proven_ = '\0';
  std::optional<Evidence> evidence_;  ///< The cell that proved the mark, or until then the first that is unclear.
};

}  // namespace arrayjit
