#pragma once

#include <functional>

#include "compiler/transform/real.hpp"

/// The operations on complex numbers, as formulas of their parts.
namespace arrayjit::compiler {

/// As in C, a part that is the constant zero is absent from a product: a real times an infinity brings no NaN.
struct Complex {
  Real re;
  Real im;
};

/// Any of those that `takes_complex` names, if its result is complex too. `select` aside.
Complex operate(Op op, std::span<const Complex> operands);

/// Makes a reduction of a real body, always over the same points.
using Reducing = std::function<Real(Reducer, Real)>;

Complex product_of(Complex term, const Reducing& over);

}  // namespace arrayjit::compiler
