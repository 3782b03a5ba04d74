#include "language/ir/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "core/text.hpp"

namespace arrayjit::language {
namespace {

/// Characters shown on each side of the caret: all of a written line, but not of a generated one.
constexpr std::size_t context = 160;

/// Replaces what a terminal would obey or a UTF-8 decoder refuse.
std::vector<std::string_view> printable_characters(std::string_view text, std::size_t limit) {
  std::vector<std::string_view> characters;
  while (!text.empty() && characters.size() < limit) {
    const auto [code, bytes] = first_character(text);
    characters.push_back(bytes == 0 || (is_control(code) && code != '\t') ? "\ufffd" : text.substr(0, bytes));
    text.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  return characters;
}

std::string pointing_at(const Source& source, Location place, std::string_view label, std::string_view remark) {
  const std::string_view text = source.text;
  const std::string_view before = text.substr(0, place.offset);
  const std::string_view after = text.substr(before.size());
  const auto left = printable_characters(before.substr(before.rfind('\n') + 1), before.size());
  const auto right = printable_characters(after.substr(0, after.find_first_of("\r\n")), context + 1);

  const std::size_t hidden = left.size() - std::min(left.size(), context);
  std::string line = hidden > 0 ? "..." : "";
  std::string indent(line.size(), ' ');
  for (std::size_t i = hidden; i < left.size(); ++i) {
    line += left[i];
    indent += left[i] == "\t" ? '\t' : ' ';  // So that the caret lines up under tabs and letters alike.
  }
  for (std::size_t i = 0; i < right.size(); ++i) line += i < context ? right[i] : "...";

  const auto line_number = std::count(before.begin(), before.end(), '\n') + 1;
  return fmt::format("{}:{}:{}: {}: {}\n{}\n{}^", source.name, line_number, left.size() + 1, label, remark, line,
                     indent);
}

}  // namespace

Error error_at(const Source& source, Location place, std::string_view cause) {
  std::string message = pointing_at(source, place, "error", cause);
  while (place.call != 0) {
    const Mention& call = source.calls[place.call - 1];
    place = call.place;
    message += "\n" + pointing_at(source, place, "note", "in this call of " + call.name);
  }
  return Error{message};
}

}  // namespace arrayjit::language
