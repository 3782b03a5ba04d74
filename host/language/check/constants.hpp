#pragma once

#include <span>

#include "language/expr.hpp"
#include "language/syntax.hpp"

namespace arrayjit::language {

double as_real(const Constant& constant);
/// `constant` is a bool or an integer.
std::int64_t as_integer(const Constant& constant);

/// Evaluates an operation from `Op::select` to `Op::sigmoid` in i64 or f64. An integer's exponent is not negative.
Constant fold(Op op, std::span<const Constant> operands);

}  // namespace arrayjit::language
