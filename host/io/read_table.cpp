#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "arrayjit/error.hpp"
#include "core/text.hpp"
#include "io/dialect.hpp"
#include "io/numeral.hpp"
#include "io/rows.hpp"
#include "io/table.hpp"

// Three steps: pass over the headings, survey the data for its shape and decimal mark, then parse it into the array.

namespace arrayjit {
namespace {

/// Tells of the lines that are skipped. A log with a comment on every other line must not bury the results.
class SkippedLines {
public:
  explicit SkippedLines(const ReadOptions& options) : options_(options) {}

  void add(const Row& row, std::string_view reason) {
    if (++count_ > most_notes) return;
    options_.on_note(fmt::format("skipped line {}, {}: {}", row.line, reason, excerpt(row.text)));
  }

  void count_the_rest() const {
    if (count_ > most_notes) options_.on_note(fmt::format("skipped {} lines in all", count_));
  }

private:
  static constexpr std::size_t most_notes = 10;

  const ReadOptions& options_;
  std::size_t count_ = 0;
};

std::span<const std::string_view> filled_cells(const Row& row) {
  if (row.filled_end() == 0) return {};
  return std::span(row.cells).first(row.filled_end()).subspan(row.first_filled());
}

/// The number of cells in the first row that has only numbers; zero if none has.
std::size_t data_width(RowReader reader) {
  for (Row row; reader.next(row);) {
    const auto cells = filled_cells(row);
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
  const auto cells = filled_cells(row);
  const auto numbers = static_cast<std::size_t>(std::count_if(cells.begin(), cells.end(), is_numeral));
  const auto missing = static_cast<std::size_t>(std::count_if(cells.begin(), cells.end(), marks_missing_value));
  if (numbers + missing == cells.size()) return false;
  if (numbers == 0) return cells.size() > 1 || width > 1 || starts_like_name(cells[0]);
  if (width == 0 || is_numeral(cells[0]) || marks_missing_value(cells[0])) return false;
  return cells.size() < width || 2 * (numbers + missing) < cells.size();
}

[[noreturn]] void refuse_cell(const Row& row, std::size_t column, bool may_be_heading) {
  row.fail(column, fmt::format("{} is not a number{}", excerpt(row.cells[column]),
                               may_be_heading ? "; if this line is a heading, start it with '#'" : ""));
}

/// The line just above the data may instead be its first row, with every number dressed: "$5,$6", "about 1.5". That is
/// likely if it has a header of its own. Without one, "10%,90%" and "Sales 2024" are the likelier names of columns.
void refuse_dressed_numbers(const Row& row, bool has_header) {
  const auto cells = filled_cells(row);
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const std::string_view last_word = cells[column].substr(cells[column].rfind(' ') + 1);
    const bool ends_in_number = cells.size() == 1 && is_numeral(last_word);
    if (has_header ? ends_in_number || !starts_like_name(cells[column])
                   : ends_in_number && last_word.find_first_of(".,") != std::string_view::npos) {
      refuse_cell(row, row.first_filled() + column, true);
    }
  }
}

/// Moves `reader` to the first row of data. Returns the heading just above that, which is blank if there is none.
Row skip_headings(RowReader& reader, SkippedLines& skipped) {
  const std::size_t width = data_width(reader);
  Row header;
  std::size_t width_above = 0;
  Row row;
  for (RowReader ahead = reader; ahead.next(row);) {
    if (row.is_blank()) continue;
    if (!row.is_comment && !is_heading(row, width)) break;
    if (width > 0) skipped.add(row, "above the data");
    reader = ahead;
    if (row.is_comment) continue;
    width_above = filled_cells(std::exchange(header, row)).size();
  }
  const std::size_t header_width = filled_cells(header).size();
  if (width == 0 || width == header_width) refuse_dressed_numbers(header, width_above == header_width);
  return header;
}

/// pandas writes a missing value that is alone in its row as a pair of quotes, to tell it from a blank line.
bool is_data(const Row& row) { return row.filled_end() > 0 || trimmed(row.text) == "\"\""; }

struct TableSurvey {
  std::size_t first_line = 0;
  std::size_t rows = 0;
  std::size_t first_column = std::numeric_limits<std::size_t>::max();
  std::size_t column_end = 0;
  bool has_margins = false;
  char decimal_mark = '.';

