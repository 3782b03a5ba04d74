#pragma once

#include <cstddef>
#include <string_view>

#include "language/source.hpp"

namespace arrayjit::language {

struct Character {
  char32_t code;
  std::size_t bytes;  ///< Zero if the text is not UTF-8 here.
};

/// `text` is not empty.
Character first_character(std::string_view text);

/// Whether names may hold it. Outside ASCII, that is all but the blocks of spaces, punctuation and symbols.
bool is_letter(char32_t code);

/// A program as any editor saves it, made into valid UTF-8 with no byte order mark and with "\n" between lines.
Source normalized(Source source);

}  // namespace arrayjit::language
