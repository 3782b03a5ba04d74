#include "compiler/division.hpp"
#include "compiler/plan/passes.hpp"
#include "language/ir/collisions.hpp"

namespace arrayjit::compiler {
namespace {

/// If a subscript is `(i + shift) % N` or `(shift - i) % N` for `i < N`, makes `i` count that subscript instead.
bool count_by_subscript(Program& program, Statement& statement, std::size_t axis) {
  const ExprId subscript = statement.subscripts[axis];
  const auto period = program[subscript].op == Op::modulo ? divisor_of(program, subscript) : std::nullopt;
  if (!period || program.contains_reduction(subscript)) return false;
  const language::Affine sum = affine_form(program, program[subscript].operands[0]);
  for (IndexId& index : statement.indices) {
    const std::int64_t step = step_along(program, sum, index).value_or(0);
    if (std::abs(step) != 1 || program.indices[index].extent != *period) continue;
    const IndexId place = program.indices.add(program.indices[index]);
    language::Affine inverse{{{program.index(place), step}, {program.index(index), 1}}};
    inverse.add(sum, -step);
    const ExprId origin = program.apply(Op::modulo, {expression_of(program, inverse), program.integer(*period)});
    if (!divisor_of(program, origin)) continue;
    replace(program, statement, {{subscript, program.index(place)}, {program.index(index), origin}});
    index = place;
    return true;
  }
  return false;
}

}  // namespace

void invert_rotations(Program& program, Statements& statements) {
  for (Statement& statement : statements) {
    if (!statement.collides) continue;
    Statement inverted = statement;
    bool has_changed = false;
    for (std::size_t axis = 0; axis < inverted.subscripts.size(); ++axis) {
      has_changed = count_by_subscript(program, inverted, axis) || has_changed;
    }
    if (!has_changed || language::unrecoverable_index(program, inverted.indices, inverted.subscripts)) continue;
    const ExprId element = place_of(program, inverted);
    rewrite(program, inverted, [&](ExprId id) { return program[id].op == Op::previous ? element : id; });
    inverted.collides = false;
    statement = std::move(inverted);
  }
}

}  // namespace arrayjit::compiler
