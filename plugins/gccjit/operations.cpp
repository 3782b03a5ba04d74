#include "operations.hpp"

#include <algorithm>
#include <stdexcept>

#include "avx2.hpp"
#include "sdk/dialect.hpp"

namespace arrayjit::gccjit {
namespace {

#ifdef __aarch64__
constexpr const char* vector_register = "+w";
#else
constexpr const char* vector_register = "+x";
#endif

std::optional<gcc_jit_binary_op> binary_operator(int op, Shape shape) {
  switch (op) {
    case AJ_OP_ADD: return GCC_JIT_BINARY_OP_PLUS;
    case AJ_OP_SUB: return GCC_JIT_BINARY_OP_MINUS;
    case AJ_OP_MUL: return GCC_JIT_BINARY_OP_MULT;
    case AJ_OP_DIV: return GCC_JIT_BINARY_OP_DIVIDE;
    case AJ_OP_REM: return shape.is_float() ? std::nullopt : std::optional(GCC_JIT_BINARY_OP_MODULO);
    case AJ_OP_AND: return GCC_JIT_BINARY_OP_BITWISE_AND;
    case AJ_OP_OR: return GCC_JIT_BINARY_OP_BITWISE_OR;
    case AJ_OP_XOR: return GCC_JIT_BINARY_OP_BITWISE_XOR;
    case AJ_OP_SHL: return GCC_JIT_BINARY_OP_LSHIFT;
    case AJ_OP_SHR: return GCC_JIT_BINARY_OP_RSHIFT;
    default: return {};
  }
}

gcc_jit_comparison comparison_operator(int op) {
  switch (op) {
    case AJ_OP_EQ: return GCC_JIT_COMPARISON_EQ;
    case AJ_OP_NE: return GCC_JIT_COMPARISON_NE;
    case AJ_OP_LT: return GCC_JIT_COMPARISON_LT;
    default: return GCC_JIT_COMPARISON_LE;
  }
}

Shape condition_for(Shape shape) { return shape.lanes == 1 ? Shape{AJ_BOOL} : sdk::mask_for(shape); }

bool is_consecutive(std::span<const std::uint8_t> lanes) {
  return std::adjacent_find(lanes.begin(), lanes.end(), [](int lane, int next) { return next != lane + 1; }) ==
         lanes.end();
}

}  // namespace

Value Operations::apply(int op, Shape result, const Values& operands) {
  const Value a = operands.at(0);
  if (const auto native = binary_operator(op, result)) return emit_.binary(*native, a, operands.at(1));
  if (const auto done = by_instruction(op, result, operands)) return *done;
  switch (op) {
    case AJ_OP_NEG: return emit_.negate(a);
    case AJ_OP_MIN:
      return apply(AJ_OP_SELECT, result, {apply(AJ_OP_LT, condition_for(result), operands), a, operands[1]});
    case AJ_OP_MAX:
      return apply(AJ_OP_SELECT, result, {apply(AJ_OP_LT, condition_for(result), {operands[1], a}), a, operands[1]});
    case AJ_OP_EQ:
    case AJ_OP_NE:
    case AJ_OP_LT:
    case AJ_OP_LE: return compare(op, a, operands[1]);
    case AJ_OP_SELECT: return select(a, operands[1], operands[2]);
    case AJ_OP_CONVERT: return convert(a, result);
    case AJ_OP_BITCAST: return emit_.bitcast(a, result);
    case AJ_OP_BROADCAST: return emit_.vector(Values(result.lanes, a));
    case AJ_OP_ANY: return any(a);
    default: return result.lanes == 1 ? call_library(op, result, operands) : by_lanes(op, result, operands);
  }
}

std::optional<Value> Operations::by_instruction(int op, Shape result, const Values& operands) {
  const auto instruction = has_avx2_ ? avx2_instruction(op, result, operands) : std::nullopt;
  if (!instruction) return {};
  const Value output = emit_.local(result);
  emit_.assembly(*instruction, output, operands);
  return output;
}

Value Operations::by_lanes(int op, Shape result, const Values& operands) {
  Values lanes;
  for (int lane = 0; lane < result.lanes; ++lane) {
    Values scalars;
    for (const Value& operand : operands) scalars.push_back(lane_of(operand, lane));
    const Value scalar = apply(op, {result.type}, scalars);
    lanes.push_back(scalar.shape.type == AJ_BOOL ? emit_.negate(emit_.cast(scalar, {result.type})) : scalar);
  }
  return emit_.vector(lanes);
}

Value Operations::call_library(int op, Shape result, const Values& operands) {
  const std::string name = op == AJ_OP_REM ? "fmod" : op == AJ_OP_ROUND ? "rint" : sdk::op_name(op);
  if (std::ranges::count(sdk::math_functions(), name, &sdk::MathFunction::name) == 0) {
    throw std::runtime_error("this target has no operation " + name);
  }
  return emit_.call(name + (result.type == AJ_F32 ? "f" : ""), operands);
}

// ---- Conditions ----------------------------------------------------------------------------------------------------

Value Operations::compare(int op, Value a, Value b) {
  if (a.shape.lanes == 1) return emit_.compare(comparison_operator(op), a, b);
  const Shape mask = sdk::mask_for(a.shape);
  if (!has_avx2_) return by_lanes(op, mask, {a, b});

  // AVX2 has every comparison of floats, but of integers only EQ and a signed LT.
  const auto flip = [&](Value value, std::int64_t bits) {
    return apply(AJ_OP_XOR, mask, {emit_.bitcast(value, mask), emit_.constant(mask, bits)});
  };
  if (op == AJ_OP_NE) return flip(apply(AJ_OP_EQ, mask, {a, b}), -1);
  if (op == AJ_OP_LE) return flip(apply(AJ_OP_LT, mask, {b, a}), -1);
  const std::int64_t sign = mask.type == AJ_I32 ? INT32_MIN : INT64_MIN;
  return apply(AJ_OP_LT, mask, {flip(a, sign), flip(b, sign)});
}

Value Operations::select(Value condition, Value yes, Value no) {
  if (condition.shape.lanes == 1) {
    const Value result = emit_.copy(no);
    emit_.begin_if(condition);
    emit_.assign(result, yes);
    emit_.end_if();
    return result;
  }
  const Shape mask = condition.shape;
  const Value base = emit_.bitcast(no, mask);
  const Value change = apply(AJ_OP_AND, mask, {condition, apply(AJ_OP_XOR, mask, {base, emit_.bitcast(yes, mask)})});
  return emit_.bitcast(apply(AJ_OP_XOR, mask, {base, change}), yes.shape);
}

Value Operations::any(Value mask) {
  const int words = mask.shape.bytes() / 8;
  const Values parts = lanes_of(emit_.bitcast(mask, {AJ_U64, words}));
  Value all = parts.front();
  for (int word = 1; word < words; ++word) all = apply(AJ_OP_OR, all.shape, {all, parts[word]});
  return compare(AJ_OP_NE, all, emit_.constant(all.shape, 0));
}

// ---- Lanes ---------------------------------------------------------------------------------------------------------

Values Operations::lanes_of(Value vector) {
  if (vector.shape.lanes == 1) return {vector};
  Values lanes;
  for (int lane = 0; lane < vector.shape.lanes; ++lane) lanes.push_back(lane_of(vector, lane));
  return lanes;
}

/// gcc finds a shuffle or a conversion in a vector that is built from the lanes of one or two others. It misses that
/// if it has first traced those lanes further back, which an empty assembly statement prevents.
void Operations::make_opaque(Value vector) {
  constexpr int shortest_in_a_register = 8;
  if (vector.shape.bytes() >= shortest_in_a_register) emit_.assembly({"", vector_register, {}}, vector, {});
}

Value Operations::convert(Value a, Shape to) {
  if (to.lanes == 1) return emit_.cast(a, to);
  const int ratio = a.shape.bytes() / to.bytes();
  if (a.shape.is_float() || to.is_float() || ratio == 0) {
    make_opaque(a);
    return by_lanes(AJ_OP_CONVERT, to, {a});
  }
  // An integer is narrowed by keeping its first piece. Every target with vectors is little-endian.
  const Value pieces = emit_.bitcast(a, {to.type, to.lanes * ratio});
  if (ratio == 1) return pieces;
  std::vector<std::uint8_t> firsts(to.lanes);
  for (int lane = 0; lane < to.lanes; ++lane) firsts[lane] = lane * ratio;
  return shuffle(pieces, pieces, firsts);
}

Value Operations::iota(Shape shape) {
  Values lanes(shape.lanes);
  for (int lane = 0; lane < shape.lanes; ++lane) lanes[lane] = emit_.constant({shape.type}, lane);
  return shape.lanes == 1 ? lanes.front() : emit_.vector(lanes);
}

Value Operations::insert(Value vector, int lane, Value scalar) {
  Values lanes = lanes_of(vector);
  lanes.at(lane) = scalar;
  return emit_.vector(lanes);
}

Value Operations::join(Value low, Value high) {
  const Shape whole = {low.shape.type, 2 * low.shape.lanes};
  if (const auto done = by_instruction(AJ_OP_SHUFFLE, whole, {low, high})) return *done;
  // Without AVX2 no vector has over 16 bytes, so each half is the size of some scalar.
  const auto half = sdk::unsigned_type(low.shape.bytes());
  return emit_.bitcast(emit_.vector({emit_.bitcast(low, {half}), emit_.bitcast(high, {half})}), whole);
}

Value Operations::shuffle(Value a, Value b, std::span<const std::uint8_t> lanes) {
  const int width = a.shape.lanes;
  const int count = static_cast<int>(lanes.size());
  const auto source = [&](int lane) { return lane < width ? a : b; };
  if (is_consecutive(lanes) && lanes[0] % count == 0) {
    if (count == 2 * width) return join(a, b);
    return emit_.part(source(lanes[0]), count, lanes[0] % width / count);
  }
  make_opaque(a);
  if (b.place != a.place) make_opaque(b);
  Values picked;
  for (const int lane : lanes) picked.push_back(lane_of(source(lane), lane % width));
  return emit_.vector(picked);
}

// ---- Memory --------------------------------------------------------------------------------------------------------

template <typename Access>
void Operations::for_set_lanes(Value mask, Value buffer, Value offset, Shape shape, const Access& access) {
  for (int lane = 0; lane < shape.lanes; ++lane) {
    emit_.begin_if(compare(AJ_OP_NE, lane_of(mask, lane), emit_.constant({mask.shape.type}, 0)));
    const Value at = apply(AJ_OP_ADD, offset.shape, {offset, emit_.constant(offset.shape, lane)});
    access(lane, emit_.memory(buffer, at, {shape.type}));
    emit_.end_if();
  }
}

Value Operations::load(Value buffer, Value offset, Shape shape, std::optional<Value> guard) {
  const Value memory = emit_.memory(buffer, offset, shape);
  if (!guard) return emit_.copy(memory);
  // `select` reads its second operand only if it is chosen.
  if (guard->shape.lanes == 1) return select(*guard, memory, emit_.constant(shape, 0));
  if (const auto done = by_instruction(AJ_OP_LOAD, shape, {memory, *guard})) return *done;
  const Values lanes = lanes_of(emit_.constant(shape, 0));
  for_set_lanes(*guard, buffer, offset, shape, [&](int lane, Value element) { emit_.assign(lanes[lane], element); });
  return emit_.vector(lanes);
}

void Operations::store(Value buffer, Value offset, Value value, std::optional<Value> guard) {
  const Shape shape = value.shape;
  const Value memory = emit_.memory(buffer, offset, shape);
  if (!guard) {
    emit_.assign(memory, value);
  } else if (guard->shape.lanes == 1) {
    emit_.begin_if(*guard);
    emit_.assign(memory, value);
    emit_.end_if();
  } else if (const auto masked = has_avx2_ ? avx2_instruction(AJ_OP_STORE, shape, {value, *guard}) : std::nullopt) {
    emit_.assembly(*masked, memory, {value, *guard});
  } else {
    for_set_lanes(*guard, buffer, offset, shape,
                  [&](int lane, Value element) { emit_.assign(element, lane_of(value, lane)); });
  }
}

}  // namespace arrayjit::gccjit
