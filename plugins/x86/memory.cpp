#include "value.hpp"

namespace arrayjit::x86 {
namespace {

/// The mask as one for a whole register of that shape. AVX2's are as wide as the elements, or of 32 bits.
Operand guard_for(const Value& mask, Shape shape) {
  return (shape.bytes() < piece_bytes ? trimmed(mask) : mask).operand;
}

/// AVX2 has masked moves only for elements of 32 and 64 bits.
bool goes_by_lanes(const Value& mask, Shape shape) { return !mask.builder->has_avx512 && shape.element_bytes() < 4; }

Value lane_bits(const Value& mask) { return make(*mask.builder, {AJ_U32}, Mnemonic::vmovmskps, {mask.operand}); }

Condition has_lane(const Value& bits, int lane) { return is_true(bits & (1U << lane)); }

}  // namespace

Value load(Builder& builder, Shape shape, Operand address) {
  using enum Mnemonic;
  const bool extends = shape.lanes == 1 && shape.bytes() < 4;
  return make(builder, shape, !extends ? move : shape.is_signed_integer() ? movsx : movzx, {address});
}

Value load_if(const Condition& condition, Builder& builder, Shape shape, Operand address) {
  const Value result = make(builder, shape, Mnemonic::move, {constant(builder, shape, 0).operand});
  builder.begin_if(condition);
  builder.emit(Mnemonic::move, {result.operand, load(builder, shape, address).operand});
  builder.end_if();
  return result;
}

Value load_masked(const Value& mask, Shape shape, Operand address) {
  Builder& builder = *mask.builder;
  if (goes_by_lanes(mask, shape)) {
    const Value bits = lane_bits(mask);
    return lane_by_lane(shape, [&, size = shape.element_bytes()](int lane) {
      return load_if(has_lane(bits, lane), builder, {shape.type}, address.sized(size) + lane * size);
    });
  }
  const Operand guard = guard_for(mask, shape);
  if (!builder.has_avx512) return make(builder, shape, Mnemonic::vmaskmovps, {guard, address});
  return make(builder, shape, Mnemonic::load_lanes, {address, immediate(shape.element_bytes())}, guard);
}

Value gather(Shape shape, Operand address, const Value& positions) {
  using enum Mnemonic;
  Builder& builder = *positions.builder;
  const bool is_bare = address.index == no_register && address.number == 0 && address.base >= first_virtual;
  const Operand base = is_bare ? register_operand(address.base, 8) : make(builder, {AJ_I64}, lea, {address}).operand;
  const Operand at = positions.held().operand;
  const Value result = make(builder, shape, move, {constant(builder, shape, 0).operand});
  const bool is_wide = shape.element_bytes() == 8;
  if (builder.has_avx512) {
    const unsigned lanes = (1U << shape.lanes) - 1;
    const std::array bits{static_cast<char>(lanes), static_cast<char>(lanes >> 8U)};
    const Operand mask = builder.copy(Bank::mask, builder.constant(Bank::mask, {bits.data(), bits.size()}));
    builder.emit(is_wide ? gather64 : gather32, {result.operand, base, at}, mask);
  } else {
    std::string lanes(shape.bytes(), '\xff');
    lanes.resize(std::max(shape.bytes(), piece_bytes));
    const Operand mask = builder.copy(Bank::vector, builder.constant(Bank::vector, lanes));
    builder.emit(is_wide ? gather64_avx2 : gather32_avx2, {result.operand, base, at, mask});
  }
  return result;
}

void store(Operand address, const Value& value) {
  const Operand source = value.held().operand;
  value.builder->emit(Mnemonic::move, {address, source.sized(address.bytes)});
}

void stream(Operand address, const Value& value) {
  Builder& builder = *value.builder;
  if (value.shape.bytes() < piece_bytes) return store(address, value);
  const Value place = make(builder, {AJ_U32}, Mnemonic::lea, {address});
  builder.begin_if(is_true(place & (value.shape.bytes() - 1)));
  store(address, value);
  builder.begin_else();
  builder.emit(Mnemonic::vmovntps, {address, value.operand});
  builder.end_if();
}

void store_masked(const Value& mask, Operand address, const Value& value) {
  Builder& builder = *mask.builder;
  const int size = value.shape.element_bytes();
  if (goes_by_lanes(mask, value.shape)) {
    const Value bits = lane_bits(mask);
    for (int lane = 0; lane < value.shape.lanes; ++lane) {
      builder.begin_if(has_lane(bits, lane));
      store(address.sized(size) + lane * size, extract(value, lane));
      builder.end_if();
    }
  } else if (builder.has_avx512) {
    builder.emit(Mnemonic::store_lanes, {address, value.operand, immediate(size)}, guard_for(mask, value.shape));
  } else {
    builder.emit(Mnemonic::vmaskmovps_to, {address, guard_for(mask, value.shape), value.operand});
  }
}

}  // namespace arrayjit::x86
