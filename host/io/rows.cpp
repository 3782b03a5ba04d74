#include "io/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "arrayjit/error.hpp"

namespace arrayjit {
namespace {

bool is_space_or_tab(char c) { return c == ' ' || c == '\t'; }

/// Spreadsheets write these in capitals, in any language: "#N/A", "#DIV/0!", "#WERT!", "#NAME?".
bool starts_with_error_value(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" ,;|\t\n"));
  if (word.size() < 3 || word[0] != '#' || word[1] < 'A' || word[1] > 'Z') return false;
  return word == "#N/A" || word == "#NV" || word.ends_with('!') || word.ends_with('?');
}

/// The length of the quoted text at the start, with both its quotes; npos if it is not closed.
std::size_t quoted_length(std::string_view text) {
  std::size_t close = text.find('"', 1);
  while (close != std::string_view::npos && text.substr(close).starts_with("\"\"")) close = text.find('"', close + 2);
  return close == std::string_view::npos ? close : close + 1;
}

}  // namespace

std::size_t Row::first_filled() const {
  return std::find_if(cells.begin(), cells.end(), [](auto cell) { return !cell.empty(); }) - cells.begin();
}

std::size_t Row::filled_end() const {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), [](auto cell) { return !cell.empty(); });
}

std::span<const std::string_view> Row::filled_cells() const {
  if (filled_end() == 0) return {};
  return std::span(cells).first(filled_end()).subspan(first_filled());
}

void Row::fail(std::size_t column, std::string_view cause) const {
  throw Error(fmt::format("line {}, column {}: {}", line, column + 1, cause));
}

bool RowReader::next(Row& row) {
  if (rest_.empty()) return false;
  const std::string_view start = rest_;
  row.line = line_;
  row.cells.clear();
  skip_padding();
  row.is_comment = rest_.starts_with('#') && !starts_with_error_value(rest_);
  if (row.is_comment) rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));

  for (bool more = !row.is_comment; more;) {
    row.cells.push_back(take_cell(row));
    more = !rest_.empty() && rest_[0] != '\n';
    if (more && separator_ != ' ') rest_.remove_prefix(1);
  }
  row.text = start.substr(0, start.size() - rest_.size());
  line_ += std::count(row.text.begin(), row.text.end(), '\n') + 1;
  if (!rest_.empty()) rest_.remove_prefix(1);
  return true;
}

void RowReader::skip_padding() {
  while (rest_.starts_with(' ') || (rest_.starts_with('\t') && separator_ != '\t')) rest_.remove_prefix(1);
}

bool RowReader::ends_cell(char c) const {
  return c == '\n' || (separator_ == ' ' ? is_space_or_tab(c) : c == separator_);
}

std::string_view RowReader::take_cell(const Row& row) {
  const auto take = [&](std::size_t length) {
    const std::string_view taken = std::exchange(rest_, rest_.substr(length)).substr(0, length);
    skip_padding();
    return taken;
  };
  skip_padding();
  if (rest_.starts_with('"')) {
    const std::size_t length = quoted_length(rest_);
    if (length == std::string_view::npos) row.fail(row.cells.size(), "a quote is never closed; is the file cut short?");
    // With more after the closing quote, the quotes are only text. Else a stray one could swallow rows.
    const std::size_t after = separator_ == ' ' ? length : rest_.find_first_not_of(' ', length);
    if (after >= rest_.size() || ends_cell(rest_[after])) return trimmed(take(length).substr(1, length - 2));
  }
  return trimmed(take(std::find_if(rest_.begin(), rest_.end(), [&](char c) { return ends_cell(c); }) - rest_.begin()));
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00A0";
  const auto is_space = [](char c) { return is_space_or_tab(c) || c == '\xA0'; };  // That is the same in Latin-1.
  for (std::size_t before = 0; !text.empty() && std::exchange(before, text.size()) != text.size();) {
    if (is_space(text.front())) text.remove_prefix(1);
    if (text.starts_with(no_break_space)) text.remove_prefix(no_break_space.size());
    if (text.ends_with(no_break_space)) text.remove_suffix(no_break_space.size());
    if (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  }
  return text;
}

bool marks_missing_value(std::string_view cell) {
  constexpr std::array<std::string_view, 9> marks{"NA", "N/A", "n/a", "NULL", "null", "None", "-", "?", "."};
  return std::find(marks.begin(), marks.end(), cell) != marks.end() || starts_with_error_value(cell);
}

}  // namespace arrayjit
