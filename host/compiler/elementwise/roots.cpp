#include <cmath>

#include "compiler/elementwise/coefficients.hpp"
#include "compiler/elementwise/exponent.hpp"
#include "compiler/elementwise/math.hpp"

namespace arrayjit::compiler::math {

using ir::Value;

Value cbrt(Value x, const Target& target) {
  const auto [mantissa, exponent] = decompose(magnitude(x));
  const Multiple n = nearest_multiple(exponent, 1.0 / 3, format_of(x).bias(), target);
  const Value r = mul_add(n.count, -3, exponent, target);
  // As r is -1, 0 or 1, a parabola gives any number to its power.
  const auto to_the_r = [&](double base) {
    return mul_add(mul_add(r, (base + 1 / base) / 2 - 1, (base - 1 / base) / 2, target), r, 1, target);
  };
  const Value cube = mantissa * to_the_r(2);
  // With the reciprocal of the root's square at hand, a step of Newton's needs no division.
  const Value slope = polynomial(mantissa - 1, coefficients::cbrt, target) * to_the_r(0.6299605249474366);  // 2^(-2/3)
  const Value guess = cube * slope;
  const Value root = mul_add(mul_add(guess * guess, -guess, cube, target), slope * (1.0 / 3), guess, target);
  return select(magnitude(exponent) < float_infinity, flip_sign(root * power_of_two(n), x), x);
}

Value hypot(Value x, Value y, const Target& target) {
  const FloatFormat format = format_of(x);
  const Value a = magnitude(x);
  const Value b = magnitude(y);
  // The sides are measured in a power of two near the longer, which is normal and has a normal reciprocal.
  const double largest_unit = std::ldexp(1, format.bias() - 1);
  const Value unit = as_unsigned(clamp(ir::max(a, b), 1 / largest_unit, largest_unit)) & format.infinity();
  const Value reciprocal = as_float(2 * format.bias() * format.smallest_normal() - unit);
  const Value run = a * reciprocal;
  const Value rise = b * reciprocal;
  const Value length = call(AJ_OP_SQRT, mul_add(run, run, rise * rise, target)) * as_float(unit);
  return select(equal(a, float_infinity) | equal(b, float_infinity), float_infinity, length);
}

}  // namespace arrayjit::compiler::math
