#include "value.hpp"

namespace arrayjit::x86 {

Value broadcast(const Value& scalar, int lanes) {
  using enum Mnemonic;
  Builder& builder = *scalar.builder;
  const Shape shape{scalar.shape.type, lanes};
  if (scalar.known) return constant(builder, shape, *scalar.known);
  const bool is_general = bank_for(scalar.shape) == Bank::general && scalar.operand.kind == Operand::in_register;
  const Operand source = is_general ? builder.copy(Bank::vector, scalar.operand) : scalar.operand;
  Value all = make(builder, shape, by_size(shape, {vpbroadcastb, vpbroadcastw, vpbroadcastd, vpbroadcastq}), {source});
  all.is_half = scalar.is_half;
  return all;
}

Value part_of(const Value& vector, int bytes, int which) {
  using enum Mnemonic;
  Builder& builder = *vector.builder;
  if (bytes >= vector.shape.bytes()) return vector;
  const Shape shape{vector.shape.type, bytes / vector.shape.element_bytes()};
  if (which == 0 || vector.known) return {&builder, shape, vector.operand.sized(bytes), vector.known};
  const Mnemonic mnemonic = !builder.has_avx512 ? vextractf128 : bytes == piece_bytes ? vextractf32x4 : vextractf64x4;
  return make(builder, shape, mnemonic, {vector.operand, immediate(which)});
}

Value join(std::span<const Value> parts) {
  using enum Mnemonic;
  if (parts.size() == 1) return parts[0];
  const Value low = join(parts.first(parts.size() / 2));
  const Value high = join(parts.last(parts.size() / 2));
  Builder& builder = *low.builder;
  const Shape shape{low.shape.type, 2 * low.shape.lanes};
  const Mnemonic mnemonic = !builder.has_avx512 ? vinsertf128 : shape.bytes() == 32 ? vinsertf32x4 : vinsertf64x4;
  return make(builder, shape, mnemonic, {low.operand.sized(shape.bytes()), high.operand, immediate(1)});
}

Value extract(const Value& vector, int lane) {
  using enum Mnemonic;
  Builder& builder = *vector.builder;
  const Shape shape{vector.shape.type};
  const int each = piece_bytes / shape.bytes();
  const Operand piece = part_of(vector, piece_bytes, lane / each).operand;
  lane %= each;
  if (shape.is_float()) {
    if (lane == 0) return {&builder, shape, piece.sized(shape.bytes())};
    return make(builder, shape, vpermilps, {piece, immediate(shape.type == AJ_F64 ? 0b1110 : lane)});
  }
  if (lane == 0 && shape.bytes() >= 4) return make(builder, shape, move, {piece.sized(shape.bytes())});
  const Mnemonic mnemonic = by_size(shape, {vpextrb, vpextrw, vpextrd, vpextrq});
  return make(builder, sdk::unsigned_for(shape), mnemonic, {piece, immediate(lane)}).as(shape.type);
}

Value insert(const Value& piece, int lane, const Value& scalar) {
  using enum Mnemonic;
  if (scalar.shape.type == AJ_F32) return piece.apply(vinsertps, {piece.operand, scalar.operand, immediate(lane << 4)});
  if (scalar.shape.type == AJ_F64 && scalar.operand.kind == Operand::in_register) {
    return lane == 0 ? piece.apply(vshufps, {scalar.operand, piece.operand, immediate(0b11'10'01'00)})
                     : piece.apply(vshufps, {piece.operand, scalar.operand, immediate(0b01'00'01'00)});
  }
  const Mnemonic mnemonic = by_size(scalar.shape, {vpinsrb, vpinsrw, vpinsrd, vpinsrq});
  return piece.apply(mnemonic, {piece.operand, scalar.operand, immediate(lane)});
}

}  // namespace arrayjit::x86
