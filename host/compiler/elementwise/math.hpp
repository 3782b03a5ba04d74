#pragma once

#include "compiler/ir/value.hpp"
#include "compiler/target.hpp"

/// The math functions of f32 and f64, as inlined instructions for any number of lanes. Two operands have the same
/// lanes. docs/limits.md gives the errors.
namespace arrayjit::compiler::math {

ir::Value exp(ir::Value x, const Target& target);
ir::Value exp2(ir::Value x, const Target& target);
ir::Value expm1(ir::Value x, const Target& target);
ir::Value tanh(ir::Value x, const Target& target);
ir::Value erf(ir::Value x, const Target& target);

ir::Value log(ir::Value x, const Target& target);
ir::Value log2(ir::Value x, const Target& target);
ir::Value log1p(ir::Value x, const Target& target);
ir::Value pow(ir::Value x, ir::Value y, const Target& target);
/// Multiplies out a power other than 0, keeping what each step rounds away. The target has a fast FMA.
ir::Value whole_power(ir::Value x, int exponent, const Target& target);

ir::Value sin(ir::Value x, const Target& target);
ir::Value cos(ir::Value x, const Target& target);
ir::Value tan(ir::Value x, const Target& target);
ir::Value atan2(ir::Value y, ir::Value x, const Target& target);

// Plugins have no instructions for these, so they are for every target.
ir::Value sigmoid(ir::Value x, const Target& target);
ir::Value softplus(ir::Value x, const Target& target);
ir::Value logaddexp(ir::Value x, ir::Value y, const Target& target);
ir::Value sinh(ir::Value x, const Target& target);
ir::Value cosh(ir::Value x, const Target& target);
ir::Value erfc(ir::Value x, const Target& target);
ir::Value log10(ir::Value x, const Target& target);
ir::Value asinh(ir::Value x, const Target& target);
ir::Value acosh(ir::Value x, const Target& target);
ir::Value atanh(ir::Value x, const Target& target);
ir::Value asin(ir::Value x, const Target& target);
ir::Value acos(ir::Value x, const Target& target);
ir::Value atan(ir::Value x, const Target& target);
ir::Value cbrt(ir::Value x, const Target& target);
ir::Value hypot(ir::Value x, ir::Value y, const Target& target);
ir::Value lgamma(ir::Value x, const Target& target);

/// For the mantissa that `decompose` gives.
ir::Value log_of_mantissa(ir::Value mantissa, const Target& target);
/// A quicker `log1p`, for NaN and what `decompose_one_plus` takes.
ir::Value log_of_one_plus(ir::Value x, const Target& target);

}  // namespace arrayjit::compiler::math
