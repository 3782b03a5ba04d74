#include <bit>
#include <cmath>

#include "value.hpp"

namespace arrayjit::x86 {
namespace {

using enum Mnemonic;

/// Of those for i32, u32, i64 and u64.
Mnemonic by_integer(Shape shape, const std::array<Mnemonic, 4>& choices) {
  return choices[(shape.element_bytes() == 8 ? 2 : 0) + (shape.is_signed_integer() ? 0 : 1)];
}

Value by_lanes(const Value& a, Shape to) {
  return lane_by_lane(to, [&](int lane) { return convert(extract(a, lane), to.type); });
}

Value resize_scalar(const Value& a, Shape to) {
  Builder& builder = *a.builder;
  if (to.bytes() < 4) return make(builder, to, to.is_signed_integer() ? movsx : movzx, {a.operand.sized(to.bytes())});
  if (to.bytes() <= bytes_for(a.shape)) return {&builder, to, a.operand.sized(to.bytes())};
  return make(builder, to, a.shape.is_signed_integer() ? sign_extend : zero_extend, {a.operand});
}

/// One side has 32 bits.
Value resize_vector(const Value& a, Shape to) {
  Builder& builder = *a.builder;
  if (to.bytes() > a.shape.bytes()) {
    const bool is_signed = a.shape.is_signed_integer();
    const Mnemonic mnemonic = is_signed ? by_size(a.shape, {vpmovsxbd, vpmovsxwd, vpmovsxdq})
                                        : by_size(a.shape, {vpmovzxbd, vpmovzxwd, vpmovzxdq});
    Value wide = make(builder, to, mnemonic, {a.operand});
    wide.is_half = !is_signed;
    return wide;
  }
  if (to.bytes() == a.shape.bytes()) return a.as(to.type);
  if (builder.has_avx512) return make(builder, to, by_size(to, {vpmovdb, vpmovdw, vpmovqd}), {a.operand});
  const int step = a.shape.bytes() / to.bytes();
  std::vector<std::uint8_t> lowest;
  lowest.reserve(to.lanes);
  for (int lane = 0; lane < to.lanes; ++lane) lowest.push_back(lane * step);
  const Value cut{&builder, {to.type, to.lanes * step}, a.operand};
  return x86::shuffle(cut, cut, lowest);
}

Value scalar_to_float(const Value& a, Shape to) {
  if (a.shape.type == AJ_U32) return scalar_to_float(convert(a, AJ_I64), to);
  if (a.shape.type == AJ_U64) {
    // Halved, a number with its top bit set rounds the same way, provided that its last bit is not forgotten.
    const Condition is_large = condition_of(AJ_OP_LT, a.as_signed(), a.as_signed().bits(0));
    const Value small = scalar_to_float(choose(is_large, (a >> 1) | (a & 1), a).as_signed(), to);
    return choose(is_large, small + small, small);
  }
  // The other lanes come from a constant, so that the result waits for nothing else.
  const Operand rest = constant(*a.builder, to, 0).operand;
  return make(*a.builder, to, to.type == AJ_F64 ? vcvtsi2sd : vcvtsi2ss, {rest, a.operand});
}

/// Each half of a lane of 64 bits becomes the fraction of an f64, and only their sum rounds.
Value halves_to_f64(const Value& a) {
  const bool is_signed = a.shape.is_signed_integer();
  const Value bits = a.as_unsigned();
  const std::uint64_t upper_exponent = std::bit_cast<std::uint64_t>(0x1p84) | (is_signed ? 0x80000000 : 0);
  const Value upper = ((bits >> 32) ^ upper_exponent).as(AJ_F64);
  const Value lower = ((bits & 0xffffffff) ^ std::bit_cast<std::uint64_t>(0x1p52)).as(AJ_F64);
  return (upper - upper.real(0x1p84 + 0x1p52 + (is_signed ? 0x1p63 : 0))) + lower;
}

Value vector_to_float(const Value& a, Shape to) {
  if (a.builder->has_avx512 || a.shape.type == AJ_I32) {
    const Mnemonic mnemonic = to.type == AJ_F32 ? by_integer(a.shape, {vcvtdq2ps, vcvtudq2ps, vcvtqq2ps, vcvtuqq2ps})
                                                : by_integer(a.shape, {vcvtdq2pd, vcvtudq2pd, vcvtqq2pd, vcvtuqq2pd});
    return make(*a.builder, to, mnemonic, {a.operand});
  }
  const Value x = a.held();
  if (x.is_wide()) return to.type == AJ_F64 ? halves_to_f64(x) : by_lanes(x, to);
  if (to.type == AJ_F64) {
    const Value centred = convert((x ^ x.sign_bit()).as_signed(), AJ_F64);
    return centred + centred.real(0x1p31);
  }
  const Value upper = convert((x >> 16).as_signed(), AJ_F32);
  return multiply_add(upper, upper.real(0x1p16), convert((x & 0xffff).as_signed(), AJ_F32), Overwritten::addend);
}

/// A signed conversion gives the lowest integer for what is too large, and the excess then fills in the other bits.
Value to_unsigned_by_signed(const Value& a, Shape to) {
  const std::uint8_t type = sdk::mask_for(to).type;
  const Value plain = convert(a, type);
  const Value excess = convert(a - a.real(std::ldexp(1, plain.width() - 1)), type);
  return (plain | (excess & (plain >> (plain.width() - 1)))).as(to.type);
}

Value float_to_integer(const Value& a, Shape to) {
  Builder& builder = *a.builder;
  if (to.lanes == 1) {
    if (to.type == AJ_U64) return to_unsigned_by_signed(a, to);
    if (!to.is_signed_integer() || to.bytes() < 4) return convert(convert(a, AJ_I64), to.type);
    return make(builder, to, truncate, {a.operand, immediate(a.shape.bytes())});
  }
  if (builder.has_avx512 || to.type == AJ_I32) {
    const Mnemonic mnemonic = a.is_wide() ? by_integer(to, {vcvttpd2dq, vcvttpd2udq, vcvttpd2qq, vcvttpd2uqq})
                                          : by_integer(to, {vcvttps2dq, vcvttps2udq, vcvttps2qq, vcvttps2uqq});
    return make(builder, to, mnemonic, {a.operand});
  }
  return to.type == AJ_U32 ? to_unsigned_by_signed(a, to) : by_lanes(a, to);
}

}  // namespace

Value convert(const Value& a, std::uint8_t type) {
  const Shape to{type, a.shape.lanes};
  // An instruction that widens reads just enough to fill its register.
  const bool reads_exactly = to.lanes > 1 && to.bytes() >= piece_bytes && to.bytes() > a.shape.bytes();
  const Value x = reads_exactly && a.operand.repeated == 0 ? a : a.held();
  if (to == x.shape) return x;
  if (!x.shape.is_float()) {
    if (to.is_float()) return to.lanes == 1 ? scalar_to_float(x, to) : vector_to_float(x, to);
    if (x.known) return constant(*x.builder, to, *x.known);
    return to.lanes == 1 ? resize_scalar(x, to) : resize_vector(x, to);
  }
  if (!to.is_float()) return float_to_integer(x.held(), to);
  const Mnemonic mnemonic = by_float(x.shape, {vcvtps2pd, vcvtpd2ps, vcvtss2sd, vcvtsd2ss});
  return to.lanes == 1 ? make(*x.builder, to, mnemonic, {x.operand, x.operand})
                       : make(*x.builder, to, mnemonic, {x.operand});
}

}  // namespace arrayjit::x86
