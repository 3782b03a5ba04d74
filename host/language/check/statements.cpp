#include "language/check/statements.hpp"

#include "core/types.hpp"
#include "language/check/builtins.hpp"
#include "language/check/expressions.hpp"
#include "language/check/storage.hpp"
#include "language/fail.hpp"
#include "language/ir/collisions.hpp"
#include "language/syntax/precedence.hpp"

namespace arrayjit::language {
namespace {

/// The shape that the first assignment to an array with no declared type gives it.
Shape shape_of_target(const Program& program, const Term& target, const Expressions& expressions) {
  const std::string own_name = target.name.substr(target.name.rfind('.') + 1);
  const std::string example = own_name == target.name ? own_name : "tmp " + own_name;  // In a function.
  Shape shape;
  for (std::size_t axis = 0; axis < target.operands.size(); ++axis) {
    if (target.operands[axis].kind != Term::Kind::index) {
      fail(*program.source, start_of(target.operands[axis]),
           "only a bare index can give an axis of {0} its size; declare the shape, as in '{1}: f32[N]'", target.name,
           example);
    }
    const Term& index = target.operands[axis];
    const std::optional<std::int64_t> size = expressions.axis_size(index.slot);
    if (!size) {
      fail(*program.source, index.place,
           "shapes are fixed, so a range that {1} cannot give an axis of {0} its size; declare the shape, as in '{2}: "
           "f32[N]'",
           target.name, index.operands.size() > 1 ? "has a lower bound" : "varies", example);
    }
    shape.push_back(*size);
  }
  return shape;
}

/// A comparison of an index that stands in a subscript under nothing but operators, as in `(i < N - 2) + 1`; or null.
const Term* compared_index(const Term& term) {
  const Precedence precedence = term.kind == Term::Kind::call ? infix_precedence(term.name) : Precedence::none;
  if (precedence == Precedence::none) return nullptr;
  for (const Term& operand : term.operands) {
    if (precedence == Precedence::comparison && operand.kind == Term::Kind::index) return &term;
    if (const Term* inner = compared_index(operand)) return inner;
  }
  return nullptr;
}

/// A condition in a subscript sends many points to one element. Unless it sorts them into all the bins of the axis, it
/// was meant for a range or a mask.
void refuse_conditions(const Assignment& assignment, std::span<const ExprId> subscripts, Environment& environment) {
  const Program& program = environment.program();
  const Term& target = assignment.target;
  for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
    const Term& term = target.operands[axis];
    const Term* condition = is_varying_condition(program, term, subscripts[axis]) ? &term : compared_index(term);
    if (condition == nullptr) continue;
    if (!assignment.update.empty()) {
      const Interval bins{0, program.arrays[*environment.find_array(target.name)].shape[axis] - 1};
      if (bins.within(tight_range(program, subscripts[axis]))) continue;
    }
    fail(*program.source, start_of(*condition),
         "this condition counts as 0 or 1, and is neither a range nor a mask; a range is a whole subscript, as in "
         "{0}[i < N], and a mask goes on the right: where(condition, value, {0}[i])",
         target.name);
  }
}

/// A declared type is cast to, but a whole number that it would wrap is a mistake.
void check_constant_fits(const Program& program, const Term& target, DType type, const Value& result) {
  const auto* constant = std::get_if<Constant>(&result);
  if (constant == nullptr || !is_integer(type) || !as_exact(*constant) || can_store(program, type, result)) return;
  fail(*program.source, target.place, "{0} is {1}, which cannot hold {2}; declare a wider type, or cast with {1}(...)",
       target.name, name_of(type), spelling(*constant));
}

/// Whether an integer comes from an element or a constant that `type` may not hold.
bool has_wider_source(Environment& environment, DType type, const Value& value) {
  const auto is_wider = [&](ExprId source) { return !can_store(environment.program(), type, source); };
  return !is_typed(value) || environment.numbers().any_source(std::get<ExprId>(value), is_wider);
}

/// The data gives an inout its type, so floats round to it. Integers must not wrap sooner than their operands would.
void check_input_holds(Environment& environment, const Term& target, DType type, const Value& result) {
  const Program& program = environment.program();
  if (is_inexact(type) || can_store(program, type, result)) return;
  if (size_of(type) >= 4 && !has_wider_source(environment, type, result)) return;
  fail(*program.source, target.place,
       "{0} is {1}, as its data is, and may not hold this {2}; cast the value, or declare the type of {0}", target.name,
       name_of(type), name_of(environment.numbers().type_of(result)));
}

/// Widens an array that has its type from assignments, if it cannot store `result`. That comes of `operand`, which is
/// the right side.
void make_room(Environment& environment, const Assignment& assignment, const Statement& statement, const Value& operand,
               const Value& result) {
  const Program& program = environment.program();
  const Numbers& numbers = environment.numbers();
  const Term& target = assignment.target;
  const std::string& update = assignment.update;
  const DType type = program.arrays[statement.target].type;
  DType needed = is_inexact(type) ? numbers.float_type_of(result) : numbers.type_of(result);
  if (is_inexact(type) && numbers.reads_wide_integers(operand)) {
    needed = DType::f64;
  } else if (!is_inexact(type) && statement.collides && (update == "+" || update == "-" || update == "*")) {
    needed = sum_type(needed);
  } else if (can_store(program, type, result)) {
    return;
  }
  const std::optional<DType> wider = type_holding(type, needed);
  if (!wider) {
    fail(*program.source, target.place,
         "{0} is {1} and this value is {2}, and no type holds both; cast the value, or declare the type of {0}",
         target.name, name_of(type), name_of(needed));
  }
  if (*wider != type) environment.widen(statement.target, *wider, target.place);
}

}  // namespace

