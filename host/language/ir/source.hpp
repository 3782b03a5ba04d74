#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "arrayjit/error.hpp"

namespace arrayjit::language {

struct Source {
  std::string name;  ///< What errors call it, usually a file name.
  std::string text;  ///< UTF-8.
};

/// A place in a `Source`.
struct Location {
  std::uint32_t offset = 0;  ///< In bytes.
};

/// "name:line:column: error: cause", then the line, with a caret under the place.
Error error_at(const Source& source, Location place, std::string_view cause);

}  // namespace arrayjit::language
