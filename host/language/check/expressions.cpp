#include "language/check/expressions.hpp"

#include <algorithm>
#include <cmath>

#include "core/types.hpp"
#include "language/check/builtins.hpp"
#include "language/check/storage.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {
namespace {

bool has_element(const Term& term) {
  return term.kind == Term::Kind::element || std::any_of(term.operands.begin(), term.operands.end(), has_element);
}

Value literal(Program& /*program*/, auto number) { return Constant{number}; }
Value literal(Program& program, std::uint64_t number) {
  return program.integer(static_cast<std::int64_t>(number), DType::u64);
}

}  // namespace

bool is_varying_condition(const Program& program, const Term& term, ExprId subscript) {
  const Expr& expr = program[subscript];
  const bool is_bool = expr.op == Op::cast && program[expr.operands[0]].type == DType::boolean;
  const bool is_cast = term.kind == Term::Kind::call && dtype_named(term.name);
  return is_bool && !is_cast && !program.free_indices(subscript).empty();
}

Expressions::Expressions(Environment& environment)
    : environment_(environment), program_(environment.program()), numbers_(environment.numbers()), domain_(program_) {
  for (const ExprId fact : environment.facts()) domain_.guard(fact, true);
}

Expressions::Expressions(Environment& environment, const Assignment& assignment) : Expressions(environment) {
  target_name_ = assignment.target.name;
  mentions_ = assignment.indices;
  axes_ = infer_extents(assignment, environment);
  ranges_.resize(mentions_.size());
  enter_target(assignment);
}

Value Expressions::value(const Term& term) {
  switch (term.kind) {
    case Term::Kind::index: return ranges_[term.slot].value;
    case Term::Kind::counter: return program_.counter(environment_.counters().at(term.name));
    case Term::Kind::size: return Constant{environment_.size(term.name)};
    case Term::Kind::run_index:
      return program_.add(
          {Op::run_index, DType::i64, {}, static_cast<std::uint64_t>(environment_.run_index(term.name))});
    case Term::Kind::element: {
      const ArrayId array = array_to_read(term);
      if (environment_.named_constants().contains(array)) return environment_.named_constants().at(array);
      return program_.load(array, kept_inside(term, array, subscripts_to_read(term, array)));
    }
    case Term::Kind::call:
      if (term.name == "grad") return gradient(term);
      return term.name == "pad" ? pad(term) : term.name == "merged" ? merged(term.operands[0]) : call(term);
    case Term::Kind::reduction:
    case Term::Kind::ranked: return reduction_once(term);
    case Term::Kind::converted: return converted(term, value(unconverted(term)));
    default: return std::visit([&](auto number) { return literal(program_, number); }, term.value);
  }
}

Value Expressions::call(const Term& call) {
  const bool is_lazy = call.name == "where" || call.name == "and" || call.name == "or";
  std::vector<Value> arguments;
  for (const Term& operand : call.operands) {
    const bool needed_if = arguments.size() == 1 && call.name != "or";
    arguments.push_back(is_lazy && !arguments.empty() ? guarded(operand, arguments[0], needed_if) : value(operand));
  }
  if (std::any_of(arguments.begin(), arguments.end(), is_typed)) {
    for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i] = beside_typed(call.operands[i], arguments[i]);
  }
  if (call.name == "**") arguments[1] = checked_exponent(arguments[0], arguments[1], call.place);
  return apply_builtin(numbers_, call.name, std::move(arguments), call.place);
}

Value Expressions::beside_typed(const Term& term, const Value& value) {
  const auto* whole = std::get_if<std::int64_t>(std::get_if<Constant>(&value));
  return whole != nullptr && has_element(term) ? program_.integer(*whole) : value;
}

ExprId Expressions::checked_cast(ExprId value, DType type, const Term& target) {
  const ExprId wide = program_.cast(value, DType::i64);
  const ExprId fits = program_.apply(Op::equal, {program_.cast(program_.cast(wide, type), DType::i64), wide});
  const ExprId zero =
      add_check(program_.apply(Op::select, {fits, program_.integer(0), wide}),
                {target.place, 1, fmt::format("{} is {}, as its data is, and cannot hold ", target.name, name_of(type)),
                 "; cast the value, or declare the type of " + target.name});
  return program_.cast(program_.apply(Op::add, {wide, zero}), type);
}

