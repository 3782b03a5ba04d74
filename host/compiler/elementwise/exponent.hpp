#pragma once

#include "compiler/elementwise/floats.hpp"

/// Taking powers of two out of floats and putting them back: how exponentials and logarithms reach a small range.
namespace arrayjit::compiler {

/// A whole number n, and in the low bits of `biased`, n plus some bias.
struct Multiple {
  ir::Value count;
  ir::Value biased;
};

/// The whole number nearest to `x * factor`, which is far below 2 to the number of fraction bits.
Multiple nearest_multiple(ir::Value x, double factor, int bias, const Target& target);

/// 2^n, where n has the format's bias and is the exponent of a normal number.
ir::Value power_of_two(const Multiple& n);

/// Twice the format's bias: the largest |n| that `scale` takes, and the bias that it expects.
int scale_limit(ir::Value x);

/// `x * 2^n`, rounded once, to a subnormal or infinity if need be. At the lowest n no step is subnormal, which would be
/// slow on many processors.
ir::Value scale(ir::Value x, const Multiple& n);

/// `mantissa * 2^exponent`, with the mantissa between the square roots of 1/2 and 2.
struct Decomposed {
  ir::Value mantissa;
  ir::Value exponent;  ///< A float. Where the logarithm is not finite, it is that.
};

Decomposed decompose(ir::Value x);

/// Of `1 + x`, without rounding that sum, so the mantissa is given less 1. x is from 0 to an eighth of the largest
/// float.
Decomposed decompose_one_plus(ir::Value x, const Target& target);

}  // namespace arrayjit::compiler
