#include "io/headings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "arrayjit/error.hpp"
#include "core/text.hpp"
#include "io/numeral.hpp"

namespace arrayjit {
namespace {

constexpr std::size_t most_skipped_line_notes = 10;

/// The number of cells in the first row that has only numbers; zero if none has.
std::size_t data_width(RowReader reader) {
  for (Row row; reader.next(row);) {
    const auto cells = row.filled_cells();
    if (!cells.empty() && std::all_of(cells.begin(), cells.end(), is_numeral)) return cells.size();
  }
  return 0;
}

/// "12%", "$5" and "3 kg" are faulty data, and so are the wide digits of East Asian keyboards.
bool starts_like_name(std::string_view cell) {
  const auto is_letter = [](unsigned char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  const std::string_view start = cell.substr(0, cell.find_first_of("0123456789"));
  if (start.substr(0, 3) >= "\uFF10" && start.substr(0, 3) <= "\uFF19") return false;
  return start == cell || std::any_of(start.begin(), start.end(), is_letter);
}

/// Tells a title or header from a row of data with a fault in it, which must be reported and not skipped.
bool is_heading(const Row& row, std::size_t width) {
  const auto cells = row.filled_cells();
  const auto numbers = static_cast<std::size_t>(std::count_if(cells.begin(), cells.end(), is_numeral));
  const auto missing = static_cast<std::size_t>(std::count_if(cells.begin(), cells.end(), marks_missing_value));
  if (numbers + missing == cells.size()) return false;
  if (numbers == 0) return cells.size() > 1 || width > 1 || starts_like_name(cells[0]);
  if (width == 0 || is_numeral(cells[0]) || marks_missing_value(cells[0])) return false;
  return cells.size() < width || 2 * (numbers + missing) < cells.size();
}

/// The line just above the data may instead be its first row, with text on every number: "$5,$6", "about 1.5". That is
/// likely if it has a header of its own. Without one, "10%,90%" and "Sales 2024" are the likelier names of columns.
void refuse_numbers_with_text(const Row& row, bool has_header) {
  const auto cells = row.filled_cells();
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const std::string_view last_word = cells[column].substr(cells[column].rfind(' ') + 1);
    const bool ends_in_number = cells.size() == 1 && is_numeral(last_word);
    if (has_header ? ends_in_number || !starts_like_name(cells[column])
                   : ends_in_number && last_word.find_first_of(".,") != std::string_view::npos) {
      refuse_cell(row, row.first_filled() + column, true);
    }
  }
}

/// Whether the cells are 0, 1, 2 and so on, which is what pandas calls columns that have no names.
bool numbers_its_columns(const Row& row) {
  std::size_t number = 0;
  const auto cells = row.filled_cells();
  return !cells.empty() &&
         std::all_of(cells.begin(), cells.end(), [&](auto cell) { return cell == std::to_string(number++); });
}

bool has_decimals(RowReader reader) {
  const auto is_decimal = [](std::string_view cell) {
    if (ends_as_complex(cell)) return true;
    return cell.find_first_of(".,") != std::string_view::npos || cell.find('-', 1) != std::string_view::npos;  // 1e-05
  };
  for (Row row; reader.next(row);) {
    if (std::any_of(row.cells.begin(), row.cells.end(), is_decimal)) return true;
  }
  return false;
}

/// ",0,1" above "0,..." or above decimals: pandas' numbers for the columns, beside its index.
bool is_numbered_header_with_index(const Row& row, RowReader below) {
  if (row.first_filled() != 1 || !numbers_its_columns(row)) return false;
  const RowReader data = below;
  Row next;
  return below.next(next) && next.cells.size() == row.cells.size() && !next.cells[0].empty() &&
         (next.cells[0] == "0" || has_decimals(data));
}

void refuse_numbered_columns(const Row& row, const RowReader& below) {
  if (row.filled_cells().size() < 2 || !numbers_its_columns(row) || !has_decimals(below)) return;
  throw Error(fmt::format(
      "line {}: {} is ambiguous: it may be a header that numbers the columns, or data; start the line with '#' if it "
      "is a header, or write its 0 as 0.0 if it is data",
      row.line, excerpt(row.text)));
}

/// How many columns a comment would name, as in NumPy's "# x y".
std::size_t names_in_comment(const Row& comment, char separator) {
  if (comment.text.find('"') != std::string_view::npos) return 0;
  Row names;
  RowReader(comment.text.substr(comment.text.find('#') + 1), separator).next(names);
  return names.filled_cells().size();
}

}  // namespace

void SkippedLines::add(const Row& row, std::string_view reason) {
  if (++count_ > most_skipped_line_notes) return;
  options_.on_note(fmt::format("skipped line {}, {}: {}", row.line, reason, excerpt(row.text)));
}

void SkippedLines::count_the_rest() const {
  if (count_ > most_skipped_line_notes) options_.on_note(fmt::format("skipped {} lines in all", count_));
}

Row skip_headings(RowReader& reader, SkippedLines& skipped) {
  const std::size_t width = data_width(reader);
  Row header;
  std::size_t width_above = 0;
  bool has_names = false;
  std::optional<Row> empty_below_header;
  Row row;
  RowReader below = reader;
  while (below.next(row)) {
    if (row.is_blank() && !row.is_empty_row()) continue;
    const bool is_header = is_heading(row, width) || is_numbered_header_with_index(row, below);
    if (!is_header && !row.is_comment && !row.is_blank()) break;
    if (width > 0) skipped.add(row, "above the data");
    reader = below;
    if (row.is_comment) has_names = has_names || names_in_comment(row, reader.separator()) == width;
    if (row.is_empty_row() && !empty_below_header) empty_below_header = row;
    if (!is_header) continue;
    width_above = std::exchange(header, row).filled_cells().size();
    empty_below_header.reset();
  }
  const std::size_t header_width = header.filled_cells().size();
  if (is_heading(header, width) && (width == 0 || width == header_width)) {
    refuse_numbers_with_text(header, width_above == header_width);
  }
  if (empty_below_header && width > 0 && width == header_width) refuse_empty_row(*empty_below_header);
  // Beside an index, the header has a name fewer than there are columns.
  const bool is_named = has_names || header_width == width || (header.first_filled() > 0 && header_width + 1 == width);
  if (!is_named) refuse_numbered_columns(row, below);
  return header;
}

void refuse_cell(const Row& row, std::size_t column, bool may_be_heading) {
  row.fail(column, fmt::format("{} is not a number{}", excerpt(row.cells[column]),
                               may_be_heading ? "; if this line is a heading, start it with '#'" : ""));
}

void refuse_empty_row(const Row& row) {
  throw Error(
      fmt::format("line {}: the row's cells are empty; write nan for missing values, or remove the line", row.line));
}

}  // namespace arrayjit
