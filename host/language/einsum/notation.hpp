#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arrayjit/array.hpp"

namespace arrayjit::language {

/// A letter's code. The axes under an ellipsis have negative labels, which end at -1, so that they line up from the
/// right and sort as an implicit output has them.
using Label = int;

/// One for each axis.
using Labels = std::vector<Label>;

/// Einsum's subscripts, with nothing left implicit.
struct Notation {
  std::vector<Labels> operands;
  Labels result;
  std::map<Label, std::int64_t> extents;  ///< After broadcasting: an operand's axis has this extent, or 1.

  Shape shape_of(const Labels& labels) const;
};

/// Reads NumPy's notation, for operands of these shapes and an `out` of that one. Errors point into the subscripts.
Notation read_notation(std::string_view subscripts, std::span<const Shape> operands, const std::optional<Shape>& out);

}  // namespace arrayjit::language
