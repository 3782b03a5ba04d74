#include "core/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "arrayjit/error.hpp"

namespace arrayjit {
namespace {

[[noreturn]] void refuse_text(std::string_view before, std::string_view cause) {
  throw Error(fmt::format("line {}: {}", std::count(before.begin(), before.end(), '\n') + 1, cause));
}

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

bool is_utf8(std::string_view text) {
  for (std::size_t bytes = 0; !text.empty(); text.remove_prefix(bytes)) {
    bytes = first_character(text).bytes;
    if (bytes == 0) return false;
  }
  return true;
}

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  int following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> following) | (code >> (6 * following)));
  while (following-- > 0) text += static_cast<char>(0x80 | ((code >> (6 * following)) & 0x3F));
}

std::string from_latin1(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) append_utf8(text, static_cast<unsigned char>(byte));
  return text;
}

/// UTF-16 shows in its byte order mark, or else in the zero half of a first character from ASCII.
std::optional<std::endian> utf16_order(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) return std::endian::little;
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return std::endian::big;
  return std::nullopt;
}

std::string from_utf16(std::string_view bytes, std::endian order) {
  std::string text;
  const auto take_unit = [&]() -> char32_t {
    if (bytes.size() < 2) refuse_text(text, "the UTF-16 text is cut short in the middle of a character");
    const auto first = static_cast<unsigned char>(bytes[0]);
    const auto second = static_cast<unsigned char>(bytes[1]);
    bytes.remove_prefix(2);
    return order == std::endian::little ? (second << 8) | first : (first << 8) | second;
  };
  while (!bytes.empty()) {
    char32_t code = take_unit();
    if ((code & 0xF800) == 0xD800) {
      const char32_t low = take_unit();
      if (code >= 0xDC00 || (low & 0xFC00) != 0xDC00) refuse_text(text, "this is not valid UTF-16");
      code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
    }
    append_utf8(text, code);
  }
  return text;
}

/// "\r\r\n" is one ending too: it is what comes of writing "\r\n" to a text file on Windows.
void unify_line_endings(std::string& text) {
  std::size_t kept = std::min(text.find('\r'), text.size());
  for (std::size_t next = kept; next < text.size(); ++next) {
    const std::string_view rest = std::string_view(text).substr(next);
    if (rest[0] != '\r') {
      text[kept++] = rest[0];
    } else if (!rest.starts_with("\r\n") && !rest.starts_with("\r\r\n")) {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
}

std::string to_utf8(std::string_view bytes) {
  if (const auto order = utf16_order(bytes)) return from_utf16(bytes, *order);
  return is_utf8(bytes) ? std::string(bytes) : from_latin1(bytes);
}

}  // namespace

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > std::min<std::size_t>(4, text.size())) return {};

  char32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!continues_character(byte)) return {};
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};  // Anything less has a shorter form.
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < least[bytes - 2] || code > 0x10ffff || is_surrogate ? Character{} : Character{code, bytes};
}

std::string decode_text(std::string_view bytes) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());
  std::string text = to_utf8(bytes);
  std::size_t marks = 0;
  while (std::string_view(text).substr(marks).starts_with(byte_order_mark)) marks += byte_order_mark.size();
  text.erase(0, marks);
  unify_line_endings(text);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    refuse_text({text.data(), zero}, "there is a zero byte, so this is not UTF-8 or UTF-16 text");
  }
  return text;
}

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string excerpt(std::string_view text, std::size_t most_bytes) {
  std::size_t length = std::min(text.size(), most_bytes);
  while (length > 0 && length < text.size() && continues_character(text[length])) --length;
  const std::string_view start = text.substr(0, length);
  const std::string valid = is_utf8(start) ? std::string(start) : from_latin1(start);
  std::string shown;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto [code, bytes] = first_character(rest);
    shown += is_control(code) ? " " : rest.substr(0, bytes);
    rest.remove_prefix(bytes);
  }
  return fmt::format("'{}{}'", shown, length < text.size() ? "..." : "");
}

std::string describe_bytes(std::uint64_t bytes) {
  std::string text = fmt::format("{} bytes", bytes);
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"KiB", "MiB", "GiB", "TiB"}) {
    amount /= 1024;
    if (amount >= 1) text = fmt::format("{:.1f} {}", amount, unit);
  }
  return text;
}

}  // namespace arrayjit
