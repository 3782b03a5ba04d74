#include <numbers>

#include "compiler/elementwise/coefficients.hpp"
#include "compiler/elementwise/exponent.hpp"
#include "compiler/elementwise/math.hpp"

namespace arrayjit::compiler::math {

using ir::Value;
using std::numbers::pi;

namespace {

/// `quarters * pi / 2 + rest`, of which only the low bits of `quarters` are kept.
struct Angle {
  Value quarters;
  Value rest;
};

/// Cody and Waite's reduction. Where the subtractions cancel they are exact.
Angle reduce_magnitude(Value x, const Target& target) {
  Value rest = magnitude(x);
  const Multiple n = nearest_multiple(rest, 2 / pi, 0, target);
  const Table& parts = target.fast_fma ? coefficients::half_pi : coefficients::short_half_pi;
  for (const double part : parts(x)) rest = mul_add(n.count, -part, rest, target);
  return {.quarters = n.biased, .rest = rest};
}

/// Leaves to the plugin the angles for which the parts of pi are too few or too long.
Value patch_huge(aj_op op, Value x, Value usual, const Target& target) {
  static constexpr Table fused_limit{{0x1p17}, {0x1p30}};
  static constexpr Table plain_limit{{0x1p13}, {0x1p20}};
  const double limit = (target.fast_fma ? fused_limit : plain_limit)(x).front();
  return patch_rare(magnitude(x) > limit, usual, [&] { return call_by_lane(op, x); });
}

/// `1 + x^2 P(x^2)`.
Value even_polynomial(Value x, const Table& tail, const Target& target) {
  const Value z = x * x;
  return mul_add(polynomial(z, tail, target), z, 1, target);
}

Value sine_of(const Angle& angle, const Target& target) {
  const Value sine = odd_polynomial(angle.rest, coefficients::sin, target);
  const Value cosine = even_polynomial(angle.rest, coefficients::cos, target);
  const Value in_half_turn = select(equal(angle.quarters & 1, 0), sine, cosine);
  return flip_sign(in_half_turn, angle.quarters << (format_of(sine).sign_position() - 1));
}

/// The arcsine of |x| up to 1/2. Beyond, where that grows steep, half of the arccosine.
Value reduced_arcsine(Value a, const Target& target) {
  const Value z = ir::min(a * a, mul_add(a, -0.5, 0.5, target));
  const Value s = select(a > 0.5, call(AJ_OP_SQRT, z), a);
  return mul_add(polynomial(z, coefficients::asin, target) * z, s, s, target);
}

}  // namespace

Value sin(Value x, const Target& target) {
  return patch_huge(AJ_OP_SIN, x, flip_sign(sine_of(reduce_magnitude(x, target), target), x), target);
}

Value cos(Value x, const Target& target) {
  const auto [quarters, rest] = reduce_magnitude(x, target);
  return patch_huge(AJ_OP_COS, x, sine_of({.quarters = quarters + 1, .rest = rest}, target), target);
}

Value tan(Value x, const Target& target) {
  const auto [quarters, r] = reduce_magnitude(x, target);
  const Value r_cot_r = even_polynomial(r, coefficients::cot, target);
  const Value is_even = equal(quarters & 1, 0);
  const Value top = select(is_even, r, -r_cot_r);
  return patch_huge(AJ_OP_TAN, x, flip_sign(top / select(is_even, r_cot_r, r), x), target);
}

Value atan2(Value y, Value x, const Target& target) {
  const Value run = magnitude(x);
  const Value rise = magnitude(y);
  const Value is_steep = rise > run;
  const Value shorter = select(is_steep, run, rise);
  const Value quotient = shorter / select(is_steep, rise, run);
  // Two zeros lie along the axis, and two infinities on the diagonal.
  const Value slope = select(equal(run, rise), select(equal(run, 0), run, 1), quotient);
  const Value in_octant = odd_polynomial(slope, coefficients::atan, target);
  const Value in_quadrant = select(is_steep, pi / 2 - in_octant, in_octant);
  const Value mirrored = pi - in_quadrant;
  return flip_sign(select(as_signed(x) < 0, mirrored, in_quadrant), y);
}

Value atan(Value x, const Target& target) {
  const Value a = magnitude(x);
  const Value in_octant = odd_polynomial(ir::min(1 / a, a), coefficients::atan, target);
  return flip_sign(select(a > 1, pi / 2 - in_octant, in_octant), x);
}

Value asin(Value x, const Target& target) {
  const Value a = magnitude(x);
  const Value angle = reduced_arcsine(a, target);
  return flip_sign(select(a > 0.5, mul_add(angle, -2, pi / 2, target), angle), x);
}

Value acos(Value x, const Target& target) {
  const Value a = magnitude(x);
  const Value angle = flip_sign(reduced_arcsine(a, target), x);
  return select(a > 0.5, mul_add(angle, 2, select(x < 0, real_like(x, pi), 0), target), pi / 2 - angle);
}

}  // namespace arrayjit::compiler::math
