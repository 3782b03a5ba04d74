// x^y = exp(y log(x)). The product can be in the hundreds, and its absolute error is the result's relative error, so it
// is worked out in pairs of floats.
#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/elementwise/coefficients.hpp"
#include "compiler/elementwise/exponent.hpp"
#include "compiler/elementwise/math.hpp"
#include "compiler/elementwise/pairs.hpp"

namespace arrayjit::compiler::math {

using ir::Value;

namespace {

/// (m - 1) / (m + 1), whose numerator is exact.
Pair atanh_argument(Value m, const Target& target) {
  const Value top = m - 1;
  const Pair bottom = exact_sum(real_like(m, 2), top);
  const Value inverse = 1 / bottom.high;
  const Value quotient = top * inverse;
  const Pair back = exact_product(quotient, bottom.high, target);
  return {quotient, mul_add(-quotient, bottom.low, (top - back.high) - back.low, target) * inverse};
}

/// `exponent * log(2) + 2 atanh(s)`.
Pair precise_log(Value exponent, const Pair& s, const Target& target) {
  const Pair square = pair_product(s, s, target);
  const Pair cube = pair_product(square, s, target);
  const std::span<const double> two_thirds = coefficients::two_thirds(exponent);
  const Value tail = square.high * polynomial(square.high, coefficients::precise_log, target);
  Pair factor = exact_sum(real_like(tail, two_thirds[0]), tail);
  factor.low = factor.low + two_thirds[1];
  const Pair of_mantissa = pair_sum({s.high * 2, s.low * 2}, pair_product(cube, factor, target));
  const std::span<const double> ln2 = coefficients::ln2(exponent);
  return pair_sum({exponent * ln2[0], exponent * ln2[1]}, of_mantissa);
}

/// Close enough, before its last rounding, that a power which is a float comes out exactly.
Value precise_exp(const Pair& x, const Target& target) {
  const Multiple n = nearest_multiple(x.high, std::numbers::log2e, scale_limit(x.high), target);
  const std::span<const double> ln2 = coefficients::ln2(x.high);
  const Value coarse = mul_add(n.count, -ln2[0], x.high, target);
  const Pair r = exact_sum(coarse, mul_add(n.count, -ln2[1], x.low, target));
  const Pair head = exact_sum(real_like(r.high, 1), r.high);
  const Value tail = polynomial(r.high, coefficients::precise_exp, target) * r.high;
  return scale(head.high + mul_add(tail, r.high, mul_add(r.low, head.high, head.low, target), target), n);
}

/// As `decompose`, but made once, outside the loops that `a` does not vary in. The whole logarithm follows it there.
Decomposed decompose_once(Value a) {
  // Operations have the names from zero up.
  return {.mantissa = a.builder().expand(-1, {a}, [&] { return decompose(a).mantissa; }),
          .exponent = a.builder().expand(-2, {a}, [&] { return decompose(a).exponent; })};
}

/// NaN for 0 times infinity in the exponent, where C defines the power as 1.
Value pow_of_magnitude(Value a, Value y, bool is_shared, const Target& target) {
  const auto [mantissa, exponent] = is_shared ? decompose_once(a) : decompose(a);
  const Pair s = atanh_argument(mantissa, target);
  const Pair logarithm = precise_log(exponent, s, target);
  const auto [high, low] = exact_product(y, logarithm.high, target);
  const double limit = scale_limit(a) * std::numbers::ln2;
  // Far out of range the low part is large or NaN, and no longer needed.
  const Value rest = select(magnitude(high) < limit, mul_add(y, logarithm.low, low, target), 0);
  return precise_exp({clamp(high, -limit, limit), rest}, target);
}

Pair pair_power(const Pair& base, int exponent, const Target& target) {
  if (exponent == 1) return base;
  const Pair root = pair_power(base, exponent / 2, target);
  const Pair square = pair_product(root, root, target);
  return exponent % 2 == 0 ? square : pair_product(square, base, target);
}

Value is_whole(Value x) { return equal(call(AJ_OP_TRUNC, x), x); }

}  // namespace

Value whole_power(Value x, int exponent, const Target& target) {
  // The reciprocal comes first, or a product could overflow where the result does not.
  const Value inverse = 1 / x;
  const Pair base = exponent > 0 ? Pair{x, real_like(x, 0)} : Pair{inverse, fma(-inverse, x, 1) * inverse};
  const auto [high, low] = pair_power(base, std::abs(exponent), target);
  // Beside an infinity the low part is not finite, and adding it to a zero could change the sign.
  return select(magnitude(low) < magnitude(high), high + low, high);
}

Value pow(Value x, Value y, const Target& target) {
  const Value a = magnitude(x);
  const bool is_shared = x.depth() < y.depth() || x.operand_of(AJ_OP_BROADCAST);
  const Value usual = pow_of_magnitude(a, y, is_shared, target);
  const Value is_negative = as_signed(x) < 0;
  return patch_rare(is_negative | is_nan(usual), usual, [&] {
    using Limits = std::numeric_limits<double>;
    const Value is_one = equal(y, 0) | equal(x, 1) | (equal(a, 1) & equal(y, y));
    const Value size = select(is_one, 1, usual);
    const Value is_odd = is_whole(y) & ~is_whole(y * 0.5);
    const Value is_complex = (x < 0) & (a < Limits::infinity()) & ~is_whole(y);
    return select(is_complex, Limits::quiet_NaN(), select(is_odd, flip_sign(size, x), size));
  });
}

}  // namespace arrayjit::compiler::math
