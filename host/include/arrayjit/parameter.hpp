#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "arrayjit/dtype.hpp"

namespace arrayjit {

/// A name that a caller may give a value to, or gets a result under.
struct Parameter {
  enum class Kind : std::uint8_t { in, out, inout, size, index };

  std::string name;
  Kind kind;
  std::optional<DType> type = {};        ///< If declared.
  std::optional<std::size_t> rank = {};  ///< If declared, or shown by its subscripts.
  bool has_default = false;
};

}  // namespace arrayjit
