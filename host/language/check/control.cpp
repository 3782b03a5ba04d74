#include "language/check/control.hpp"

#include "language/check/calls.hpp"
#include "language/check/expressions.hpp"
#include "language/check/statements.hpp"

namespace arrayjit::language {
namespace {

/// Those that no statement can make untrue.
std::vector<ExprId> lasting(const Program& program, std::vector<ExprId> facts) {
  std::erase_if(facts, [&](ExprId fact) { return reads_arrays(program, fact); });
  return facts;
}

Block checked_body(const BlockSyntax& body, std::vector<ExprId> facts, Environment& environment) {
  return environment.nested(targets_of(body), lasting(environment.program(), std::move(facts)),
                            [&] { add_block(body, environment); });
}

ExprId condition_of(const Control& control, Environment& environment) {
  Numbers& numbers = environment.numbers();
  const Value value = Expressions(environment, control.head).value(control.head.value);
  return numbers.convert(numbers.truth(value), DType::boolean);
}

For checked_for(const Control& control, Environment& environment) {
  Program& program = environment.program();
  const Term& variable = control.head.value;
  const auto [start, end] = Expressions(environment, control.head).bounds(variable);
  const std::int64_t least = tight_range(program, start).low;
  const std::int64_t beyond = tight_range(program, end).high;
  const CounterId counter = program.counters.add(
      {variable.name, {least, beyond > least ? beyond - 1 : least}, environment.counters().size()});

  environment.counters()[variable.name] = counter;
  const ExprId value = program.counter(counter);
  Block body =
      checked_body(control.body, {program.apply(Op::less_equal, {start, value}), program.apply(Op::less, {value, end})},
                   environment);
  environment.counters().erase(variable.name);
  return {counter, start, end, control.is_reversed, std::move(body)};
}

While checked_while(const Control& control, Environment& environment) {
  ExprId condition{};
  Block body = environment.nested(targets_of(control.body), {}, [&] {
    condition = condition_of(control, environment);
    add_block(control.body, environment);
  });
  return {condition, std::move(body)};
}

If checked_if(const Control& control, Environment& environment) {
  const ExprId condition = condition_of(control, environment);
  Block body = checked_body(control.body, {condition}, environment);
  const ExprId opposite = environment.program().apply(Op::logical_not, {condition});
  return {condition, std::move(body), checked_body(control.otherwise, {opposite}, environment)};
}

}  // namespace

void add_block(const BlockSyntax& block, Environment& environment) {
  for (const StatementSyntax& statement : block) {
    const auto* control = std::get_if<Control>(&statement);
    if (const auto* assignment = std::get_if<Assignment>(&statement)) {
      add_statement(*assignment, environment);
    } else if (control == nullptr) {
      add_call(std::get<Call>(statement), environment);
    } else if (control->kind == Control::Kind::branch) {
      environment.add(checked_if(*control, environment));
    } else {
      ++environment.recurrences().loops;
      control->kind == Control::Kind::for_loop ? environment.add(checked_for(*control, environment))
                                               : environment.add(checked_while(*control, environment));
      --environment.recurrences().loops;
    }
  }
}

}  // namespace arrayjit::language
