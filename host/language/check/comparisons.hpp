#pragma once

#include "language/check/constants.hpp"
#include "language/ir/program.hpp"

namespace arrayjit::language {

/// Which operand of a comparison is the constant.
enum class Side : std::uint8_t { left, right };

/// Compares `value` with a constant that its type may not hold, and rounds neither: `t < 2.5` is `t <= 2`.
/// `value` has a type that arithmetic is done in.
ExprId compare_exactly(Program& program, Op op, ExprId value, const Constant& constant, Side side);

}  // namespace arrayjit::language
