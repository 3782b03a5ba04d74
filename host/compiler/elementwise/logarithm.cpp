#include <numbers>

#include "compiler/elementwise/coefficients.hpp"
#include "compiler/elementwise/exponent.hpp"
#include "compiler/elementwise/math.hpp"

namespace arrayjit::compiler::math {

using ir::Value;

namespace {

/// log(1 + f) is 2 atanh(s) for s = f / (2 + f). Its first term, 2 s, is written f - s f, because f is exact.
Value log_of_mantissa(Value mantissa, const Target& target) {
  const Value f = mantissa - 1;
  const Value s = f / (mantissa + 1);
  const Value z = s * s;
  const Value tail = polynomial(z, coefficients::log, target);
  return mul_add(s, mul_add(z, tail, -f, target), f, target);
}

}  // namespace

Value log(Value x, const Target& target) {
  const auto [mantissa, exponent] = decompose(x);
  return mul_add(exponent, std::numbers::ln2, log_of_mantissa(mantissa, target), target);
}

Value log2(Value x, const Target& target) {
  const auto [mantissa, exponent] = decompose(x);
  return mul_add(log_of_mantissa(mantissa, target), std::numbers::log2e, exponent, target);
}

Value log1p(Value x, const Target& target) {
  const Value sum = 1 + x;
  // What rounding added to the sum, times the logarithm's slope. It is NaN where the logarithm is infinite.
  const Value excess = ((sum - 1) - x) / sum;
  const Value correction = select(is_nan(excess), 0, excess);
  return select(equal(x, 0), x, log(sum, target) - correction);
}

}  // namespace arrayjit::compiler::math
