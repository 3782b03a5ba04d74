#include "compiler/plan/plan.hpp"

#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {

Plan plan_routine(Program& program, Statements statements, ArrayId status, const Target& target,
                  const Heuristics& heuristics) {
  extract_checks(program, statements, status);
  contract_pairwise(program, statements);
  simplify(program, statements);
  if (target.fast_fma) fuse_multiply_adds(program, statements);
  separate_versions(program, statements);
  remove_dead_statements(program, statements);
  limit_masked_reductions(program, statements);
  hoist_invariants(program, statements);

  Plan plan;
  inline_producers(program, statements, plan.inlined);
  if (!target.workgroups) store_windowed_operands(program, statements);
  const auto group = [&](Statements final) {
    narrow_index_arithmetic(program, final);
    break_hazards(program, final);
    accumulate_collisions(program, final, target);
    if (target.workgroups) widen_atomic_updates(program, final);
    return group_statements(program, final, target, heuristics);
  };
  plan.groups = recompute_oversized(program, statements, group, plan.inlined);
  split_reductions(program, plan.groups, target, heuristics);
  return plan;
}

}  // namespace arrayjit::compiler
