#include <cmath>

#include "core/stack.hpp"
#include "core/types.hpp"
#include "language/check/constants.hpp"
#include "language/check/expressions.hpp"
#include "language/check/statements.hpp"
#include "language/fail.hpp"
#include "language/language.hpp"

namespace arrayjit::language {
namespace {

/// Like data from a file, a default may lose nothing but float rounding on its way to the declared type.
std::variant<std::int64_t, double> default_of(const Declaration& scalar, Environment& environment) {
  const Source& source = *environment.program().source;
  const Location place = start_of(*scalar.value);
  const Value value = Expressions(environment).value(*scalar.value);
  const auto* constant = std::get_if<Constant>(&value);
  if (constant == nullptr) fail(source, place, "a default is a constant, with no cast or random number in it");

  const double real = as_real(*constant);
  if (is_float(*scalar.type)) return real;
  const bool is_whole =
      !std::holds_alternative<double>(*constant) || (real == std::trunc(real) && std::abs(real) < 0x1p63);
  const std::int64_t whole = is_whole ? as_integer(*constant) : 0;
  if (!is_whole || !Interval{whole, whole}.within(range_of(*scalar.type)) ||
      (is_unsigned_integer(*scalar.type) && whole < 0)) {
    fail(source, place, "the default of {} is {}, which {} cannot hold", scalar.name, real, name_of(*scalar.type));
  }
  return whole;
}

}  // namespace

Checked check(const Syntax& syntax, const Signature& signature) {
  if (stack_is_short()) return on_long_stack([&] { return check(syntax, signature); });
  Checked checked;
  checked.program.source = syntax.source;
  Environment environment(syntax, signature, checked.program);
  for (const Declaration& scalar : syntax.declarations) {
    if (scalar.is_array() && scalar.value)
      checked.defaults[*environment.find_array(scalar.name)] = default_of(scalar, environment);
  }
  for (const RoutineSyntax& routine : syntax.routines) {
    environment.begin_routine(routine.name);
    for (const Assignment& assignment : routine.assignments) add_statement(assignment, environment);
  }
  return checked;
}

}  // namespace arrayjit::language
