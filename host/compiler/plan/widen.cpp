#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

Statements through_wider_copy(Program& program, const Statement& statement) {
  const DType narrow = program.arrays[statement.target].type;
  const DType wide = is_float(narrow) ? DType::f32 : DType::i32;
  Statement back = copy_of(program, statement.target);
  const Statement out = define_intermediate(program, program.arrays[statement.target].name + ".wide", back.indices,
                                            program.cast(back.value, wide));
  back.value = program.cast(place_of(program, out), narrow);

  Statement update = statement;
  update.target = out.target;
  const ExprId previous = previous_of(program, out.target, statement.subscripts);
  const ExprId narrow_previous = previous_in(program, statement.value).value();
  update.value =
      program.cast(replace(program, statement.value, {{narrow_previous, program.cast(previous, narrow)}}), wide);
  return {out, update, back};
}

}  // namespace

void widen_atomic_updates(Program& program, Statements& statements) {
  Statements result;
  for (const Statement& statement : statements) {
    const bool is_too_narrow = statement.collides && size_of(program.arrays[statement.target].type) < 4;
    const Statements steps = is_too_narrow ? through_wider_copy(program, statement) : Statements{statement};
    result.insert(result.end(), steps.begin(), steps.end());
  }
  statements = std::move(result);
}

}  // namespace arrayjit::compiler
