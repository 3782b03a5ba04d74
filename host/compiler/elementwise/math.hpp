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
/// Also for targets without vectors, since plugins have no such instruction.
ir::Value sigmoid(ir::Value x, const Target& target);

ir::Value log(ir::Value x, const Target& target);
ir::Value log2(ir::Value x, const Target& target);
ir::Value log1p(ir::Value x, const Target& target);
ir::Value pow(ir::Value x, ir::Value y, const Target& target);
/// Multiplies out a power other than 0, keeping what each step rounds away. The target has a fast FMA.
ir::Value whole_power(ir::Value x, int exponent, const Target& target);

ir::Value hypot(ir::Value x, ir::Value y, const Target& target);

ir::Value sin(ir::Value x, const Target& target);
ir::Value cos(ir::Value x, const Target& target);
ir::Value tan(ir::Value x, const Target& target);
ir::Value atan2(ir::Value y, ir::Value x, const Target& target);

}  // namespace arrayjit::compiler::math
