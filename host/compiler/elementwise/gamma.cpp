#include <numbers>

#include "compiler/elementwise/coefficients.hpp"
#include "compiler/elementwise/exponent.hpp"
#include "compiler/elementwise/math.hpp"

namespace arrayjit::compiler::math {

using ir::Value;

namespace {

/// lgamma(a) for `a` from 1 to 3, and lgamma(a + 1) below. Its zeros are factors, so it is as precise near them.
Value lgamma_of_small(Value a, const Target& target) {
  const Value past_one = select(a < 1, a, a - 1);
  const Value past_two = select(a < 1, a - 1, a - 2);
  return past_one * past_two * polynomial(past_two, coefficients::lgamma, target);
}

/// Stirling's series, for `a` from 3 on, whose logarithm is given in parts.
Value lgamma_of_large(Value a, Value exponent, Value of_mantissa, const Target& target) {
  constexpr double constant_term = 0.41893853320467274;  // (log(2 pi) - 1) / 2
  const std::span<const double> ln2 = coefficients::ln2(a);
  const Value log_less_one = mul_add(exponent, ln2[0], -1, target) + mul_add(exponent, ln2[1], of_mantissa, target);
  const Value w = 1 / a;
  const Value tail = mul_add(polynomial(w * w, coefficients::stirling, target), w, constant_term, target);
  return mul_add(a - 0.5, log_less_one, tail, target);
}

}  // namespace

Value lgamma(Value x, const Target& target) {
  const Value a = magnitude(x);
  const auto [mantissa, exponent] = decompose(a);
  const Value of_mantissa = log_of_mantissa(mantissa, target);
  const Value from_one = select(a < 3, lgamma_of_small(a, target), lgamma_of_large(a, exponent, of_mantissa, target));
  const Value usual = from_one + select(a < 1, mul_add(exponent, -std::numbers::ln2, -of_mantissa, target), 0);
  return patch_rare((x < 0) | equal(x, float_infinity), usual, [&] {
    // gamma(-a) = -pi / (sin(pi a) gamma(a + 1)).
    const Value distance = magnitude(a - call(AJ_OP_ROUND, a));
    const Value wave = odd_polynomial(distance, coefficients::sin_pi, target) * ir::max(a, 1);
    return select(distance > 0, -log(wave, target) - from_one, float_infinity);
  });
}

}  // namespace arrayjit::compiler::math
