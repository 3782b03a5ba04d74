#include "value.hpp"

namespace arrayjit::x86 {
namespace {

using enum Mnemonic;

constexpr int mask_bytes = 4;

template <typename T>
T by_comparison(aj_op op, T equal, T unequal, T less, T at_most) {
  return op == AJ_OP_EQ ? equal : op == AJ_OP_NE ? unequal : op == AJ_OP_LT ? less : at_most;
}

Value make_mask(const Value& like, Mnemonic mnemonic, std::initializer_list<Operand> sources, Operand within = {}) {
  Builder& builder = *like.builder;
  const Operand made = builder.has_avx512 ? builder.make(mnemonic, Bank::mask, mask_bytes, sources, within)
                                          : builder.make(mnemonic, Bank::vector, like.shape.bytes(), sources);
  return {&builder, sdk::mask_for(like.shape), made};
}

Operand mask_constant(Builder& builder, std::uint32_t bits) {
  return builder.constant(Bank::mask, {reinterpret_cast<const char*>(&bits), mask_bytes});
}

/// The mask with every lane set, and nothing past them.
Operand every_lane(const Value& mask) {
  if (mask.builder->has_avx512) return mask_constant(*mask.builder, (1U << mask.shape.lanes) - 1);
  return table(*mask.builder, mask.shape, std::vector(mask.shape.lanes, -1)).operand;
}

/// AVX2 can tell only whether signed integers are equal, or the first is greater.
Value compare_without_avx512(aj_op op, const Value& a, const Value& b) {
  if (op == AJ_OP_NE) return compare_without_avx512(AJ_OP_EQ, a, b) ^ -1;
  if (op == AJ_OP_LE) return compare_without_avx512(AJ_OP_LT, b, a) ^ -1;
  if (op == AJ_OP_EQ) return make_mask(a, a.is_wide() ? vpcmpeqq : vpcmpeqd, {a.operand, b.operand});
  const auto in_order = [](const Value& x) { return (x.shape.is_signed_integer() ? x : x ^ x.sign_bit()).operand; };
  return make_mask(a, a.is_wide() ? vpcmpgtq : vpcmpgtd, {in_order(b), in_order(a)});
}

}  // namespace

Condition condition_of(aj_op op, const Value& left, const Value& right) {
  using enum Flag;
  // Floats go backwards, since a NaN sets the flags as "below" does.
  if (left.shape.is_float()) {
    return {left.is_wide() ? vucomisd : vucomiss, right.operand, left.operand, op == AJ_OP_LT ? a : ae};
  }
  const bool is_signed = left.shape.is_signed_integer();
  if (left.known) {
    return {cmp, right.operand, left.operand, by_comparison(op, e, ne, is_signed ? g : a, is_signed ? ge : ae)};
  }
  return {cmp, left.operand, right.operand, by_comparison(op, e, ne, is_signed ? l : b, is_signed ? le : be)};
}

Condition is_true(const Value& flag) { return {Mnemonic::test, flag.operand, flag.operand, Flag::ne}; }

Condition is_any(const Value& mask) {
  if (mask.builder->has_avx512) return {ktestw, mask.operand, every_lane(mask), Flag::ne};
  return {vtestps, mask.operand, mask.shape.bytes() < piece_bytes ? every_lane(mask) : mask.operand, Flag::ne};
}

Value flag_of(Builder& builder, const Condition& condition) {
  const Operand flag = builder.fresh(Bank::general, 4);
  builder.emit_if(condition, set_if, {flag});
  return {&builder, {AJ_BOOL}, flag};
}

Value compare(aj_op op, const Value& a, const Value& b, Operand within) {
  if (a.shape.is_float()) {
    const Operand quietly = immediate(by_comparison(op, 0, 4, 17, 18));
    return make_mask(a, by_float(a.shape, {vcmpps, vcmppd, vcmpss, vcmpsd}), {a.operand, b.operand, quietly}, within);
  }
  if (!a.builder->has_avx512) return compare_without_avx512(op, a, b);
  const Mnemonic mnemonic =
      a.shape.is_signed_integer() ? (a.is_wide() ? vpcmpq : vpcmpd) : (a.is_wide() ? vpcmpuq : vpcmpud);
  return make_mask(a, mnemonic, {a.operand, b.operand, immediate(by_comparison(op, 0, 4, 1, 2))}, within);
}

Value spread(const Value& flag) {
  const Value ones = unary(AJ_OP_NEG, convert(flag, AJ_I32));
  return flag.builder->has_avx512 ? make_mask(ones, move, {ones.operand}) : broadcast(ones, 8);
}

Value combine(aj_op op, const Value& a, const Value& b) {
  if (!a.builder->has_avx512) return binary(op, a, b);
  if (op == AJ_OP_XOR && b.known == -1) return make_mask(a, knotw, {a.operand});
  return make_mask(a, op == AJ_OP_AND ? kandw : op == AJ_OP_OR ? korw : kxorw, {a.operand, b.operand});
}

Value to_mask(const Value& lanes) {
  Builder& builder = *lanes.builder;
  if (!builder.has_avx512) return lanes;
  if (lanes.known) return {&builder, lanes.shape, mask_constant(builder, *lanes.known == 0 ? 0 : ~0U), lanes.known};
  return make_mask(lanes, lanes.is_wide() ? vpmovq2m : vpmovd2m, {lanes.operand});
}

Value to_lanes(const Value& mask) {
  return mask.builder->has_avx512 ? mask.apply(mask.is_wide() ? vpmovm2q : vpmovm2d, {mask.operand}) : mask;
}

Value trimmed(const Value& mask) { return combine(AJ_OP_AND, mask, {mask.builder, mask.shape, every_lane(mask)}); }

Value blend(const Value& mask, const Value& yes, const Value& no) {
  const Operand second = (yes.shape.bytes() < piece_bytes ? yes.held() : yes).operand;
  if (yes.builder->has_avx512)
    return yes.apply(yes.is_wide() ? vblendmpd : vblendmps, {no.operand, second}, mask.operand);
  const Operand lanes = mask.operand.sized(second.bytes);
  if (no.known == 0) return yes.apply(vpand, {lanes, second});
  return yes.apply(yes.is_wide() ? vblendvpd : vblendvps, {no.operand, second, lanes});
}

Value choose(const Condition& condition, const Value& yes, const Value& no) {
  Builder& builder = *yes.builder;
  if (yes.shape.is_float()) return blend(spread(flag_of(builder, condition)), yes, no);
  if (yes.known && !no.known) return choose(!condition, no, yes);
  const Operand source = builder.in_register(Bank::general, yes.held().operand);
  const Value result = no.apply(move, {no.held().operand});
  builder.emit_if(condition, move_if, {result.operand, source});
  return result;
}

}  // namespace arrayjit::x86
