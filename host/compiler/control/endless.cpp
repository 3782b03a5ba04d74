#include "compiler/control/endless.hpp"

#include <cmath>

#include "compiler/ranges.hpp"
#include "compiler/reductions.hpp"
#include "language/check/domain.hpp"

namespace arrayjit::compiler {
namespace {

/// For want of a better guess, since a term may hold further endless ranges.
constexpr double operations_for_each_term = 100;

/// With fewer results than this for each processor, threads also share the terms of each.
constexpr double results_for_each_processor = 8;

}  // namespace

bool is_endless(const Program& program, const Binding& binding) {
  return is_beyond_any_axis(program, binding.index) && language::is_open_ended(program, binding.limit);
}

bool can_take_in_portions(const Program& program, ExprId reduction) {
  const Binding first = program.bindings(reduction).at(0);
  return !gives_position(program[reduction].reducer()) && is_endless(program, first) &&
         program.free_indices(first.limit).empty();
}

Portions in_portions(Program& program, const Target& target, const Statement& statement, std::size_t depth) {
  const auto apply = [&](Op op, ExprId a, ExprId b) { return program.apply(op, {a, b}); };
  const std::string name = program.arrays[statement.target].name;
  const Reducer reducer = program[statement.value].reducer();
  const DType type = program[statement.value].type;
  std::vector<Binding> bindings = program.bindings(statement.value);
  const IndexId whole = bindings[0].index;
  const auto terms = static_cast<std::int64_t>(std::ceil(target.work_before_return / operations_for_each_term));
  const auto parts = static_cast<std::int64_t>(std::ceil(results_for_each_processor * target.processors /
                                                         std::max(iterations(program, statement.indices), 1.0)));

  std::vector<ExprId> conditions = masked_terms(program, statement.value).conditions;
  const ExprId end =
      take_range(program, conditions, whole, joined(statement.indices, bound_indices(program, statement.value))).end;
  const ExprId portion = program.integer(terms * parts);
  const ExprId rounds = apply(Op::floor_divide, apply(Op::add, end, program.integer(terms * parts - 1)), portion);
  const CounterId counter =
      program.counters.add({name + ".portion", {0, program.indices[whole].extent / (terms * parts)}, depth});

  const Binding part{program.indices.add({"part", parts}), program.integer(parts)};
  const ExprId first =
      expression_of(program, {{{program.counter(counter), terms * parts}, {program.index(part.index), terms}}, 0});
  const IndexId offset = program.indices.add({program.indices[whole].name + ".offset", terms});
  const std::map<IndexId, ExprId> moved{{whole, apply(Op::add, first, program.index(offset))}};
  for (Binding& binding : bindings) binding.limit = substitute(program, binding.limit, moved);
  bindings[0] = {offset, apply(Op::subtract, end, first)};
  const ExprId some =
      program.reduce(reducer, bindings, substitute(program, program[statement.value].operands[0], moved));
  const Statement partial =
      define_intermediate(program, name + ".parts", joined({part.index}, statement.indices), some);

  // The rounds add up one after another, so they need more digits.
  const DType wide = type == DType::f32 && target.f64 ? DType::f64 : type;
  const Statement start =
      define_intermediate(program, name + ".total", statement.indices, identity_of(program, reducer, wide));
  Statement update = start;
  const ExprId total = place_of(program, start);
  update.value = apply(combining_op(reducer), total,
                       program.cast(program.reduce(reducer, {&part, 1}, place_of(program, partial)), wide));
  Statement finish = statement;
  finish.value = program.cast(total, type);
  for (const ArrayId array : {statement.target, partial.target, start.target})
    program.arrays[array].role = Role::carried;
  return {apply(Op::less_equal, end, program.integer(terms)), start,
          For{counter, program.integer(0), rounds, false, {partial, update}}, finish};
}

}  // namespace arrayjit::compiler