void add_statement(const Assignment& assignment, Environment& environment) {
  Program& program = environment.program();
  Numbers& numbers = environment.numbers();
  const Term& target = assignment.target;
  const bool is_update = !assignment.update.empty();

  Expressions expressions(environment, assignment);
  const Reference written{expressions.subscripts(target), target.place};
  Statement statement{{}, expressions.target_indices(), {}, {}};
  const std::optional<IndexId> lost = unrecoverable_index(program, statement.indices, written.subscripts);
  if (lost) refuse_conditions(assignment, written.subscripts, environment);
  if (lost && !is_update) {
    fail(*program.source, target.place,
         "an element of {0} could be written twice, since its subscripts do not determine {1}; to add the values to "
         "what {0} holds, write '+='; to move them, put the subscript on the right side",
         target.name, program.indices[*lost].name);
  }
  if (lost && (assignment.update == "<<" || assignment.update == ">>")) {
    fail(*program.source, target.place,
         "an element of {} could be shifted twice, since its subscripts do not determine {}; sum the counts first",
         target.name, program.indices[*lost].name);
  }
  statement.collides = lost.has_value();

  Value operand = expressions.value(assignment.value);
  const std::optional<ArrayId> known = environment.find_array(target.name);
  statement.target = known ? *known
                           : environment.define_array(target.name, numbers.type_of(operand),
                                                      shape_of_target(program, target, expressions), target.place);
  statement.subscripts = expressions.kept_inside(target, statement.target, written.subscripts);

  const DType type = program.arrays[statement.target].type;
  const bool is_declared = environment.has_declared_type(target.name);
  const bool has_data_type = !is_declared && program.arrays[statement.target].role == Role::inout;
  numbers.require_room(type, operand, target.name, target.place,
                       is_declared ? ", or declare a complex type" : ", or start from a complex value, such as 0j");
  if (is_update) operand = expressions.beside_typed(assignment.value, operand);
  // A plain number that a caller passes is an i64, and mostly a small one.
  if (has_data_type && is_integer(type) && size_of(type) == 4 && is_typed(operand) &&
      numbers.type_of(operand) == DType::i64 && has_wider_source(environment, type, operand))
    operand = expressions.checked_cast(std::get<ExprId>(operand), type, target);
  Value result = operand;
  if (is_update) {
    const ExprId old =
        statement.collides ? program.add({Op::previous, type}) : program.load(statement.target, statement.subscripts);
    result = apply_builtin(numbers, assignment.update, {old, operand}, target.place);
  }
  if (has_data_type && size_of(type) < 4 && !statement.collides && is_typed(result) && !is_float(type) &&
      holds_all(DType::i64, numbers.type_of(result)) && !can_store(program, type, result))
    result = expressions.checked_cast(std::get<ExprId>(result), type, target);
  statement.value = numbers.convert(result, type);
  statement.guard = expressions.guard_of(statement);

  if (is_declared) {
    check_constant_fits(program, target, type, result);
  } else if ((assignment.update == "/" || is_float(numbers.type_of(operand))) && !is_inexact(type)) {
    fail(*program.source, target.place, "{} is {} and this value is a float; cast the value, or declare the type of {}",
         target.name, name_of(type), target.name);
  } else if (has_data_type) {
    check_input_holds(environment, target, type, result);
  } else {
    make_room(environment, assignment, statement, operand, result);
  }

  environment.named_constants().erase(statement.target);
  if (!known && target.operands.empty() && !is_typed(operand) && !environment.is_differentiated(target.name))
    environment.named_constants()[statement.target] = std::get<Constant>(operand);

  if (!is_update && covers_target(program, statement)) environment.overwrite(statement.target);
  environment.ensure_values(statement.target);
  environment.recurrences().write(statement.target, written, expressions.reads_of_target());
  environment.add(std::move(statement));
}

}  // namespace arrayjit::language
