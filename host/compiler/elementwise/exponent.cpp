#include "compiler/elementwise/exponent.hpp"

#include <limits>
#include <numbers>

namespace arrayjit::compiler {

using ir::Value;

namespace {

/// The sign and exponent fields of `bits`, read as one signed number.
Value signed_exponent(Value bits, FloatFormat format) {
  if (bits.type().element == DType::u32) return convert(as_signed(bits) >> format.fraction_bits, DType::f32);
  // Before AVX-512, x86 can neither shift nor convert vectors of signed 64-bit integers.
  const Value origin = bits.builder().real({DType::f64}, format.rounder() + (1 << format.exponent_bits));
  return as_float((bits >> format.fraction_bits) ^ as_unsigned(origin)) - origin;
}

Decomposed decompose_normal(Value x) {
  const FloatFormat format = format_of(x);
  const Value lowest_mantissa = as_unsigned(real_like(x, std::numbers::sqrt2 / 2));
  const Value distance = as_unsigned(x) - lowest_mantissa;
  return {.mantissa = as_float((distance & (format.smallest_normal() - 1)) + lowest_mantissa),
          .exponent = signed_exponent(distance, format)};
}

}  // namespace

Multiple nearest_multiple(Value x, double factor, int bias, const Target& target) {
  const double rounder = format_of(x).rounder() + bias;
  const Value sum = factor == 1 ? x + rounder : mul_add(x, factor, rounder, target);
  return {.count = sum - rounder, .biased = as_unsigned(sum)};
}

Value power_of_two(const Multiple& n) { return as_float(n.biased << format_of(n.count).fraction_bits); }

int scale_limit(Value x) { return 2 * format_of(x).bias(); }

Value scale(Value x, const Multiple& n) {
  const int shift = format_of(x).fraction_bits;
  const Value half = n.biased >> 1;
  const Value partial = x * as_float(half << shift);
  return partial * as_float((n.biased - half) << shift);
}

Decomposed decompose(Value x) {
  const FloatFormat format = format_of(x);
  // The sum moves the positive normal numbers to the very bottom of the signed range, so one comparison finds the rest.
  const std::uint64_t shift = format.sign_bit() - format.smallest_normal();
  const Value abnormal = as_signed(as_unsigned(x) + shift) > format.infinity() - 1 + shift;
  const Decomposed normal = decompose_normal(x);
  const std::vector<Value> parts = patch_rare(abnormal, {normal.mantissa, normal.exponent}, [&] {
    const Decomposed scaled = decompose_normal(x * static_cast<double>(format.smallest_normal()));
    const Value if_positive = select(x < float_infinity, scaled.exponent - format.fraction_bits, x);
    const Value otherwise =
        select(equal(x, 0), real_like(x, -float_infinity), std::numeric_limits<double>::quiet_NaN());
    return std::vector{scaled.mantissa, select(x > 0, if_positive, otherwise)};
  });
  return {.mantissa = parts[0], .exponent = parts[1]};
}

Decomposed decompose_one_plus(Value x, const Target& target) {
  const Value sum = 1 + x;
  const auto [mantissa, exponent] = decompose_normal(sum);
  const Value factor = as_float(as_unsigned(mantissa) - as_unsigned(sum) + as_unsigned(real_like(x, 1)));
  return {.mantissa = mul_add(x, factor, factor - 1, target), .exponent = exponent};
}

}  // namespace arrayjit::compiler
