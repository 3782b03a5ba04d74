#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "arrayjit/error.hpp"

namespace arrayjit::language {

/// A place in a `Source`.
struct Location {
  std::uint32_t offset = 0;  ///< In bytes.
  std::uint32_t call = 0;    ///< In a function that has been written out: for which of `Source::calls`, counted from 1.
};

/// Where a name appears.
struct Mention {
  std::string name;
  Location place;
};

struct Source {
  std::string name;  ///< What errors call it, usually a file name.
  std::string text;  ///< UTF-8.
  std::vector<Mention> calls = {};
};

/// "name:line:column: error: cause", then the line, with a caret under the place. A note in the same form follows
/// for each call that led there.
Error error_at(const Source& source, Location place, std::string_view cause);

}  // namespace arrayjit::language
