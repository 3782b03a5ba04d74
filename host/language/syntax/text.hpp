#pragma once

#include "language/ir/source.hpp"

namespace arrayjit::language {

/// Whether names may hold it. Outside ASCII, that is all but the blocks of spaces, punctuation and symbols.
bool is_letter(char32_t code);

/// A program as any editor saves it, made into valid UTF-8 with no byte order mark and with "\n" between lines.
Source normalized(Source source);

}  // namespace arrayjit::language
