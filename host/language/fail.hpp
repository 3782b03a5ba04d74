#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "language/ir/source.hpp"

namespace arrayjit::language {

/// Throws the error for a mistake at `place`.
template <typename... Arguments>
[[noreturn]] void fail(const Source& source, Location place, fmt::format_string<const Arguments&...> cause,
                       const Arguments&... arguments) {
  throw error_at(source, place, fmt::format(cause, arguments...));
}

/// "1 axis", "2 axes".
inline std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace arrayjit::language
