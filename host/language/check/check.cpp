#include <cmath>

#include "core/types.hpp"
#include "language/check/constants.hpp"
#include "language/check/control.hpp"
#include "language/check/expressions.hpp"
#include "language/check/storage.hpp"
#include "language/fail.hpp"
#include "language/language.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// Like data from a file, a default may lose nothing but float rounding on its way to the declared type.
Checked::Default default_of(const Declaration& scalar, Environment& environment) {
  const Source& source = *environment.program().source;
  const Location place = start_of(*scalar.value);
  const DType type = *scalar.type;
  if (const auto* large = std::get_if<std::uint64_t>(&scalar.value->value); large != nullptr && type == DType::u64)
    return *large;
  const Value value = Expressions(environment).value(*scalar.value);
  const auto* constant = std::get_if<Constant>(&value);
  if (constant == nullptr) fail(source, place, "a default is a constant, with no cast or random number in it");

  environment.numbers().require_room(type, value, scalar.name, place);
  const double real = as_real(*constant);
  if (is_inexact(type) && !overflows(*constant, type))
    return is_complex(type) ? Checked::Default{as_complex(*constant)} : real;
  const bool is_whole_real =
      std::holds_alternative<double>(*constant) && real == std::trunc(real) && std::abs(real) < 0x1p63;
  const Constant whole = is_whole_real ? Constant{static_cast<std::int64_t>(real)} : *constant;
  if (is_inexact(type) || std::holds_alternative<LargeInteger>(whole) || !can_store(environment.program(), type, whole))
    fail(source, place, "the default of {} is {}, which {} cannot hold", scalar.name, spelling(*constant),
         name_of(type));
  return static_cast<std::int64_t>(*as_exact(whole));
}

Checked check_once(const Syntax& syntax, const Signature& signature, Widenings& widenings) {
  Checked checked;
  checked.program.source = syntax.source;
  Environment environment(syntax, signature, checked.program, widenings);
  for (const Declaration& scalar : syntax.declarations) {
    if (scalar.is_array() && scalar.value)
      checked.defaults[*environment.find_array(scalar.name)] = default_of(scalar, environment);
  }
  for (const RoutineSyntax& routine : syntax.routines) {
    environment.begin_routine(routine.name);
    add_block(routine.body, environment);
  }
  return checked;
}

}  // namespace

Checked check(const Syntax& syntax, const Signature& signature) {
  Widenings widenings;
  for (std::size_t pass = 1;; ++pass) {
    widenings.latest.reset();
    Checked checked = check_once(syntax, signature, widenings);
    if (!widenings.latest) return checked;
    const auto& [name, place] = *widenings.latest;
    if (pass == max_widening_passes)
      fail(*syntax.source, place, "the type of {} depends on too long a chain of later assignments; declare it", name);
  }
}

}  // namespace arrayjit::language
