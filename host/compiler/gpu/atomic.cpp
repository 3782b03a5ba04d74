#include "compiler/gpu/emit.hpp"

#include <limits>

#include "compiler/emit/match.hpp"

namespace arrayjit::compiler::gpu {
namespace {

using ir::Value;

void emit_swap_loop(Frame& frame, Evaluator& at, const Statement& statement, Value offset, ExprId previous) {
  ir::Builder& builder = frame.builder;
  const Value buffer = frame.as_bits(statement.target);
  const ir::Type bits = buffer.type();
  const auto swap = [&](Value expected, Value desired) {
    return builder.effect(AJ_OP_ATOMIC_SWAP_IF, bits, {buffer, offset, expected, desired});
  };
  // A swap that changes nothing is the one way to read the element without racing.
  const Value seen = builder.variable(swap(builder.integer(bits, 0), builder.integer(bits, 0)));
  builder.loop(builder.index(0), builder.index(std::numeric_limits<std::int64_t>::max()), 1, [&](Value) {
    const Value expected = builder.get(seen);
    at.assume(previous, bitcast(expected, frame.program[previous].type));
    const Value desired = bitcast(at(statement.value), bits.element);
    builder.break_if(equal(desired, expected));
    const Value found = swap(expected, desired);
    builder.break_if(equal(found, expected));
    builder.set(seen, found);
  });
}

}  // namespace

void emit_atomic_update(Frame& frame, Evaluator at, const Statement& statement, bool adds) {
  Program& program = frame.program;
  if (program[statement.value].op == Op::match)
    return emit_match(frame, at, place_of(program, statement), statement.value);
  const auto [offset, is_inside] = at.locate(place_of(program, statement));
  frame.builder.branch(is_inside ? is_inside : frame.builder.integer({DType::boolean}, 1), [&, offset = offset] {
    if (adds) {
      const Value amount = at(as_update(program, statement.value).value().term);
      frame.builder.effect(AJ_OP_ATOMIC_ADD, amount.type(), {frame.view(statement.target).buffer, offset, amount});
    } else {
      emit_swap_loop(frame, at, statement, offset, previous_in(program, statement.value).value());
    }
  });
}

}  // namespace arrayjit::compiler::gpu
