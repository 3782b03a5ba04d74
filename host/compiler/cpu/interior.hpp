#pragma once

#include <optional>

#include "compiler/emit/frame.hpp"

namespace arrayjit::compiler::cpu {

/// Where a term's masks are decided and its subscripts are in range, so that neither need be tested. That is most of a
/// triangle, or of a padded array.
struct Interior {
  std::vector<language::Affine> margins;  ///< Sums of indices, and of what does not vary. It is where none is negative.
  Certainties certainties;
};

/// Nothing if the term has no such test, or is done too few times to repay a second copy of its code.
std::optional<Interior> interior_of(Program& program, ExprId term);

}  // namespace arrayjit::compiler::cpu
