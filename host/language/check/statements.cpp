#include "language/check/statements.hpp"

#include "core/types.hpp"
#include "language/check/builtins.hpp"
#include "language/check/collisions.hpp"
#include "language/check/expressions.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {
namespace {

/// The shape that the first assignment to an array with no declared type gives it.
Shape shape_of_target(const Program& program, const Term& target, std::span<const ExprId> subscripts) {
  Shape shape;
  for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
    if (target.operands[axis].kind != Term::Kind::index) {
      fail(*program.source, start_of(target.operands[axis]),
           "only a bare index can give an axis of {0} its size; declare the shape, as in '{0}: f32[N]'", target.name);
    }
    shape.push_back(program.indices[program[subscripts[axis]].index()].extent);
  }
  return shape;
}

}  // namespace

void add_statement(const Assignment& assignment, Environment& environment) {
  Program& program = environment.program();
  Numbers& numbers = environment.numbers();
  const Term& target = assignment.target;
  const bool is_update = !assignment.update.empty();

  Expressions expressions(environment, assignment);
  Statement statement{{}, expressions.target_indices(), expressions.subscripts(target), {}};
  const std::optional<IndexId> lost = unrecoverable_index(program, statement.indices, statement.subscripts);
  if (lost && !is_update) {
    fail(*program.source, target.place,
         "an element of {} could be written twice, since its subscripts do not determine {}; to add up the values, "
         "write '+='",
         target.name, program.indices[*lost].name);
  }
  statement.collides = lost.has_value();

  Value value = expressions.value(assignment.value);
  const std::optional<ArrayId> known = environment.find_array(target.name);
  statement.target =
      known ? *known
            : environment.define_array(target.name, numbers.type_of(value),
                                       shape_of_target(program, target, statement.subscripts), target.place);
  statement.subscripts = expressions.kept_inside(target, statement.target, statement.subscripts);

  const DType type = program.arrays[statement.target].type;
  if (is_float(numbers.type_of(value)) && !is_float(type) && !environment.has_declared_type(target.name)) {
    fail(*program.source, target.place, "{} is {} and this value is a float; cast the value, or declare the type of {}",
         target.name, name_of(type), target.name);
  }
  if (is_update) {
    const ExprId old =
        statement.collides ? program.add({Op::previous, type}) : program.load(statement.target, statement.subscripts);
    value = apply_builtin(numbers, assignment.update, {old, value}, target.place);
  }
  statement.value = numbers.convert(value, type);

  if (!is_update && covers_target(program, statement)) environment.overwrite(statement.target);
  environment.ensure_values(statement.target);
  program.routines.back().statements.push_back(std::move(statement));
}

}  // namespace arrayjit::language
