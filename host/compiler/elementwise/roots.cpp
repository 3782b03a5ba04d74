#include <cmath>
#include <limits>

#include "compiler/elementwise/exponent.hpp"
#include "compiler/elementwise/math.hpp"

namespace arrayjit::compiler::math {

using ir::Value;

Value hypot(Value x, Value y, const Target& target) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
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
  return select(equal(a, infinity) | equal(b, infinity), infinity, length);
}

}  // namespace arrayjit::compiler::math
