#include <numbers>

#include "compiler/elementwise/coefficients.hpp"
#include "compiler/elementwise/exponent.hpp"
#include "compiler/elementwise/math.hpp"
#include "compiler/elementwise/pairs.hpp"

namespace arrayjit::compiler::math {

using ir::Value;
using std::numbers::ln2;
using std::numbers::log2e;

namespace {

/// Beyond this, exp(-x) is lost beside 1 even in f64. It is small enough for exp(x) to be finite in f32.
constexpr double negligible_exp = 40;

/// `x - n * log(2)`, with one rounding that matters.
Value subtract_ln2s(Value x, const Multiple& n, const Target& target) {
  for (const double part : coefficients::ln2(x)) x = mul_add(n.count, -part, x, target);
  return x;
}

/// `exp(x) / 2^halvings`. With any of those, x is not negative.
Value exp_by(const Table& tail, Value x, const Target& target, int halvings = 0) {
  const int limit = scale_limit(x);
  x = clamp(x, -limit * ln2, limit * ln2);
  const Multiple n = nearest_multiple(x, log2e, limit - halvings, target);
  const Value r = subtract_ln2s(x, n, target);
  return scale(mul_add(mul_add(polynomial(r, tail, target), r, 1, target), r, 1, target), n);
}

/// The h for which exp(2 r) = 1 + r / h. It is (r coth(r) - r) / 2, so it has only one odd term, and needs half as
/// many coefficients as the exponential does.
Value expm1_divisor(Value r, const Target& target) {
  return mul_add(mul_add(polynomial(r * r, coefficients::coth, target), r, -0.5, target), r, 0.5, target);
}

/// It is finite for as long as `sinh` and `cosh` are.
Value half_exp(Value a, const Target& target) { return exp_by(coefficients::precise_exp, a, target, 1); }

/// What `logaddexp` adds to the greater of two numbers, if the other is `distance` away.
Value log_share_of_lesser(Value distance, const Target& target) {
  return log_of_one_plus(exp_by(coefficients::precise_exp, -magnitude(distance), target), target);
}

}  // namespace

Value exp(Value x, const Target& target) { return exp_by(coefficients::exp, x, target); }

Value exp2(Value x, const Target& target) {
  const int limit = scale_limit(x);
  x = clamp(x, -limit, limit);
  const Multiple n = nearest_multiple(x, 1, limit, target);
  const Value r = x - n.count;
  return scale(mul_add(polynomial(r, coefficients::exp2, target), r, 1, target), n);
}

Value expm1(Value x, const Target& target) {
  const int bias = format_of(x).bias();
  const Value bounded = clamp(x, -negligible_exp, (bias + 1.25) * ln2);
  // The fraction's two sides are halved, since 2^n overflows a little before the result does.
  const Multiple n = nearest_multiple(bounded, log2e, bias - 1, target);
  const Value half_scale = power_of_two(n);
  const Value r = subtract_ln2s(bounded, n, target) * 0.5;
  const Value h = expm1_divisor(r, target);
  const Value half_h = h * 0.5;
  const Value result = mul_add(half_scale, r, mul_add(half_scale, h, -half_h, target), target) / half_h;
  // Halving would lose bits of a subnormal, and the sum the sign of a zero.
  return select(magnitude(x) < 0x1p-60, x, result);
}

Value tanh(Value x, const Target& target) {
  const Value a = ir::min(negligible_exp / 2, magnitude(x));
  const Multiple n = nearest_multiple(a, 2 * log2e, format_of(x).bias(), target);
  // One part of log(2) will do: tanh flattens faster than the error in r grows.
  const Value r = mul_add(n.count, -ln2 / 2, a, target);
  const Value h = expm1_divisor(r, target);
  const Value s = power_of_two(n);
  // With expm1(2 a) = top / h, tanh(a) = expm1(2 a) / (expm1(2 a) + 2) takes one division.
  const Value top = mul_add(s, r, mul_add(s, h, -h, target), target);
  return flip_sign(top / mul_add(h, 2, top, target), x);
}

Value sinh(Value x, const Target& target) {
  const Value a = magnitude(x);
  const Value h = half_exp(a, target);
  return flip_sign(select(a < 1, odd_polynomial(a, coefficients::sinh, target), h - 0.25 / h), x);
}

Value cosh(Value x, const Target& target) {
  const Value h = half_exp(magnitude(x), target);
  return h + 0.25 / h;
}

Value erf(Value x, const Target& target) {
  static constexpr Table rounds_to_one{{4}, {6}};
  const Value a = ir::min(rounds_to_one(x).front(), magnitude(x));
  const Value near = mul_add(polynomial(a * a, coefficients::erf, target), a, a, target);
  const Value far = 1 - exp(polynomial(a - 1, coefficients::erfc, target), target);
  return flip_sign(select(a < 1, near, far), x);
}

Value erfc(Value x, const Target& target) {
  static constexpr Table vanishes{{11}, {28}};
  const Value a = ir::min(vanishes(x).front(), magnitude(x));
  const Pair square = exact_product(a, a, target);
  const Multiple n = nearest_multiple(square.high, -log2e, scale_limit(x), target);
  const Value r = subtract_ln2s(-square.high, n, target) - square.low;
  // The result is 2^n (1 + e) (1 + p) / (1 + 2 a), where the 1 of the product is added last.
  const Value e = mul_add(polynomial(r, coefficients::precise_exp, target), r * r, r, target);
  const Value t = a / (a + 3);
  const Value p = t * polynomial(t - 0.5, coefficients::scaled_erfc, target);
  const Value tail = scale((1 + (e + mul_add(e, p, p, target))) / mul_add(a, 2, 1, target), n);
  return select(x < 0, 2 - tail, tail);
}

Value sigmoid(Value x, const Target& target) {
  // The exponential that cannot overflow, so that the smallest results are subnormal rather than zero.
  const Value down = -magnitude(x);
  const Value e = target.inlines_math() ? exp_by(coefficients::precise_exp, down, target) : call(AJ_OP_EXP, down);
  const Value top = select(x < 0, e, 1);
  return top / (1 + e);
}

Value softplus(Value x, const Target& target) { return ir::max(x, 0) + log_share_of_lesser(x, target); }

Value logaddexp(Value x, Value y, const Target& target) {
  // Equal infinities are no distance apart.
  return ir::max(x, y) + log_share_of_lesser(select(equal(x, y), 0, x - y), target);
}

}  // namespace arrayjit::compiler::math
