#include "core/text.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cerrno>

#include "arrayjit/error.hpp"

namespace arrayjit {
namespace {

[[noreturn]] void refuse_text(std::string_view before, std::string_view cause) {
  throw Error(fmt::format("line {}: {}", std::count(before.begin(), before.end(), '\n') + 1, cause));
}

/// The bytes start with a byte order mark.
std::string from_utf16(std::string_view bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) throw Error("this system's iconv cannot read UTF-16");
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  const bool is_cut_short = errno == EINVAL;
  iconv_close(converter);
  text.resize(text.size() - room);
  if (unread == 0) return text;
  refuse_text(text,
              is_cut_short ? "the UTF-16 text is cut short in the middle of a character" : "this is not valid UTF-16");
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

}  // namespace

Character first_character(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* end = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
  if (code == utf::illegal || code == utf::incomplete) return {};
  return {code, static_cast<std::size_t>(end - text.data())};
}

std::string decode_text(std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  std::string text = is_utf16 ? from_utf16(bytes) : std::string(bytes);
  constexpr std::string_view byte_order_mark = "\uFEFF";
  std::size_t marks = 0;  // A tool that keeps the first as text adds another.
  while (std::string_view(text).substr(marks).starts_with(byte_order_mark)) marks += byte_order_mark.size();
  text.erase(0, marks);
  unify_line_endings(text);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    refuse_text({text.data(), zero},
                "there is a zero byte, so this is not UTF-8 text, nor UTF-16 with a byte order mark");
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
  std::string shown;
  std::size_t at = 0;
  while (at < text.size()) {
    const auto [code, bytes] = first_character(text.substr(at));
    const std::size_t end = at + std::max<std::size_t>(bytes, 1);
    if (end > most_bytes) break;
    shown += bytes == 0 ? "\uFFFD" : is_control(code) ? " " : text.substr(at, bytes);
    at = end;
  }
  return fmt::format("'{}{}'", shown, at < text.size() ? "..." : "");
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
