#include "compiler/ir/value.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/types.hpp"

namespace arrayjit::ir {
namespace {

Type mask_for(Type compared) {
  if (compared.lanes == 1) return {DType::boolean};
  return {size_of(compared.element) == 8 ? DType::i64 : DType::i32, compared.lanes, true};
}

/// The builder and the type that operands meet at: that of the one with the most lanes.
std::pair<Builder&, Type> common(std::initializer_list<Operand> operands) {
  Value widest;
  for (const Operand& operand : operands) {
    const Value value = operand.value();
    if (value && (!widest || value.type().lanes > widest.type().lanes)) widest = value;
  }
  if (!widest) throw std::logic_error("an operation on numbers alone has no type");
  return {widest.builder(), widest.type()};
}

Value resize_condition(Value condition, Type mask) {
  Builder& builder = condition.builder();
  if (const auto known = condition.constant()) return builder.integer(mask, *known);
  if (condition.type().is_mask) return builder.pure(AJ_OP_CONVERT, mask, {condition});
  return builder.pure(AJ_OP_BROADCAST, mask, {-convert(condition, mask.element)});
}

/// Integer arithmetic that needs no instruction. Offsets and loop bounds are full of it.
Value fold(aj_op op, Value a, Value b) {
  const auto x = a.constant();
  const auto y = b.constant();
  if (y == 0 && (op == AJ_OP_ADD || op == AJ_OP_SUB || op == AJ_OP_OR)) return a;
  if (x == 0 && (op == AJ_OP_ADD || op == AJ_OP_OR)) return b;
  if (const Value negated = b.operand_of(AJ_OP_NEG); negated && op == AJ_OP_ADD) {
    return a.builder().pure(AJ_OP_SUB, a.type(), {a, negated});
  }
  if (a.type() == Type{DType::boolean} && (x == 1 || y == 1)) {
    if (op == AJ_OP_AND || op == AJ_OP_OR) return (x == 1) == (op == AJ_OP_OR) ? a : b;
  }
  if (y == 1 && (op == AJ_OP_MUL || op == AJ_OP_DIV)) return a;
  if (x == 1 && op == AJ_OP_MUL) return b;
  Builder& builder = a.builder();
  if ((op == AJ_OP_SUB && a.id() == b.id()) || (op == AJ_OP_REM && y == 1) ||
      ((op == AJ_OP_MUL || op == AJ_OP_AND) && (x == 0 || y == 0))) {
    return builder.integer(a.type(), 0);
  }
  if (!x || !y) return {};
  const auto ux = static_cast<std::uint64_t>(*x);
  const auto uy = static_cast<std::uint64_t>(*y);
  const bool plain = *x >= 0 && *y > 0;  // Where signed and unsigned arithmetic agree.
  switch (op) {
    case AJ_OP_ADD: return builder.bits(a.type(), ux + uy);
    case AJ_OP_SUB: return builder.bits(a.type(), ux - uy);
    case AJ_OP_MUL: return builder.bits(a.type(), ux * uy);
    case AJ_OP_AND: return builder.bits(a.type(), ux & uy);
    case AJ_OP_DIV: return plain ? builder.bits(a.type(), ux / uy) : Value{};
    case AJ_OP_REM: return plain ? builder.bits(a.type(), ux % uy) : Value{};
    case AJ_OP_MIN: return plain ? builder.bits(a.type(), std::min(ux, uy)) : Value{};
    default: return {};
  }
}

Value compare(aj_op op, Operand a, Operand b) {
  const auto [builder, type] = common({a, b});
  const Value left = a.as(builder, type);
  const Value right = b.as(builder, type);
  // The test for NaN, which an integer need not take.
  if (left.id() == right.id() && !is_float(type.element)) {
    return builder.integer(mask_for(type), op == AJ_OP_EQ || op == AJ_OP_LE ? 1 : 0);
  }
  const auto x = left.constant();
  const auto y = right.constant();
  if (x && y && is_signed_integer(type.element)) {
    const bool holds = *x == *y ? op == AJ_OP_EQ || op == AJ_OP_LE : op == AJ_OP_NE || (op != AJ_OP_EQ && *x < *y);
    return builder.integer(mask_for(type), holds ? 1 : 0);
  }
  return builder.pure(op, mask_for(type), {left, right});
}

}  // namespace

Value Operand::value() const { return std::holds_alternative<Value>(held_) ? std::get<Value>(held_) : Value{}; }

Value Operand::as(Builder& builder, Type type) const {
  if (const auto* number = std::get_if<std::int64_t>(&held_)) return builder.integer(type, *number);
  if (const auto* number = std::get_if<double>(&held_)) return builder.real(type, *number);
  const Value held = value();
  if (held.type() == type) return held;
  if (held.type().is_condition() && type.is_mask) return resize_condition(held, type);
  if (held.type() != Type{type.element} || type.is_mask) throw std::logic_error("operands of different types");
  return broadcast(held, type.lanes);
}

Value call(aj_op op, Value a) { return a.builder().pure(op, a.type(), {a}); }

Value call(aj_op op, Operand a, Operand b) {
  const auto [builder, type] = common({a, b});
  const Value left = a.as(builder, type);
  const Value right = b.as(builder, type);
  if (const Value folded = is_float(type.element) ? Value{} : fold(op, left, right)) return folded;
  return builder.pure(op, type, {left, right});
}

Value operator+(Operand a, Operand b) { return call(AJ_OP_ADD, a, b); }
Value operator-(Operand a, Operand b) { return call(AJ_OP_SUB, a, b); }
Value operator*(Operand a, Operand b) { return call(AJ_OP_MUL, a, b); }
Value operator/(Operand a, Operand b) { return call(AJ_OP_DIV, a, b); }
Value operator%(Operand a, Operand b) { return call(AJ_OP_REM, a, b); }
Value operator-(Value a) { return call(AJ_OP_NEG, a); }
Value operator&(Operand a, Operand b) { return call(AJ_OP_AND, a, b); }
Value operator|(Operand a, Operand b) { return call(AJ_OP_OR, a, b); }
Value operator^(Operand a, Operand b) { return call(AJ_OP_XOR, a, b); }
Value operator~(Value a) { return a ^ -1; }
Value operator<<(Operand a, Operand b) { return call(AJ_OP_SHL, a, b); }
Value operator>>(Operand a, Operand b) { return call(AJ_OP_SHR, a, b); }
Value operator<(Operand a, Operand b) { return compare(AJ_OP_LT, a, b); }
Value operator<=(Operand a, Operand b) { return compare(AJ_OP_LE, a, b); }
Value equal(Operand a, Operand b) { return compare(AJ_OP_EQ, a, b); }
Value not_equal(Operand a, Operand b) { return compare(AJ_OP_NE, a, b); }
Value min(Operand a, Operand b) { return call(AJ_OP_MIN, a, b); }
Value max(Operand a, Operand b) { return call(AJ_OP_MAX, a, b); }

Value fma(Operand a, Operand b, Operand c) {
  const auto [builder, type] = common({a, b, c});
  return builder.pure(AJ_OP_FMA, type, {a.as(builder, type), b.as(builder, type), c.as(builder, type)});
}

Value select(Value condition, Operand yes, Operand no) {
  auto [builder, type] = common({yes, no});
  if (condition.type().is_mask) {
    type = type.element == DType::boolean ? condition.type() : Type{type.element, condition.type().lanes, type.is_mask};
    condition = Operand(condition).as(builder, mask_for(type));
  }
  if (const auto known = condition.constant()) return (*known != 0 ? yes : no).as(builder, type);
  return builder.pure(AJ_OP_SELECT, type, {condition, yes.as(builder, type), no.as(builder, type)});
}

Value convert(Value a, DType element) {
  Builder& builder = a.builder();
  const Type from = a.type();
  if (from.is_mask) {
    // A mask costs less to narrow than numbers do.
    if (size_of(element) < 8) a = Operand(a).as(builder, {DType::i32, from.lanes, true});
    return convert(builder.pure(AJ_OP_NEG, from.with_element(a.type().element), {a}), element);
  }
  if (from.element == element) return a;
  if (const auto known = a.constant(); known && is_integer(from.element) && is_integer(element)) {
    return builder.integer(from.with_element(element), *known);
  }
  return builder.pure(AJ_OP_CONVERT, from.with_element(element), {a});
}

Value bitcast(Value a, DType element) {
  const Type type = a.type().with_element(element);
  if (a.type() == type) return a;
  if (const auto known = a.constant()) return a.builder().bits(type, static_cast<std::uint64_t>(*known));
  return a.builder().pure(AJ_OP_BITCAST, type, {a});
}

Value broadcast(Value a, int lanes) {
  if (a.type().lanes == lanes) return a;
  if (a.type().is_condition()) return resize_condition(a, {DType::i32, lanes, true});
  const Type type{a.type().element, lanes};
  if (const auto known = a.constant()) return a.builder().bits(type, static_cast<std::uint64_t>(*known));
  return a.builder().pure(AJ_OP_BROADCAST, type, {a});
}

Value iota(Builder& builder, Type type) {
  return type.lanes == 1 ? builder.integer(type, 0) : builder.pure(AJ_OP_IOTA, type, {});
}

Value extract(Value a, int lane) {
  if (a.type().lanes == 1) return a;
  const Value scalar = a.builder().pure(AJ_OP_EXTRACT, {a.type().element}, {a}, lane);
  return a.type().is_mask ? not_equal(scalar, 0) : scalar;
}

Value insert(Value a, int lane, Value scalar) {
  return a.type().lanes == 1 ? scalar : a.builder().pure(AJ_OP_INSERT, a.type(), {a, scalar}, lane);
}

Value any(Value condition) {
  return condition.type().is_mask ? condition.builder().pure(AJ_OP_ANY, {DType::boolean}, {condition}) : condition;
}

}  // namespace arrayjit::ir
