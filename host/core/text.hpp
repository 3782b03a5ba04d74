#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace arrayjit {

struct Character {
  char32_t code;
  std::size_t bytes;  ///< Zero if the text is not UTF-8 here.
};

/// `text` is not empty.
Character first_character(std::string_view text);

/// Whether a terminal would obey it, and not show it.
constexpr bool is_control(char32_t code) { return code < ' ' || (code >= 0x7f && code < 0xa0); }

/// Text with no byte order mark, and with "\n" ending its lines. UTF-16, which its mark shows, becomes UTF-8. Other
/// bytes stay as they are, and so may not be UTF-8. Throws `Error`, naming the line but no file, if it is not text.
std::string decode_text(std::string_view bytes);

/// With A to Z in lower case, whatever the locale.
std::string ascii_lower(std::string_view text);

/// The start of some text from a file, in quotes and fit for one line of a message. By default, it is enough to know
/// a line or a cell by.
std::string excerpt(std::string_view text, std::size_t most_bytes = 60);

/// "100 bytes", or rounded: "1.5 GiB".
std::string describe_bytes(std::uint64_t bytes);

}  // namespace arrayjit
