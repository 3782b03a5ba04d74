#include "value.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace arrayjit::x86 {
namespace {

/// Fills a whole register, since an instruction that takes the constant from memory may read that much.
template <typename Lane>
Operand vector_constant(Builder& builder, Shape shape, const Lane& lane) {
  std::array<char, 64> bytes{};
  const int size = std::max(shape.bytes(), piece_bytes);
  for (int at = 0; at < size; at += shape.element_bytes()) {
    const std::int64_t bits = lane(at / shape.element_bytes());
    std::memcpy(&bytes[at], &bits, shape.element_bytes());
  }
  return builder.constant(Bank::vector, {bytes.data(), static_cast<std::size_t>(size)}).sized(shape.bytes());
}

}  // namespace

Bank bank_for(Shape shape) { return shape.lanes == 1 && !shape.is_float() ? Bank::general : Bank::vector; }

int bytes_for(Shape shape) { return bank_for(shape) == Bank::general ? std::max(shape.bytes(), 4) : shape.bytes(); }

Value make(Builder& builder, Shape shape, Mnemonic mnemonic, std::initializer_list<Operand> sources, Operand mask) {
  return {&builder, shape, builder.make(mnemonic, bank_for(shape), bytes_for(shape), sources, mask)};
}

Value constant(Builder& builder, Shape shape, std::uint64_t bits) {
  const int unused = 64 - 8 * shape.element_bytes();
  const auto high = static_cast<std::int64_t>(bits << unused);
  const auto number = shape.is_signed_integer() ? high >> unused : static_cast<std::int64_t>(bits << unused >> unused);
  Value made{&builder, shape, {}, number, std::in_range<std::uint32_t>(number)};
  if (bank_for(shape) == Bank::vector) {
    made.operand = vector_constant(builder, shape, [&](int) { return number; });
  } else if (unused > 0 || std::in_range<std::int32_t>(number)) {
    made.operand = immediate(static_cast<std::int32_t>(number), bytes_for(shape));
  } else {
    made.operand = builder.constant(Bank::general, {reinterpret_cast<const char*>(&number), sizeof number});
  }
  return made;
}

Value table(Builder& builder, Shape shape, std::span<const int> lanes) {
  return {&builder, shape, vector_constant(builder, shape, [&](int at) { return at < shape.lanes ? lanes[at] : 0; })};
}

Mnemonic by_size(Shape shape, const std::array<Mnemonic, 4>& choices) {
  return choices[std::countr_zero(static_cast<unsigned>(shape.element_bytes()))];
}

Mnemonic by_float(Shape shape, const std::array<Mnemonic, 4>& choices) {
  return choices[(shape.lanes == 1 ? 2 : 0) + (shape.element_bytes() == 8 ? 1 : 0)];
}

Value Value::as(std::uint8_t type) const {
  const Shape to{type, shape.lanes};
  if (to == shape) return *this;
  if (known) return constant(*builder, to, *known);
  if (bank_for(to) == Bank::general && to.bytes() < 4) return convert(*this, type);
  if (bank_for(to) != bank_for(shape)) return make(*builder, to, Mnemonic::move, {operand});
  return {builder, to, operand, {}, is_half};
}

Value Value::held() const {
  Value loaded = *this;
  if (operand.kind == Operand::in_memory) loaded.operand = load(*builder, shape, operand).operand;
  return loaded;
}

Value Value::bits(std::uint64_t pattern) const { return constant(*builder, shape, pattern); }

Value Value::real(double number) const {
  return bits(is_wide() ? std::bit_cast<std::uint64_t>(number)
                        : std::bit_cast<std::uint32_t>(static_cast<float>(number)));
}

Value Value::apply(Mnemonic mnemonic, std::initializer_list<Operand> sources, Operand mask) const {
  return make(*builder, shape, mnemonic, sources, mask);
}

Value Value::update(Mnemonic mnemonic, std::initializer_list<Operand> sources) const {
  std::array<Operand, 3> rest;
  std::ranges::copy(sources, rest.begin());
  const Value result = apply(Mnemonic::move, {operand});
  builder->emit(mnemonic, {result.operand, rest[0], rest[1], rest[2]});
  return result;
}

}  // namespace arrayjit::x86
