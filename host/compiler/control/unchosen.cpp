#include "compiler/control/unchosen.hpp"

#include "compiler/control/work.hpp"
#include "compiler/ranges.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

using Conditions = std::vector<ExprId>;

/// Whether a condition is quick to test a second time, and no rounding could make it come out otherwise.
bool can_test_again(const Program& program, ExprId condition) {
  bool can = !program.contains_reduction(condition) && !previous_in(program, condition);
  visit(program, condition, [&](ExprId id) {
    const Expr& expr = program[id];
    can = can && (!is_float(expr.type) || expr.op == Op::load || expr.op == Op::constant || expr.op == Op::cast);
    return can;
  });
  return can;
}

/// For each expression that holds a reduction, the conditions that are true at all of its uses.
std::map<ExprId, Conditions> conditions_of_use(Program& program, ExprId root) {
  std::map<ExprId, Conditions> known{{root, {}}};
  // Operands come before their users, so each is reached after all of those.
  for (auto entry = known.end(); entry != known.begin();) {
    --entry;
    const ExprId id = entry->first;
    Conditions outside = entry->second;
    const Expr expr = program[id];
    if (binds_indices(expr.op)) {
      const Indices bound = bound_indices(program, id);
      std::erase_if(outside, [&](ExprId condition) { return depends_on_any(program, condition, bound); });
    }
    for (std::size_t at = 0; at < expr.operands.size(); ++at) {
      if (!program.contains_reduction(expr.operands[at])) continue;
      Conditions here = outside;
      if (at > 0 && (expr.op == Op::select || expr.op == Op::logical_and || expr.op == Op::logical_or)) {
        const bool holds = at == 1 && expr.op != Op::logical_or;
        std::ranges::copy(conjuncts_of(program, expr.operands[0], holds), std::back_inserter(here));
      }
      Conditions& shared = known.try_emplace(expr.operands[at], here).first->second;
      std::erase_if(shared, [&](ExprId condition) { return !contains(here, condition); });
    }
  }
  return known;
}

}  // namespace

void empty_unchosen_ranges(Program& program, Statement& statement) {
  std::map<ExprId, ExprId> emptied;
  for (auto& [id, conditions] : conditions_of_use(program, statement.value)) {
    if (conditions.empty() || !is_segmented(program, id)) continue;
    std::erase_if(conditions, [&](ExprId condition) { return !can_test_again(program, condition); });
    Expr reduction = program[id];
    const std::vector<Binding> bindings = program.bindings(id);
    for (std::size_t at = 0; at < bindings.size(); ++at) {
      const ExprId limit = bindings[at].limit;
      // Results that share a range must go on sharing it.
      Conditions own = conditions;
      std::erase_if(own,
                    [&](ExprId condition) { return !depends_on_all(program, limit, program.free_indices(condition)); });
      if (own.empty() || program[limit].op == Op::constant) continue;
      reduction.operands[2 + 2 * at] =
          program.apply(Op::select, {conjunction_of(program, own).value(), limit, program.integer(0)});
    }
    if (reduction.operands != program[id].operands) emptied[id] = program.add(std::move(reduction));
  }
  if (!emptied.empty()) statement.value = replace(program, statement.value, std::move(emptied));
}

}  // namespace arrayjit::compiler
