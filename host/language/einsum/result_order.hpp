#pragma once

#include "language/einsum/notation.hpp"

namespace arrayjit::language {

/// The result's labels, outermost first, in the order that NumPy calls "K": as near to the operands' as they agree.
/// Each operand's labels must be in the order of its memory, without those that it broadcasts along.
Labels result_like_operands(const Notation& notation);

}  // namespace arrayjit::language
