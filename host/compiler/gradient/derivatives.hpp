#pragma once

#include <span>

#include "compiler/transform/real.hpp"

/// The derivatives of the operations on single elements.
namespace arrayjit::compiler {

/// What an adjoint is multiplied or divided by on its way from an operation's result to one operand.
struct Partial {
  Real factor;
  bool divides = false;
  bool may_be_infinite = false;  ///< For finite operands, that is.
};

/// Whether an operation on floats has a derivative other than zero.
bool has_slope(Op op);

/// `x` are the values of all the operands, and `y` that of the result.
Partial partial_of(const Expr& operation, std::size_t operand, std::span<const Real> x, Real y);

/// With `keeps_zeros`, or if the partial may be infinite, an adjoint of zero gives zero whatever the factor is.
Real pulled_back(Real adjoint, const Partial& partial, bool keeps_zeros);

/// Whether this is a product or a quotient that `pulled_back` has made to keep zeros. It is differentiated as any
/// other, and only then becomes a choice: the derivative of `where(a == 0, 0, a * b)` by `a` would be lost where `a` is
/// zero.
inline bool is_keeping_zeros(const Expr& expr) {
  return (expr.op == Op::multiply || expr.op == Op::divide) && expr.payload != 0;
}

}  // namespace arrayjit::compiler