/// A negative power of an integer is a fraction, unless the integer is 1 or -1.
Value Expressions::checked_exponent(const Value& base, const Value& exponent, Location place) {
  const auto* constant = std::get_if<Constant>(&base);
  const DType type = numbers_.type_of(exponent);
  if (is_inexact(numbers_.type_of(base)) || (constant != nullptr && std::abs(as_real(*constant)) == 1) ||
      std::holds_alternative<Constant>(exponent) || !is_signed_integer(type))
    return exponent;
  const ExprId wide = numbers_.convert(exponent, DType::i64);
  if (domain_.proves_at_least(wide, 0)) return exponent;
  const ExprId zero = add_check(program_.apply(Op::min, {wide, program_.integer(0)}),
                                {place, 1, "an integer to the power ", " is a fraction; make the base a float"});
  return program_.cast(program_.apply(Op::max, {wide, zero}), compute_type(type));
}

/// The value of a term that is needed only where `condition` is `holds`.
Value Expressions::guarded(const Term& term, const Value& condition, bool holds) {
  if (numbers_.truth(condition) == Value{Constant{holds}}) return value(term);
  domain_.guard(numbers_.convert(condition, DType::boolean), holds);
  ++conditions_;
  const Value result = value(term);
  --conditions_;
  domain_.release();
  return result;
}

Value Expressions::pad(const Term& call) {
  const Term& element = unconverted(call.operands[0]);
  const ArrayId array = array_to_read(element);
  const std::vector<ExprId> at = subscripts_to_read(element, array);
  std::optional<ExprId> inside;
  const auto require = [&](Op op, ExprId a, ExprId b) {
    const ExprId comparison = program_.apply(op, {a, b});
    inside = inside ? program_.apply(Op::logical_and, {*inside, comparison}) : comparison;
  };
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    const std::int64_t extent = program_.arrays[array].shape[axis];
    if (!domain_.proves_at_least(at[axis], 0)) require(Op::less_equal, program_.integer(0), at[axis]);
    if (!domain_.proves_below(at[axis], extent)) require(Op::less, at[axis], program_.integer(extent));
  }
  const Value condition = inside ? Value{*inside} : Value{Constant{true}};
  const Value other = beside_typed(call.operands[1], guarded(call.operands[1], condition, false));
  return numbers_.apply(Op::select, {condition, converted(call.operands[0], program_.load(array, at)), other},
                        call.place);
}

Value Expressions::merged(const Term& argument) {
  const Term& element = unconverted(argument);
  const ArrayId original = *environment_.find_array(element.name);
  if (program_.arrays[original].role == Role::tmp) {
    fail(*program_.source, element.place,
         "{} is an intermediate, so no other stream has it to merge; declare it as an out", element.name);
  }
  std::optional<Merged>& merged = program_.routines.back().merged;
  if (!merged) {
    const ArrayDecl like = program_.arrays[original];
    merged = {original, program_.arrays.add({"merged(" + like.name + ")", Role::merged, like.type, like.shape})};
  } else if (merged->original != original) {
    fail(*program_.source, element.place,
         "this routine merges {} already, and the merge buffer holds one array; merge {} in another",
         program_.arrays[merged->original].name, element.name);
  }
  return converted(argument, program_.load(merged->array, kept_inside(element, merged->array, subscripts(element))));
}

Value Expressions::gradient(const Term& call) {
  const Source& source = *program_.source;
  std::vector<ExprId> loads;
  for (const Term& operand : call.operands) {
    const Term& element = unconverted(operand);
    if (element.kind != Term::Kind::element) {  // A function has been given something else.
      fail(source, start_of(operand), "grad takes the name of a scalar and an element of an array: grad(loss, w[i])");
    }
    const ArrayId array = array_to_read(element);
    const DType type = program_.arrays[array].type;
    if (loads.empty() && !element.operands.empty())
      fail(source, element.place,
           "grad differentiates a scalar, and {0} has axes; assign a sum of {0}, or one element, to a scalar first",
           element.name);
    if (!is_float(type)) {
      fail(source, element.place, "grad needs floats, but {} is {}; {}", element.name, name_of(type),
           !is_complex(type) ? "cast it, or write its numbers with a decimal point"
           : loads.empty()   ? "take real(...) or abs(...) of a complex loss"
                             : "make a complex array from two real ones, and take the grad by those");
    }
    loads.push_back(program_.load(array, kept_inside(element, array, subscripts(element))));
  }
  return program_.gradient(loads[0], loads[1], {call.place});
}

