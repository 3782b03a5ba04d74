#include "compiler/elementwise/arithmetic.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "compiler/elementwise/floats.hpp"
#include "compiler/elementwise/math.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {

using ir::Value;

namespace {

/// A fourth power rounds three times, so it stays within the 4 ULP of other powers.
constexpr double largest_multiplied_power = 4;
/// Likewise for four divisions, or for a root, its reciprocal and two divisions.
constexpr double most_rounded_steps = 4;
/// Up to here, multiplying in pairs of floats takes at most half the instructions of the general power.
constexpr double largest_paired_power = 32;
/// With an exponent of more bits, every base but 0, 1 and -1 overflows 64 bits.
constexpr int usual_exponent_bits = 6;

int width_of(Value x) { return 8 * static_cast<int>(size_of(x.type().element)); }

std::optional<double> real_constant(Value x) {
  const auto bits = x.constant();
  if (!bits) return std::nullopt;
  if (x.type().element == DType::f64) return std::bit_cast<double>(*bits);
  return std::bit_cast<float>(static_cast<std::uint32_t>(*bits));
}

bool is_known_number(Value x) {
  const auto known = real_constant(x);
  return known && !std::isnan(*known);
}

Division divide_by_constant(Value a, std::int64_t divisor) {
  if (const auto bits = static_cast<std::uint64_t>(divisor); std::has_single_bit(bits)) {
    return {a >> std::countr_zero(bits), a & (divisor - 1)};
  }
  if (is_unsigned_integer(a.type().element)) return {a / divisor, a % divisor};
  // For a negative number, floor(a / d) = ~(~a / d).
  const Value flip = a >> (width_of(a) - 1);
  const Value quotient = as_signed(as_unsigned(a ^ flip) / divisor) ^ flip;
  return {quotient, a - quotient * divisor};
}

/// The upper half of a product of two u64.
Value high_product(Value a, Value b) {
  constexpr std::uint32_t low = 0xffffffff;
  const Value middle = (a >> 32) * (b & low) + (((a & low) * (b & low)) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (((a & low) * (b >> 32) + (middle & low)) >> 32);
}

/// Of unsigned lanes by a positive scalar. The one division leaves any loop that the divisor does not vary in.
Value quotient_by_reciprocal(Value a, Value divisor) {
  if (width_of(a) == 32) {
    // The half keeps each quotient further from a whole number than two roundings can move it.
    const Value whole = convert(as_signed(a ^ 0x80000000U), DType::f64) + (0x1p31 + 0.5);
    const Value quotient = call(AJ_OP_FLOOR, whole * (1.0 / convert(divisor, DType::f64)));
    return as_unsigned(convert(quotient - 0x1p31, DType::i32)) ^ 0x80000000U;
  }
  // Barrett's estimate, which is right or one too small.
  const Value estimate = high_product(a, ~std::uint64_t{0} / divisor);
  return select(a - estimate * divisor >= divisor, estimate + 1, estimate);
}

Division divide_by_scalar(Value a, Value b) {
  const Value by_zero = equal(b, 0);
  Value quotient;
  if (is_unsigned_integer(a.type().element)) {
    quotient = quotient_by_reciprocal(a, max(b, 1));
  } else {
    // As for a constant, after both have been negated if the divisor is negative.
    const Value sign = b >> (width_of(b) - 1);
    const Value positive = (a ^ sign) - sign;
    const Value flip = ((a ^ sign) & (positive | ~sign)) >> (width_of(a) - 1);
    quotient =
        as_signed(quotient_by_reciprocal(as_unsigned(positive ^ flip), max(as_unsigned((b ^ sign) - sign), 1))) ^ flip;
  }
  return {select(by_zero, 0, quotient), select(by_zero, 0, a - quotient * b)};
}

Division divide_integers(Value a, Value b, const Target& target) {
  if (const auto known = b.constant(); known && *known > 0) return divide_by_constant(a, *known);
  if (b.type().lanes < a.type().lanes && target.f64) return divide_by_scalar(a, b);
  b = broadcast(b, a.type().lanes);
  const Value by_zero = equal(b, 0);
  if (is_unsigned_integer(a.type().element)) {
    const Value divisor = max(b, 1);
    return {select(by_zero, 0, a / divisor), a % divisor};
  }
  // Dividing by 0 or -1 can trap. Either quotient is the product, and either remainder that of dividing by 1.
  const Value may_trap = by_zero | equal(b, -1);
  const Value divisor = select(may_trap, 1, b);
  const Value truncated = a / divisor;
  const Value rest = a - truncated * divisor;
  const Value is_inexact = not_equal(rest, 0);
  const Value rounded_up = is_inexact & ((rest ^ b) < 0);
  const Value floored = select(rounded_up, truncated - 1, truncated);
  return {select(may_trap, a * b, floored), select(rounded_up, rest + b, rest)};
}

/// C's `fmod`.
Value truncated_remainder(Value a, Value b, const Target& target) {
  if (!target.fast_fma || target.vector_bytes == 0) return call_by_lane(AJ_OP_REM, a, b);
  const Value top = magnitude(a);
  const Value bottom = magnitude(b);
  // While whole numbers are dense, the rounded quotient is right or one too large, and what it leaves is exact.
  const Value quotient = call(AJ_OP_TRUNC, top / bottom);
  const Value rest = fma(-quotient, bottom, top);
  const Value usual = flip_sign(select(rest < 0, rest + bottom, rest), a);
  const Value is_huge = quotient >= static_cast<double>(format_of(a).smallest_normal());
  return patch_rare(is_huge | is_nan(rest), usual, [&] { return call_by_lane(AJ_OP_REM, a, b); });
}

Division divide_floats(Value a, Value b, const Target& target) {
  const Value zero = real_like(a, 0);
  const Value ratio = a / b;
  const Value rest = truncated_remainder(a, b, target);
  const Value is_exact = equal(rest, 0);
  const Value rounded_up = flip_sign(rest, b) < 0;
  const Value truncated = (a - rest) / b;
  // This would be whole, had nothing been rounded.
  const Value estimate = select(rounded_up, truncated - 1, truncated);
  const Value below = call(AJ_OP_FLOOR, estimate);
  const Value nearest = select(estimate - below > 0.5, below + 1, below);
  const Value quotient = select(equal(estimate, 0), flip_sign(zero, ratio), nearest);
  const Value remainder = select(rounded_up, rest + b, rest);
  return {select(equal(b, 0), ratio, quotient), select(is_exact, flip_sign(zero, b), remainder)};
}

/// Squares and multiplies, for an unsigned exponent.
Value power_by_bits(Value base, Value exponent) {
  ir::Builder& builder = base.builder();
  const Value is_long = any(not_equal(exponent >> usual_exponent_bits, 0));
  const Value steps = select(is_long, builder.index(width_of(base)), usual_exponent_bits);
  const Value product = builder.variable(builder.integer(base.type(), 1));
  const Value square = builder.variable(base);
  builder.loop(builder.index(0), steps, 1, [&](Value bit) {
    const Value factor = builder.get(square);
    const Value is_set = not_equal((exponent >> convert(bit, exponent.type().element)) & 1, 0);
    builder.set(product, builder.get(product) * select(is_set, factor, 1));
    builder.set(square, factor * factor);
  });
  return builder.get(product);
}

}  // namespace

Value absolute(Value x) {
  if (is_float(x.type().element)) return magnitude(x);
  return is_signed_integer(x.type().element) ? max(x, -x) : x;
}

Value sign_of(Value x) {
  if (!is_float(x.type().element)) return min(is_signed_integer(x.type().element) ? max(x, -1) : x, 1);
  // The magnitude keeps NaN, and makes either zero positive.
  const Value size = magnitude(x);
  return select(size > 0, flip_sign(real_like(x, 1), x), size);
}

Value extreme(aj_op op, Value a, Value b) {
  // The instruction passes on a NaN in its second operand.
  if (!is_float(a.type().element) || is_known_number(b)) return call(op, b, a);
  if (is_known_number(a)) return call(op, a, b);
  // All bits set is a NaN, so a mask needs no blend. With the widest vectors come mask registers, and a blend is free.
  const Value unless_nan = call(op, b, a);
  if (a.type().lanes == 1 || a.type().lanes * width_of(a) == 512) {
    return select(equal(b, b), unless_nan, a.builder().bits(unless_nan.type(), ~std::uint64_t{0}));
  }
  const Value mask = as_unsigned(is_nan(b));
  return as_float(as_unsigned(unless_nan) | mask);
}

Division floor_division(Value a, Value b, const Target& target) {
  return is_float(a.type().element) ? divide_floats(a, broadcast(b, a.type().lanes), target)
                                    : divide_integers(a, b, target);
}

std::optional<std::uint64_t> whole_exponent(Value exponent) {
  if (is_float(exponent.type().element)) {
    const auto known = real_constant(exponent);
    if (known && *known >= 0 && *known <= largest_multiplied_power && *known == std::trunc(*known)) {
      return static_cast<std::uint64_t>(*known);
    }
  } else if (const auto known = exponent.constant(); known && *known >= 0) {
    return static_cast<std::uint64_t>(*known);
  }
  return std::nullopt;
}

std::optional<Value> power_by_roots(Value base, Value exponent) {
  const auto known = real_constant(exponent);
  if (!known || 2 * *known != std::trunc(2 * *known)) return std::nullopt;
  const double whole = std::trunc(std::abs(*known));
  const bool has_root = whole != std::abs(*known);
  if (whole + (has_root ? 2 : 0) > most_rounded_steps) return std::nullopt;
  Value power = real_like(base, 1);
  if (has_root) {
    // Unlike a root, such a power takes -0 and -inf as positive.
    base = select(equal(base, -std::numeric_limits<double>::infinity()), -base, base + 0);
    power = *known < 0 ? 1 / call(AJ_OP_SQRT, base) : call(AJ_OP_SQRT, base);
  }
  // Each step moves away from 1, so none overflows or underflows unless the result does.
  for (int step = 0; step < whole; ++step) power = *known < 0 ? power / base : power * base;
  return power;
}

std::optional<Value> power_by_pairs(Value base, Value exponent, const Target& target) {
  const auto known = real_constant(exponent);
  if (!known || !target.fast_fma || *known != std::trunc(*known) || std::abs(*known) > largest_paired_power) return {};
  return math::whole_power(base, static_cast<int>(*known), target);
}

Value integer_power(Value base, Value exponent) {
  if (is_unsigned_integer(base.type().element)) return power_by_bits(base, exponent);
  // Under a negative exponent only 1 and -1 escape truncation to 0, and for them only its parity matters.
  const Value is_inverse = exponent < 0;
  const Value power = power_by_bits(base, as_unsigned(select(is_inverse, exponent & 1, exponent)));
  return select(is_inverse & not_equal(absolute(base), 1), 0, power);
}

}  // namespace arrayjit::compiler
