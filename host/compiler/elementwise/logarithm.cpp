#include <cmath>
#include <numbers>

#include "compiler/elementwise/coefficients.hpp"
#include "compiler/elementwise/exponent.hpp"
#include "compiler/elementwise/math.hpp"

namespace arrayjit::compiler::math {

using ir::Value;

namespace {

/// log(1 + f) is 2 atanh(s) for s = f / (2 + f). Its first term, 2 s, is written f - s f, because f is exact.
Value log_near_one(Value f, const Target& target) {
  const Value s = f / (2 + f);
  const Value z = s * s;
  const Value tail = polynomial(z, coefficients::log, target);
  return mul_add(s, mul_add(z, tail, -f, target), f, target);
}

/// `asinh` or `acosh`, which is log(1 + excess) until squares near overflow. By then it is log(2 a).
Value area_of(Value a, Value excess, const Target& target) {
  const Value is_huge = a > 0x1p60;
  const auto [f, exponent] = decompose_one_plus(select(is_huge, a * 0.125, excess), target);
  const Value area =
      mul_add(select(is_huge, exponent + 4, exponent), std::numbers::ln2, log_near_one(f, target), target);
  return select(a < float_infinity, area, a);
}

}  // namespace

Value log_of_mantissa(Value mantissa, const Target& target) { return log_near_one(mantissa - 1, target); }

Value log_of_one_plus(Value x, const Target& target) {
  const auto [f, exponent] = decompose_one_plus(x, target);
  return mul_add(exponent, std::numbers::ln2, log_near_one(f, target), target);
}

Value log(Value x, const Target& target) {
  const auto [mantissa, exponent] = decompose(x);
  return mul_add(exponent, std::numbers::ln2, log_of_mantissa(mantissa, target), target);
}

Value log2(Value x, const Target& target) {
  const auto [mantissa, exponent] = decompose(x);
  return mul_add(log_of_mantissa(mantissa, target), std::numbers::log2e, exponent, target);
}

Value log10(Value x, const Target& target) {
  const auto [mantissa, exponent] = decompose(x);
  // With one rounding that matters, powers of ten come out whole. Both parts are positive, so an infinity stays one.
  const std::span<const double> parts = coefficients::log10_of_2(x);
  const Value rest = mul_add(log_of_mantissa(mantissa, target), std::numbers::log10e, exponent * parts[1], target);
  return mul_add(exponent, parts[0], rest, target);
}

Value log1p(Value x, const Target& target) {
  const Value sum = 1 + x;
  // What rounding added to the sum, times the logarithm's slope. It is NaN where the logarithm is infinite.
  const Value excess = ((sum - 1) - x) / sum;
  const Value correction = select(is_nan(excess), 0, excess);
  return select(equal(x, 0), x, log(sum, target) - correction);
}

Value asinh(Value x, const Target& target) {
  const Value a = magnitude(x);
  const Value square = a * a;
  return flip_sign(area_of(a, a + square / (1 + call(AJ_OP_SQRT, 1 + square)), target), x);
}

Value acosh(Value x, const Target& target) {
  const Value t = x - 1;
  return select(x < 1, std::nan(""), area_of(x, t + call(AJ_OP_SQRT, mul_add(t, t, t + t, target)), target));
}

Value atanh(Value x, const Target& target) {
  const Value a = magnitude(x);
  const Value inside = 0.5 * log_of_one_plus((a + a) / (1 - a), target);
  return flip_sign(select(a < 1, inside, select(equal(a, 1), real_like(x, float_infinity), std::nan(""))), x);
}

}  // namespace arrayjit::compiler::math
