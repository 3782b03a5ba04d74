#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <span>
#include <string>

#include "arrayjit/error.hpp"
#include "core/text.hpp"
#include "io/dialect.hpp"
#include "io/headings.hpp"
#include "io/numeral.hpp"
#include "io/rows.hpp"
#include "io/table.hpp"

// Three steps: pass over the headings, survey the data for its shape and decimal mark, then parse it into the array.

namespace arrayjit {
namespace {

struct TableSurvey {
  std::size_t first_line = 0;
  std::size_t rows = 0;
  std::size_t first_column = std::numeric_limits<std::size_t>::max();
  std::size_t column_end = 0;
  std::size_t first_blank_line = 0;  ///< Below the header or a row, and above a row; zero if there is none.
  bool has_margins = false;
  bool has_complex = false;
  char decimal_mark = '.';

  std::size_t columns() const { return column_end - first_column; }
  DType natural_type() const { return has_complex ? DType::c128 : DType::f64; }
};

/// Columns at the edges count only if something is in them, be it just a name: spreadsheets save margins too.
TableSurvey survey_table(RowReader reader, const Row& header, SkippedLines& skipped) {
  TableSurvey survey;
  const auto include_columns = [&](const Row& row) {
    survey.first_column = std::min(survey.first_column, row.first_filled());
    survey.column_end = std::max(survey.column_end, row.filled_end());
  };
  DecimalMark mark(reader.separator());
  Row first;
  std::optional<Row> empty_row;
  std::size_t blank_line = 0;
  for (Row row; reader.next(row);) {
    if (row.is_comment) {
      skipped.add(row, "a comment");
    } else if (row.is_empty_row()) {
      if (trimmed(row.text) == "\"\"") refuse_empty_row(row);  // No spreadsheet's margin, so even at the end.
      if (!empty_row) empty_row = row;
    } else if (row.is_blank() && (survey.rows > 0 || !header.is_blank()) && blank_line == 0) {
      blank_line = row.line;
    }
    if (row.filled_end() == 0) continue;
    if (empty_row) refuse_empty_row(*empty_row);
    survey.first_blank_line = blank_line;
    if (survey.rows++ == 0) first = row;
    if (row.cells.size() < first.filled_end() || row.filled_end() > first.cells.size()) {
      throw Error(fmt::format("line {}: the table is ragged: this row has {} cell{}, but line {} has {}", row.line,
                              row.cells.size(), row.cells.size() == 1 ? "" : "s", first.line, first.cells.size()));
    }
    include_columns(row);
    mark.observe(row);
    survey.has_complex = survey.has_complex || std::ranges::any_of(row.cells, ends_as_complex);
  }
  if (survey.rows == 0) throw Error("it has no row of numbers");
  if (empty_row) skipped.add(*empty_row, "and any other empty rows below the data");
  if (header.cells.size() == first.cells.size() && header.filled_cells().size() > 1) include_columns(header);
  survey.has_margins = survey.columns() < first.cells.size();
  survey.first_line = first.line;
  survey.decimal_mark = mark.decide();
  return survey;
}

[[noreturn]] void refuse_unnamed_column(const Row& header, std::size_t column) {
  header.fail(column,
              "the column has no name, so it may be an index or data; remove it or name it, or if this line is a "
              "title, start it with '#'");
}

/// With spaces between cells, and in R's write.table, an index leaves the header a name short. A title may look the
/// same.
void refuse_short_header(RowReader reader, const Row& header, const TableSurvey& survey) {
  if (header.cells.size() < 2 || header.cells.size() + 1 != survey.column_end || survey.rows < 2) return;
  std::optional<std::size_t> number;
  for (Row row; reader.next(row);) {
    if (row.filled_end() == 0) continue;
    number = number ? *number + 1 : row.cells[0] == "0" ? 0 : 1;
    if (row.cells[0] != std::to_string(*number)) return;
  }
  refuse_unnamed_column(header, 0);
}

/// Whether the first column holds the rows' numbers, which pandas and R write under no name. One of other numbers, such
/// as times, is data. Throws if several columns at the left lack names.
bool has_index_column(RowReader reader, const Row& header, const TableSurvey& survey, const ReadOptions& options) {
  const auto is_unnamed = [](std::string_view name) { return name.empty() || name == "Unnamed: 0"; };
  if (header.filled_end() != survey.column_end) return false;
  const auto names = std::span(header.cells).first(survey.column_end).subspan(survey.first_column);
  const auto first_named = std::find_if_not(names.begin(), names.end(), is_unnamed);
  if (first_named == names.begin() || first_named == names.end()) return false;
  if (std::any_of(first_named, names.end(), is_unnamed)) return false;
  if (first_named != names.begin() + 1) refuse_unnamed_column(header, survey.first_column);

  for (Row row; reader.next(row);) {
    if (row.filled_end() == 0) continue;
    if (row.cells[survey.first_column].find_first_not_of("0123456789") == std::string_view::npos) continue;
    options.on_note(fmt::format("column {} has no name, and is read as data", survey.first_column + 1));
    return false;
  }
  return true;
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

void parse_cell(const Row& row, std::size_t column, const TableSurvey& survey, const ReadOptions& options,
                void* element) {
  const DType type = options.type.value_or(survey.natural_type());
  const std::string_view cell = column < row.cells.size() ? row.cells[column] : "";
  if (cell.empty()) row.fail(column, "the cell is empty");
  const std::optional<std::string> plain = plain_numeral(cell, survey.decimal_mark);
  if (!plain) refuse_cell(row, column, row.line == survey.first_line);
  if (!store_numeral(*plain, type, element)) {
    row.fail(column, fmt::format("{} is a {}number that {} cannot hold", excerpt(cell),
                                 ends_as_complex(cell) ? "complex " : "", name_of(type)));
  }
  if (!options.type && is_integer_beyond_f64(*plain)) {
    row.fail(column, fmt::format("{} would lose digits as an f64; declare the array's type", excerpt(cell)));
  }
}

}  // namespace

Array read_table(const FileBytes& file, char usual_separator, const ReadOptions& options) {
  const std::string text = decode_text(file.view());
  RowReader reader(text, find_separator(text, usual_separator, options));
  SkippedLines skipped(options);
  const Row header = skip_headings(reader, skipped);
  TableSurvey survey = survey_table(reader, header, skipped);
  skipped.count_the_rest();
  if (survey.has_margins) options.on_note("ignored empty columns at the edge of the table");
  refuse_short_header(reader, header, survey);
  if (has_index_column(reader, header, survey, options)) {
    options.on_note(fmt::format("skipped column {}, an index with no name", ++survey.first_column));
  }
  if (survey.columns() == 1 && survey.first_blank_line != 0) {
    options.on_note(fmt::format("skipped blank lines inside the column, first line {}; write nan for a missing value",
                                survey.first_blank_line));
  }

  const DType type = options.type.value_or(survey.natural_type());
  const Array table(type, table_shape(survey, 2));
  auto* element = static_cast<std::byte*>(table.writable_data());
  for (Row row; reader.next(row);) {
    if (row.filled_end() == 0) continue;
    for (std::size_t column = survey.first_column; column < survey.column_end; ++column) {
      parse_cell(row, column, survey, options, element);
      element += size_of(type);
    }
  }
  // The shape is judged last, because a faulty cell is the likelier cause of a wrong one.
  return {
      type, table_shape(survey, options.rank.value_or(2)), {}, table.writable_data(), std::make_shared<Array>(table)};
}

}  // namespace arrayjit
