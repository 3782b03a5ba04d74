#include "language/syntax/text.hpp"

#include <array>
#include <utility>

#include "core/text.hpp"
#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// First and last, both included. A table, since the C library's answer depends on the locale.
constexpr auto non_letters = std::to_array<std::pair<char32_t, char32_t>>(
    {{0x0000, 0x0040}, {0x005b, 0x0060}, {0x007b, 0x00a9}, {0x00ab, 0x00b4}, {0x00b6, 0x00b9},  {0x00bb, 0x00bf},
     {0x00d7, 0x00d7}, {0x00f7, 0x00f7}, {0x1680, 0x1680}, {0x2000, 0x2070}, {0x2074, 0x207e},  {0x20a0, 0x20cf},
     {0x2190, 0x2bff}, {0x2e00, 0x2e7f}, {0x3000, 0x3004}, {0x3008, 0x3020}, {0xe000, 0xf8ff},  {0xfe00, 0xfe6f},
     {0xfeff, 0xff20}, {0xff3b, 0xff40}, {0xff5b, 0xff65}, {0xffe0, 0xffff}, {0x1f000, 0x1ffff}});

/// A program is refused, where a table of numbers would be read as Latin-1, since a wrong guess would change its names.
void require_utf8(const Source& source) {
  const std::string_view text = source.text;
  for (std::uint32_t offset = 0; offset < text.size();) {
    const std::size_t bytes = first_character(text.substr(offset)).bytes;
    if (bytes == 0) {
      fail(source, {offset}, "byte 0x{:02x} is not UTF-8; save the program in that encoding", text[offset] & 0xff);
    }
    offset += bytes;
  }
}

}  // namespace

bool is_letter(char32_t code) {
  for (const auto& [first, last] : non_letters) {
    if (code <= last) return code < first;
  }
  return true;
}

Source normalized(Source source) {
  if (source.text.size() > max_program_bytes) {
    fail(source, {}, "the program has {} bytes, and may have up to {}", source.text.size(), max_program_bytes);
  }
  const bool is_utf16 = source.text.starts_with("\xff\xfe") || source.text.starts_with("\xfe\xff");
  if (!is_utf16) require_utf8(source);
  try {
    source.text = decode_text(source.text);
  } catch (const Error& error) {
    throw Error(source.name + ": " + error.what());
  }
  return source;
}

}  // namespace arrayjit::language