/// `inner` as the types of the parameters that it is passed through.
Value Expressions::converted(const Term& argument, const Value& inner) {
  if (argument.kind != Term::Kind::converted) return inner;
  const Value given = converted(argument.operands[0], inner);
  const DType type = *dtype_named(argument.name);
  numbers_.require_room(type, given, "the parameter", argument.place);
  if (!is_inexact(type) && is_float(numbers_.type_of(given))) {
    fail(*program_.source, argument.place, "this argument is a float, but its parameter is {0}; cast it with {0}(...)",
         argument.name);
  }
  if (!is_inexact(type) && !is_typed(given) && !can_store(program_, type, given)) {
    fail(*program_.source, argument.place, "this argument is {}, but its parameter is {}, which cannot hold it",
         spelling(std::get<Constant>(given)), argument.name);
  }
  return numbers_.convert(given, type);
}

ArrayId Expressions::array_to_read(const Term& element) {
  const ArrayId array = *environment_.find_array(element.name);
  environment_.ensure_values(array);
  return array;
}

std::vector<ExprId> Expressions::subscripts_to_read(const Term& element, ArrayId array) {
  std::vector<ExprId> at = subscripts(element);
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    if (program_.arrays[array].shape[axis] <= 2 || !is_varying_condition(program_, element.operands[axis], at[axis]))
      continue;
    fail(*program_.source, start_of(element.operands[axis]),
         "this condition counts as 0 or 1, and is not a mask; write where(condition, {}[i], other), or cast it with "
         "i64(...)",
         element.name);
  }
  if (element.name == target_name_) reads_of_target_.push_back({at, element.place});
  return at;
}

std::vector<ExprId> Expressions::subscripts(const Term& element) {
  std::vector<ExprId> values;
  values.reserve(element.operands.size());
  for (const Term& subscript : element.operands) values.push_back(integer(subscript, "subscript"));
  return values;
}

ExprId Expressions::integer(const Term& term, std::string_view role) { return as_integer(term, value(term), role); }

ExprId Expressions::as_integer(const Term& term, const Value& result, std::string_view role) {
  const DType type = numbers_.type_of(result);
  if (!is_inexact(type)) return numbers_.convert(result, DType::i64);
  if (is_complex(type)) fail(*program_.source, start_of(term), "a {} is an integer, but this is complex", role);
  if (term.kind == Term::Kind::element && term.operands.empty()) {
    fail(*program_.source, term.place,
         "{} is a scalar of type {}, so it cannot be a {}; an index needs a name of its own", term.name, name_of(type),
         role);
  }
  fail(*program_.source, start_of(term), "a {} is an integer, but this is {}; divide with '//', or cast with i64(...)",
       role, name_of(type));
}

std::vector<ExprId> Expressions::kept_inside(const Term& element, ArrayId array, std::vector<ExprId> subscripts) {
  for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
    subscripts[axis] = keep_inside(subscripts[axis], array, axis, start_of(element.operands[axis]));
  }
  return subscripts;
}

ExprId Expressions::keep_inside(ExprId subscript, ArrayId array, std::size_t axis, Location place) {
  const std::int64_t extent = program_.arrays[array].shape[axis];
  if (domain_.proves_at_least(subscript, 0) && domain_.proves_below(subscript, extent)) return subscript;
  if (const auto found = checked_.find({array, axis, subscript}); found != checked_.end()) return found->second;

  const std::string outside =
      fmt::format("out of range for axis {} of {}, whose size is {}", axis, program_.arrays[array].name, extent);
  if (const auto example = domain_.find_counterexample(subscript, extent)) {
    const auto [low, high] = example->value;
    const std::string value = low == high ? fmt::format(" is {}{}, which", low, example->point) : example->point;
    const bool is_from_end = high < 0 && program_.free_indices(subscript).empty();
    const bool reads_back = high < 0 && program_.arrays[array].name == target_name_ && !reads_of_target_.empty();
    fail(*program_.source, place, "this subscript{} is {}; {}", value, outside,
         is_from_end  ? "a negative one does not count from the end"
         : reads_back ? "a recurrence needs a 'for' loop; to shift the old values, use pad or where"
                      : "narrow the range, or use pad or where");
  }
  const ExprId checked = add_check(subscript, {place, extent, "subscript ", " is " + outside});
  if (conditions_ == 0) checked_[{array, axis, subscript}] = checked;
  return checked;
}

ExprId Expressions::add_check(ExprId value, Check check) {
  return program_.add(
      {Op::checked, DType::i64, {value}, static_cast<std::uint64_t>(program_.checks.add(std::move(check)))});
}

}  // namespace arrayjit::language
