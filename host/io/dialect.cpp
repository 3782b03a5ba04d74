#include "io/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "arrayjit/error.hpp"
#include "core/text.hpp"
#include "io/numeral.hpp"

namespace arrayjit {
namespace {

bool has_char(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

/// Takes the text up to the first of `ends` off the front, and that character too.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::size_t end = std::min(text.find_first_of(ends), text.size());
  return std::exchange(text, text.substr(std::min(end + 1, text.size()))).substr(0, end);
}

/// Whether a line has numbers and nothing else, whichever separator it uses.
bool is_line_of_numbers(std::string_view line) {
  bool found = false;
  while (!line.empty()) {
    const std::string_view word = trimmed(take_until(line, " \t,;|\""));
    if (!word.empty() && !is_numeral(word)) return false;
    found |= !word.empty();
  }
  return found;
}

struct SampleLine {
  std::string_view text;
  std::string_view above;  ///< The last line before it that is not blank.
};

/// The first line of numbers. Failing that the last line, which at least lets the error point at the right cell.
SampleLine find_sample(std::string_view text) {
  SampleLine sample;
  while (!text.empty() && !is_line_of_numbers(sample.text)) {
    const std::string_view line = trimmed(take_until(text, "\n"));
    if (!line.empty()) sample = {line, sample.text};
  }
  return sample;
}

/// Spaces and tabs separate only where they do not pad a comma: "1,5 2,5" has two cells, and so has "1, 2".
char separator_in(std::string_view line) {
  std::string bare;
  bool quoted = false;
  for (const char c : line) {
    quoted ^= c == '"';
    if (!quoted) bare += c;
  }
  for (const char separator : {';', '|'}) {
    if (has_char(bare, separator)) return separator;
  }
  char found = ',';
  for (std::size_t gap = bare.find_first_of(" \t"); gap != std::string::npos;) {
    const std::size_t end = std::min(bare.find_first_not_of(" \t", gap), bare.size());
    if (gap > 0 && bare[gap - 1] != ',' && bare[end] != ',') {
      if (has_char(std::string_view(bare).substr(gap, end - gap), '\t')) return '\t';
      found = ' ';
    }
    gap = bare.find_first_of(" \t", end);
  }
  return found;
}

/// Lines such as "1,5" are two columns, unless a vector or scalar is wanted that they could not then be. Even so they
/// may be the wrong file, so there must be some sign of one column: a header for one, or a line with no comma.
bool is_column_with_commas(std::string_view text, const SampleLine& sample, const ReadOptions& options) {
  const std::size_t rank = options.rank.value_or(2);
  if (rank >= 2) return false;
  const auto start = static_cast<std::size_t>(sample.text.data() - text.data());
  std::size_t lines = 0;
  std::size_t with_comma = 0;
  for (std::string_view rest = text.substr(start); !rest.empty();) {
    const std::string_view line = trimmed(take_until(rest, "\n"));
    if (line.empty()) continue;
    if (!is_numeral(line)) return false;
    ++lines;
    with_comma += has_char(line, ',') ? 1 : 0;
  }
  if (with_comma == 0 || (lines == 1 && rank == 1)) return false;
  if (!sample.above.empty() && has_char(sample.above, ',')) return false;
  if (sample.above.empty() && with_comma == lines) {
    throw Error(fmt::format(
        "line {}: {} is ambiguous: either the table has several columns where one is wanted, or this is one number; "
        "if so, put a header line above it",
        std::count(text.begin(), text.begin() + start, '\n') + 1, excerpt(sample.text)));
  }
  options.on_note("read as one column, with the commas as part of its numbers");
  return true;
}

}  // namespace

char find_separator(std::string_view text, char usual_separator, const ReadOptions& options) {
  const SampleLine sample = find_sample(text);
  if (sample.text.empty()) return usual_separator;
  const char separator = separator_in(sample.text);
  if (separator != ',') return separator;
  const bool one_column =
      (usual_separator == '\t' && is_numeral(sample.text)) || is_column_with_commas(text, sample, options);
  return one_column ? '\t' : ',';
}

void DecimalMark::observe(const Row& row) {
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string_view cell = row.cells[column];
    const char other = (proven_ != '\0' ? proven_ : usual_) == '.' ? ',' : '.';
    if (!has_char(cell, other) && (proven_ != '\0' || !has_char(cell, usual_))) continue;

    const bool fits_point = plain_numeral(cell, '.').has_value();
    const bool fits_comma = plain_numeral(cell, ',').has_value();
    if (fits_point == fits_comma) {
      if (fits_point && !evidence_ && has_char(cell, other)) evidence_ = {row, column};
    } else if (proven_ == '\0') {
      proven_ = fits_point ? '.' : ',';
      evidence_ = {row, column};
    } else if (fits_point != (proven_ == '.')) {
      row.fail(column, fmt::format("{} does not have the same decimal mark as {} on line {}", excerpt(cell),
                                   excerpt(evidence_->row.cells[evidence_->column]), evidence_->row.line));
    }
  }
}

char DecimalMark::decide() const {
  if (proven_ != '\0') return proven_;
  if (!evidence_) return usual_;
  const auto& [row, column] = *evidence_;
  const std::string_view cell = row.cells[column];
  row.fail(column, fmt::format("{} is ambiguous: it may be {} or {}; save the table without thousands separators, or "
                               "with other than three decimals",
                               excerpt(cell), excerpt(*plain_numeral(cell, '.')), excerpt(*plain_numeral(cell, ','))));
}

}  // namespace arrayjit
