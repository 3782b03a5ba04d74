#include "language/source.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace arrayjit::language {

Error error_at(const Source& source, Location place, std::string_view cause) {
  const std::string_view text = source.text;
  const std::string_view before = text.substr(0, place.offset);
  const std::size_t start = before.rfind('\n') + 1;
  const std::string_view line = text.substr(start, text.find_first_of("\r\n", start) - start);

  std::string indent;  // One blank for each character, so that the caret lines up under tabs and letters alike.
  for (const char byte : before.substr(start)) {
    const bool continues_a_character = (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
    if (!continues_a_character) indent += byte == '\t' ? '\t' : ' ';
  }
  const auto line_number = std::count(before.begin(), before.end(), '\n') + 1;
  return Error{
      fmt::format("{}:{}:{}: error: {}\n{}\n{}^", source.name, line_number, indent.size() + 1, cause, line, indent)};
}

}  // namespace arrayjit::language
