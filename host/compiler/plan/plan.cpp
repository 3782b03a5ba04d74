#include "compiler/plan/plan.hpp"

#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {

Plan plan_routine(Program& program, Statements statements, const SoleUses& later, ArrayId status, const Target& target,
                  const Heuristics& heuristics) {
  extract_checks(program, statements, status);
  expand_statistics(program, statements, true);
  const order::Orderings orderings = lower_sorts(program, statements, target);
  solve_equalities(program, statements, target);
  contract_pairwise(program, statements);
  offset_narrow_bands(program, statements);
  simplify(program, statements);
  invert_rotations(program, statements);
  if (target.fast_fma) fuse_multiply_adds(program, statements);
  separate_versions(program, statements);
  remove_dead_statements(program, statements);
  scan_running_reductions(program, statements, target);
  expand_statistics(program, statements, false);
  limit_masked_reductions(program, statements, target);
  skip_indivisible_terms(program, statements);
  if (!target.workgroups) flush_faint_weights(program, statements);
  if (!target.workgroups) store_windowed_operands(program, statements);
  hoist_invariants(program, statements);

  Plan plan;
  inline_producers(program, statements, plan.inlined);
  solve_equalities(program, statements, target);
  if (scan_running_reductions(program, statements, target)) inline_producers(program, statements, plan.inlined);
  if (reduce_before_gathering(program, statements)) inline_producers(program, statements, plan.inlined);
  count_bits_by_words(program, statements);
  if (!target.workgroups) {
    tabulate_bytes(program, statements);
    store_windowed_operands(program, statements);
    merge_tiny_axes(program, statements);
    mirror_symmetric_reductions(program, statements);
  }
  const auto group = [&](Statements final) {
    fuse_keys(program, final, target, orderings);
    break_hazards(program, final);
    if (!target.workgroups) split_by_divisors(program, final);
    if (!target.workgroups) unroll_fields(program, final, target);
    narrow_integers(program, final, target);
    accumulate_collisions(program, final, target);
    if (target.workgroups) widen_atomic_updates(program, final);
    const Products products = offer_products(program, final, target);
    return group_statements(program, final, products, target, heuristics);
  };
  plan.groups = recompute_oversized(program, statements, group, plan.inlined);
  attach_orderings(program, plan.groups, orderings);
  split_reductions(program, plan.groups, target, heuristics);
  find_needed_elements(program, plan.groups, later);
  return plan;
}

}  // namespace arrayjit::compiler
