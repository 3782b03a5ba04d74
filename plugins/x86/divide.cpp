#include <bit>

#include "value.hpp"

namespace arrayjit::x86 {
namespace {

__extension__ using Product = unsigned __int128;

/// The upper half of the product of an unsigned value and a constant.
Value upper_product(const Value& a, std::uint64_t factor) {
  Builder& builder = *a.builder;
  if (a.shape.lanes == 1) {
    if (a.is_wide()) return a.apply(Mnemonic::high_product, {a.operand, a.bits(factor).operand});
    const Value wide = convert(a, AJ_U64);
    return convert((wide * wide.bits(factor)) >> 32, AJ_U32);
  }
  constexpr std::uint64_t low = 0xffffffff;
  if (a.is_wide()) {
    const Value middle = (a >> 32) * a.bits(factor & low) + (((a & low) * a.bits(factor & low)) >> 32);
    const Value rest = (a & low) * a.bits(factor >> 32) + (middle & low);
    return (a >> 32) * a.bits(factor >> 32) + (middle >> 32) + (rest >> 32);
  }
  // The even lanes, and then the odd ones.
  const Shape paired{AJ_U64, std::max(a.shape.lanes / 2, 2)};
  const Value even{&builder, paired, a.operand.sized(paired.bytes())};
  const auto times = [&](const Value& x) { return x.apply(Mnemonic::vpmuludq, {x.operand, x.bits(factor).operand}); };
  const Value both = (times(even) >> 32) | (times(even >> 32) & ~low);
  return {&builder, a.shape, both.operand.sized(a.shape.bytes())};
}

/// Granlund and Montgomery's method, for an unsigned value.
Value quotient_by_constant(const Value& a, std::uint64_t divisor) {
  if (std::has_single_bit(divisor)) return a >> std::countr_zero(divisor);
  const int shift = static_cast<int>(std::bit_width(divisor)) - 1;
  const Product scale = Product{1} << (a.width() + shift);
  const Product factor = scale / divisor + 1;
  if (factor * divisor - scale <= Product{1} << shift) return upper_product(a, factor) >> shift;
  // The factor needs one more bit than a lane has. That bit is added by hand.
  const Product excess = (Product{2} << shift) - divisor;
  const Value estimate = upper_product(a, (excess << a.width()) / divisor + 1);
  return (((a - estimate) >> 1) + estimate) >> shift;
}

/// For vectors of 32 bits, whose quotients in f64 are too close to the truth to pass a whole number.
Value quotient_by_floats(const Value& a, const Value& b) {
  if (2 * a.shape.bytes() <= a.builder->vector_bytes()) {
    return convert(binary(AJ_OP_DIV, convert(a, AJ_F64), convert(b, AJ_F64)), a.shape.type);
  }
  const auto half = [&, bytes = a.shape.bytes() / 2](int which) {
    return quotient_by_floats(part_of(a, bytes, which), part_of(b, bytes, which));
  };
  return join(std::array{half(0), half(1)});
}

}  // namespace

Value divide(aj_op op, const Value& a, const Value& b) {
  const bool is_signed = a.shape.is_signed_integer();
  const auto given = [&](const Value& quotient) { return op == AJ_OP_DIV ? quotient : a - quotient * b; };
  if (b.known && (is_signed ? *b.known > 0 : *b.known != 0)) {
    const auto divisor = static_cast<std::uint64_t>(*b.known);
    if (!is_signed && op == AJ_OP_REM && std::has_single_bit(divisor)) return a & (divisor - 1);
    if (!is_signed) return given(quotient_by_constant(a, divisor));
    const Value sign = a >> (a.width() - 1);
    return given((quotient_by_constant(((a ^ sign) - sign).as_unsigned(), divisor).as_signed() ^ sign) - sign);
  }
  if (a.shape.lanes == 1) {
    const Mnemonic mnemonic = op == AJ_OP_DIV ? Mnemonic::quotient : Mnemonic::remainder;
    return a.apply(mnemonic, {a.operand, b.operand, immediate(is_signed ? 1 : 0)});
  }
  if (!a.is_wide()) return given(quotient_by_floats(a, b));
  return lane_by_lane(a.shape, [&](int lane) { return divide(op, extract(a, lane), extract(b, lane)); });
}

}  // namespace arrayjit::x86