  std::size_t columns() const { return column_end - first_column; }
};

/// Columns at the edges count only if something is in them, be it just a name: spreadsheets save margins too.
TableSurvey survey_table(RowReader reader, const Row& header, char separator, SkippedLines& skipped) {
  TableSurvey survey;
  const auto include_columns = [&](const Row& row) {
    survey.first_column = std::min(survey.first_column, row.first_filled());
    survey.column_end = std::max(survey.column_end, row.filled_end());
  };
  DecimalMark mark(separator);
  Row first;
  for (Row row; reader.next(row);) {
    if (row.is_comment) skipped.add(row, "a comment");
    if (!is_data(row)) continue;
    if (row.filled_end() == 0) row.fail(0, "the cell is empty");
    if (survey.rows++ == 0) first = row;
    if (row.cells.size() < first.filled_end() || row.filled_end() > first.cells.size()) {
      throw Error(fmt::format("line {}: the table is ragged: this row has {} cell{}, but line {} has {}", row.line,
                              row.cells.size(), row.cells.size() == 1 ? "" : "s", first.line, first.cells.size()));
    }
    include_columns(row);
    mark.observe(row);
  }
  if (survey.rows == 0) throw Error("it has no row of numbers");
  if (header.cells.size() == first.cells.size() && filled_cells(header).size() > 1) include_columns(header);
  survey.has_margins = survey.columns() < first.cells.size();
  survey.first_line = first.line;
  survey.decimal_mark = mark.decide();
  return survey;
}

Shape table_shape(const TableSurvey& survey, std::size_t rank) {
  const auto rows = static_cast<std::int64_t>(survey.rows);
  const auto columns = static_cast<std::int64_t>(survey.columns());
  if (rank == 2) return {rows, columns};
  if (rank == 1 && (rows == 1 || columns == 1)) return {rows * columns};
  if (rank == 0 && rows == 1 && columns == 1) return {};
  const std::string wanted = rank == 0   ? "a scalar needs one cell"
                             : rank == 1 ? "a vector needs one row or one column"
                                         : fmt::format("an array of {} axes needs a binary format", rank);
  throw Error(fmt::format("the table is {} by {}, but {}", rows, columns, wanted));
}

void parse_cell(const Row& row, std::size_t column, const TableSurvey& survey, DType type, void* element) {
  const std::string_view cell = column < row.cells.size() ? row.cells[column] : "";
  if (cell.empty()) row.fail(column, "the cell is empty");
  const std::optional<std::string> plain = plain_numeral(cell, survey.decimal_mark);
  if (!plain) refuse_cell(row, column, row.line == survey.first_line);
  if (!store_numeral(*plain, type, element)) {
    row.fail(column, fmt::format("{} is a number that {} cannot hold", excerpt(cell), name_of(type)));
  }
}

}  // namespace

Array read_table(const FileBytes& file, char usual_separator, const ReadOptions& options) {
  const std::string text = decode_text(file.view());
  const char separator = find_separator(text, usual_separator, options);
  RowReader reader(text, separator);
  SkippedLines skipped(options);
  const Row header = skip_headings(reader, skipped);
  const TableSurvey survey = survey_table(reader, header, separator, skipped);
  skipped.count_the_rest();
  if (survey.has_margins) options.on_note("ignored empty columns at the edge of the table");

  const DType type = options.type.value_or(DType::f64);
  const Array table(type, table_shape(survey, 2));
  auto* element = static_cast<std::byte*>(table.writable_data());
  for (Row row; reader.next(row);) {
    if (!is_data(row)) continue;
    for (std::size_t column = survey.first_column; column < survey.column_end; ++column) {
      parse_cell(row, column, survey, type, element);
      element += size_of(type);
    }
  }
  // The shape is judged last, because a faulty cell is the likelier cause of a wrong one.
  return {
      type, table_shape(survey, options.rank.value_or(2)), {}, table.writable_data(), std::make_shared<Array>(table)};
}

}  // namespace arrayjit
