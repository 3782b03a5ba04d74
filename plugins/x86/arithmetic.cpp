#include <algorithm>
#include <bit>
#include <stdexcept>

#include "value.hpp"

namespace arrayjit::x86 {
namespace {

using enum Mnemonic;

[[noreturn]] void refuse_operation(aj_op op, Shape shape) {
  throw std::runtime_error("there is no " + sdk::op_name(op) + " of " + sdk::traits_of(shape.type).name);
}

Mnemonic float_mnemonic(aj_op op, Shape shape) {
  switch (op) {
    case AJ_OP_ADD: return by_float(shape, {vaddps, vaddpd, vaddss, vaddsd});
    case AJ_OP_SUB: return by_float(shape, {vsubps, vsubpd, vsubss, vsubsd});
    case AJ_OP_MUL: return by_float(shape, {vmulps, vmulpd, vmulss, vmulsd});
    case AJ_OP_DIV: return by_float(shape, {vdivps, vdivpd, vdivss, vdivsd});
    case AJ_OP_MIN: return by_float(shape, {vminps, vminpd, vminss, vminsd});
    case AJ_OP_MAX: return by_float(shape, {vmaxps, vmaxpd, vmaxss, vmaxsd});
    case AJ_OP_FMA: return by_float(shape, {vfmadd231ps, vfmadd231pd, vfmadd231ss, vfmadd231sd});
    default: refuse_operation(op, shape);
  }
}

Value scalar_sum(const Value& a, const Value& b) {
  if (a.operand.kind != Operand::in_register || b.operand.kind == Operand::in_memory) return a.update(add, {b.operand});
  Operand address = memory_at(a.operand.base, b.operand.number, 8);
  address.index = b.operand.base;
  return a.apply(lea, {address});
}

Value scalar_binary(aj_op op, const Value& a, const Value& b) {
  const bool is_signed = a.shape.is_signed_integer();
  const bool is_immediate = b.operand.kind == Operand::immediate;
  switch (op) {
    case AJ_OP_ADD: return scalar_sum(a, b);
    case AJ_OP_SUB: return a.update(sub, {b.operand});
    case AJ_OP_MUL: return is_immediate ? a.apply(multiply_by, {a.operand, b.operand}) : a.update(imul, {b.operand});
    case AJ_OP_MIN: return choose(condition_of(AJ_OP_LT, a.held(), b.held()), a, b);
    case AJ_OP_MAX: return choose(condition_of(AJ_OP_LT, a.held(), b.held()), b, a);
    case AJ_OP_AND: return a.update(and_, {b.operand});
    case AJ_OP_OR: return a.update(or_, {b.operand});
    case AJ_OP_XOR: return a.update(xor_, {b.operand});
    case AJ_OP_SHL: return is_immediate ? a.update(shl, {b.operand}) : a.apply(shlx, {a.operand, b.operand});
    case AJ_OP_SHR:
      return is_immediate ? a.update(is_signed ? sar : shr, {b.operand})
                          : a.apply(is_signed ? sarx : shrx, {a.operand, b.operand});
    default: refuse_operation(op, a.shape);
  }
}

/// Of vectors of 64 bits. Products of halves are several times as quick as AVX-512's whole one.
Value wide_product(const Value& a, const Value& b) {
  if (a.builder->has_avx512 && !a.is_half && !b.is_half) return a.apply(vpmullq, {a.operand, b.operand});
  const Value x = a.held().as_unsigned();
  const Value y = b.held().as_unsigned();
  const auto halves = [&](const Value& p, const Value& q) { return x.apply(vpmuludq, {p.operand, q.operand}); };
  const Value low = halves(x, y);
  if (x.is_half && y.is_half) return low.as(a.shape.type);
  const Value cross = x.is_half   ? halves(x, y >> 32)
                      : y.is_half ? halves(x >> 32, y)
                                  : halves(x, y >> 32) + halves(x >> 32, y);
  return (low + (cross << 32)).as(a.shape.type);
}

Value vector_binary(aj_op op, const Value& a, const Value& b) {
  const bool is_signed = a.shape.is_signed_integer();
  const bool is_missing = a.is_wide() && !a.builder->has_avx512;
  const auto apply = [&](Mnemonic narrow, Mnemonic wide) {
    return a.apply(a.is_wide() ? wide : narrow, {a.operand, b.operand});
  };
  const auto logic = [&](Mnemonic avx2, Mnemonic narrow, Mnemonic wide) {
    return a.builder->has_avx512 ? apply(narrow, wide) : apply(avx2, avx2);
  };
  const auto shift = [&](Mnemonic narrow, Mnemonic wide, Mnemonic each_narrow, Mnemonic each_wide) {
    if (!b.known) return apply(each_narrow, each_wide);
    return a.apply(a.is_wide() ? wide : narrow, {a.operand, immediate(static_cast<int>(*b.known))});
  };
  switch (op) {
    case AJ_OP_ADD: return apply(vpaddd, vpaddq);
    case AJ_OP_SUB: return apply(vpsubd, vpsubq);
    case AJ_OP_MUL: return a.is_wide() ? wide_product(a, b) : apply(vpmulld, vpmullq);
    case AJ_OP_MIN:
      if (is_missing) return blend(compare(AJ_OP_LT, a, b), a, b);
      return is_signed ? apply(vpminsd, vpminsq) : apply(vpminud, vpminuq);
    case AJ_OP_MAX:
      if (is_missing) return blend(compare(AJ_OP_LT, a, b), b, a);
      return is_signed ? apply(vpmaxsd, vpmaxsq) : apply(vpmaxud, vpmaxuq);
    case AJ_OP_AND: return logic(vpand, vandps, vandpd);
    case AJ_OP_OR: return logic(vpor, vorps, vorpd);
    case AJ_OP_XOR: return logic(vpxor, vxorps, vxorpd);
    case AJ_OP_SHL: return shift(vpslld, vpsllq, vpsllvd, vpsllvq);
    case AJ_OP_SHR:
      if (is_signed && is_missing) {
        const Value sign = compare(AJ_OP_LT, a, a.bits(0));
        return binary(op, (a ^ sign).as_unsigned(), b.as_unsigned()).as_signed() ^ sign;
      }
      return is_signed ? shift(vpsrad, vpsraq, vpsravd, vpsravq) : shift(vpsrld, vpsrlq, vpsrlvd, vpsrlvq);
    default: refuse_operation(op, a.shape);
  }
}

/// A vector looks up each half of each byte in a table, and then adds the bytes of each lane.
Value count_bits(const Value& a) {
  if (a.shape.lanes == 1) return a.apply(popcnt, {a.operand});
  std::string counts(std::max(a.shape.bytes(), piece_bytes), 0);
  for (std::size_t at = 0; at < counts.size(); ++at) counts[at] = static_cast<char>(std::popcount(at % 16));
  const Operand table = a.builder->constant(Bank::vector, counts);
  const Value x = a.as_unsigned();
  const auto look_up = [&](const Value& halves) {
    return x.apply(vpshufb, {table, (halves & 0x0f0f'0f0f'0f0f'0f0f).operand});
  };
  const Value bytes = look_up(x) + look_up(x >> 4);
  if (a.is_wide()) return a.apply(vpsadbw, {bytes.operand, x.bits(0).operand});
  const Value pairs = x.apply(vpmaddubsw, {bytes.operand, x.bits(0x0101'0101).operand});
  return a.apply(vpmaddwd, {pairs.operand, x.bits(0x0001'0001).operand});
}

Value rounded(const Value& a, int mode) {
  constexpr int raises_nothing = 8;
  const Operand how = immediate(mode + raises_nothing);
  const Mnemonic mnemonic = a.builder->has_avx512
                                ? by_float(a.shape, {vrndscaleps, vrndscalepd, vrndscaless, vrndscalesd})
                                : by_float(a.shape, {vroundps, vroundpd, vroundss, vroundsd});
  return a.shape.lanes == 1 ? a.apply(mnemonic, {a.operand, a.operand, how}) : a.apply(mnemonic, {a.operand, how});
}

}  // namespace

Value binary(aj_op op, const Value& a, const Value& b) {
  if (a.shape.is_float()) return a.apply(float_mnemonic(op, a.shape), {a.operand, b.operand});
  if (a.width() < 32 && a.shape.type != AJ_BOOL) refuse_operation(op, a.shape);
  if (op == AJ_OP_DIV || op == AJ_OP_REM) return divide(op, a.held(), b.held());

  const bool commutes = op != AJ_OP_SUB && op != AJ_OP_SHL && op != AJ_OP_SHR;
  if (commutes && a.known && !b.known) return binary(op, b, a);
  if (b.known) {
    const auto bits = static_cast<std::uint64_t>(*b.known);
    if (op == AJ_OP_MUL && std::has_single_bit(bits)) return a << std::countr_zero(bits);
    if (op == AJ_OP_SUB) return a + a.bits(-bits);
    if (op == AJ_OP_XOR && a.known) return a.bits(*a.known ^ bits);
    if (op == AJ_OP_SHR && a.known && !a.shape.is_signed_integer())
      return a.bits(static_cast<std::uint64_t>(*a.known) >> (bits % 64));
    if ((op == AJ_OP_SHL || op == AJ_OP_SHR) && bits == 0) return a.held();
  }
  Value result = a.shape.lanes == 1 ? scalar_binary(op, a, b) : vector_binary(op, a, b);
  const bool loses_half = op == AJ_OP_SHR && !a.shape.is_signed_integer() && b.known >= 32;
  result.is_half = loses_half || (op == AJ_OP_AND && (a.is_half || b.is_half));
  return result;
}

Value binary_where(const Value& mask, aj_op op, const Value& a, const Value& b, const Value& otherwise) {
  return {a.builder, a.shape,
          a.builder->merge(float_mnemonic(op, a.shape), otherwise.operand, a.operand, b.operand, mask.operand)};
}

Value unary(aj_op op, const Value& a) {
  if (op == AJ_OP_POPCOUNT && !a.shape.is_float()) return count_bits(a.held());
  if (op == AJ_OP_NEG && !a.shape.is_float()) return a.shape.lanes == 1 ? a.update(neg, {}) : a.bits(0) - a;
  if (!a.shape.is_float()) refuse_operation(op, a.shape);
  const Value x = a.held();
  switch (op) {
    case AJ_OP_NEG: return x.apply(x.is_wide() ? vxorpd : vxorps, {x.operand, x.bits(x.sign_bit()).operand});
    case AJ_OP_SQRT: {
      const Mnemonic root = by_float(x.shape, {vsqrtps, vsqrtpd, vsqrtss, vsqrtsd});
      return x.shape.lanes == 1 ? x.apply(root, {x.operand, x.operand}) : x.apply(root, {x.operand});
    }
    case AJ_OP_ROUND: return rounded(x, 0);
    case AJ_OP_FLOOR: return rounded(x, 1);
    case AJ_OP_CEIL: return rounded(x, 2);
    case AJ_OP_TRUNC: return rounded(x, 3);
    default: refuse_operation(op, a.shape);
  }
}

Value multiply_add(const Value& a, const Value& b, const Value& c, Overwritten which, bool negates_product) {
  if (!a.shape.is_float()) refuse_operation(AJ_OP_FMA, a.shape);
  using Choices = std::array<Mnemonic, 4>;
  const auto pick = [&](const Choices& adding, const Choices& subtracting) {
    return by_float(a.shape, negates_product ? subtracting : adding);
  };
  if (which == Overwritten::addend) {
    return c.update(pick({vfmadd231ps, vfmadd231pd, vfmadd231ss, vfmadd231sd},
                         {vfnmadd231ps, vfnmadd231pd, vfnmadd231ss, vfnmadd231sd}),
                    {a.operand, b.operand});
  }
  // Only the last operand can be in memory.
  if (b.operand.kind == Operand::in_memory || (b.known && !c.known)) {
    return a.update(pick({vfmadd132ps, vfmadd132pd, vfmadd132ss, vfmadd132sd},
                         {vfnmadd132ps, vfnmadd132pd, vfnmadd132ss, vfnmadd132sd}),
                    {c.operand, b.operand});
  }
  return a.update(pick({vfmadd213ps, vfmadd213pd, vfmadd213ss, vfmadd213sd},
                       {vfnmadd213ps, vfnmadd213pd, vfnmadd213ss, vfnmadd213sd}),
                  {b.operand, c.operand});
}

}  // namespace arrayjit::x86
