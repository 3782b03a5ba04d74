#include <cmath>
#include <cstdint>

#include "compiler/elementwise/elementwise.hpp"
#include "compiler/elementwise/floats.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {

using ir::Value;

namespace {

bool is_narrow_float(DType type) { return is_float(type) && size_of(type) < size_of(DType::f32); }

/// What to add to a `wide` exponent field that holds a `narrow` one.
std::uint64_t bias_gap(FloatFormat wide, FloatFormat narrow) {
  return static_cast<std::uint64_t>(wide.bias() - narrow.bias()) << wide.fraction_bits;
}

/// The exponent of the smallest subnormal.
int lowest_exponent(FloatFormat format) { return 1 - format.bias() - format.fraction_bits; }

Value widen_float(Value stored, FloatFormat narrow) {
  const FloatFormat wide = format_of(DType::f32);
  const Value bits = convert(stored, DType::u32);
  const Value at_top = bits << (wide.sign_position() - narrow.sign_position());
  if (narrow.exponent_bits == wide.exponent_bits) return as_float(at_top);

  const Value size = as_signed(bits & (narrow.sign_bit() - 1));
  const Value aligned = size << (wide.fraction_bits - narrow.fraction_bits);
  const Value finite = aligned + bias_gap(wide, narrow);
  const Value special = aligned | wide.infinity();
  const Value normal = as_float(select(size < narrow.overflow(), finite, special));
  const Value subnormal = convert(size, DType::f32) * std::ldexp(1, lowest_exponent(narrow));
  return flip_sign(select(size < narrow.smallest_normal(), subnormal, normal), at_top);
}

/// Rounds an f32 or f64 to nearest even.
Value narrow_float(Value x, DType to) {
  const FloatFormat wide = format_of(x);
  const FloatFormat narrow = format_of(to);
  const int dropped = wide.fraction_bits - narrow.fraction_bits;
  const Value size = magnitude(x);
  const Value bits = as_unsigned(size);

  // A carry out of the fraction raises the exponent, as far as infinity, or NaN where there is none.
  const Value last_kept = (bits >> dropped) & 1;
  const std::uint64_t under_half = (std::uint64_t{1} << (dropped - 1)) - 1;
  Value rounded = (bits + (under_half - bias_gap(wide, narrow)) + last_kept) >> dropped;
  if (narrow.exponent_bits < wide.exponent_bits) {
    // Beside this number, the last bit of a float is worth the smallest subnormal, so the addition does the rounding.
    const Value anchor = real_like(x, std::ldexp(1, lowest_exponent(narrow) + wide.fraction_bits));
    const Value subnormal = as_unsigned(size + anchor) - as_unsigned(anchor);
    const Value normal = min(rounded, narrow.overflow());
    rounded = select(size < std::ldexp(1, 1 - narrow.bias()), subnormal, normal);
  }
  rounded = select(is_nan(x), narrow.overflow() | (narrow.smallest_normal() >> 1), rounded);
  const Value sign = (as_unsigned(x) >> (wide.sign_position() - narrow.sign_position())) & narrow.sign_bit();
  return convert(rounded | sign, storage_type(to));
}

/// An f32 that rounds to the same bf16 as a 32- or 64-bit integer does. Bits that an f32 has no room for are gathered
/// into one, well below those of a bf16, which remembers that the number is no tie.
Value sticky_float(Value integer) {
  constexpr int f32_digits = 24;
  constexpr int kept_digits = 10;  // The 8 of a bf16, the one that rounds, and the sticky one.
  const int width = 8 * static_cast<int>(size_of(integer.type().element));
  const Value size = magnitude(convert(integer, DType::f32));
  Value low = integer.builder().integer(integer.type(), 0);
  for (int digits = f32_digits; digits < width; digits += f32_digits - kept_digits) {
    low = select(size >= std::ldexp(1, digits), (std::int64_t{1} << (digits - kept_digits)) - 1, low);
  }
  const Value sticky = integer | ((integer & low) + low);
  return convert(sticky & ~low, DType::f32);
}

Value saturate(Value x, DType to) {
  const int digits = 8 * static_cast<int>(size_of(to)) - (is_signed_integer(to) ? 1 : 0);
  const int precision = format_of(x).fraction_bits + 1;
  const double beyond = std::ldexp(1, digits);
  const double last_float_below = beyond - std::ldexp(1, digits - precision);
  const Value inside = clamp(select(is_nan(x), 0, x), is_signed_integer(to) ? -beyond : 0, last_float_below);
  // Processors convert floats only to their wider integers.
  const Value result = convert(convert(inside, compute_type(to)), to);
  return digits <= precision ? result : select(x >= beyond, ~std::uint64_t{0} >> (64 - digits), result);
}

}  // namespace

DType storage_type(DType type) {
  switch (type) {
    case DType::boolean:
    case DType::f8e4m3:
    case DType::f8e5m2: return DType::u8;
    case DType::f16:
    case DType::bf16: return DType::u16;
    default: return type;
  }
}

Value emit_cast(Value value, DType from, DType to) {
  if (from == to) return value;
  if (is_narrow_float(from)) return emit_cast(widen_float(value, format_of(from)), DType::f32, to);
  if (is_float(from) && is_integer(to)) return saturate(value, to);
  if (is_integer(from) && is_integer(to)) return convert(value, to);

  if (is_integer(from)) value = convert(value, compute_type(from));
  if (to == DType::boolean) return not_equal(value, 0);
  if (!is_narrow_float(to)) return convert(value, to);
  if (is_float(from)) return narrow_float(value, to);
  // The other narrow floats overflow before an f32 runs out of digits.
  const bool may_round_twice = to == DType::bf16 && size_of(from) >= size_of(DType::f32);
  return narrow_float(may_round_twice ? sticky_float(value) : convert(value, DType::f32), to);
}

}  // namespace arrayjit::compiler
