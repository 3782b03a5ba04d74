#include <cmath>
#include <set>

#include "compiler/plan/inliner.hpp"
#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {
namespace {

/// Sparing one element its place may always cost this many operations.
constexpr double least_recomputing_budget = 8e6;
/// Attention with its gradient needs about three times the code. A chain of stencils needs more at every step.
constexpr double most_code_growth = 8;

/// An element may cost about one pass over the routine's data. Attention's N by N scores cost a few times D * D each,
/// which is less than the N * D of its data whenever they are oversized. A product of oversized matrices costs N * N
/// for each element of its operand, which is more; and in a chain, each would multiply the work again.
bool is_worth_recomputing(const Program& program, const Statement& producer, const std::vector<Use>& uses) {
  if (!program.contains_reduction(producer.value)) return true;
  double evaluations = 0;
  for (const Use& use : uses) evaluations += use.evaluations;
  const double repeats = evaluations / iterations(program, producer.indices);
  return (repeats - 1) * cost_of(program, producer.value) <= std::max(least_recomputing_budget, data_size(program));
}

/// The operations of a routine, if schedules compute each subexpression once for each value of its own indices.
double shared_work(const Program& program, const Statements& statements) {
  double work = 0;
  for (const Statement& statement : statements) {
    visit(program, statement, [&](ExprId id) {
      const Expr& expr = program[id];
      const double terms = expr.op == Op::reduce ? iterations(program, bound_indices(program, id)) : 0;
      work += iterations(program, program.free_indices(id)) * (is_access(expr) ? 1 : terms + own_cost(program, id));
      return true;
    });
  }
  return work;
}

double total_code(const Program& program, const Statements& statements) {
  double code = 0;
  for (const Statement& statement : statements) code += code_size(program, statement.value);
  return code;
}

/// Sparing the smallest oversized array may double the work. One of 1 GiB is worth 16 times, and one of 40 GiB 100.
bool is_affordable(const Program& program, const Statements& written, const Statements& recomputing, double elements) {
  const double most_work_growth = 2 * std::sqrt(elements / least_oversize);
  return shared_work(program, recomputing) <= most_work_growth * shared_work(program, written) &&
         total_code(program, recomputing) <= most_code_growth * total_code(program, written);
}

std::set<ArrayId> find_oversized(const Program& program, const std::vector<Group>& groups, double limit) {
  std::set<ArrayId> oversized;
  for (const Group& group : groups) {
    for (const Statement& statement : group.statements) {
      const double tiles = contains(group.locals, statement.target) ? iterations(program, group.rows) : 1;
      if (iterations(program, statement.indices) / tiles > limit) oversized.insert(statement.target);
    }
  }
  return oversized;
}

/// Makes one assignment to part of an oversized array an assignment to all of it. False if there is none.
bool make_one_whole(Program& program, Statements& statements, const std::set<ArrayId>& oversized) {
  for (auto at = statements.begin(); at != statements.end(); ++at) {
    if (!oversized.contains(at->target) || !assign_by_cases(program, *at)) continue;
    Statements hoisted = {*at};  // Its value now lies under more indices than it has.
    hoist_invariants(program, hoisted);
    statements.insert(statements.erase(at), hoisted.begin(), hoisted.end());
    separate_versions(program, statements);
    return true;
  }
  return false;
}

/// Inlines one oversized array, and gives the statement that this has removed.
std::optional<Statement> recompute_one(Program& program, Statements& statements, const std::set<ArrayId>& oversized) {
  Inliner inliner(program, statements);
  for (std::size_t at = 0; at < statements.size(); ++at) {
    if (!oversized.contains(statements[at].target)) continue;
    Statement producer = statements[at];
    if (node_count(program, producer.value) > most_recomputed_nodes) continue;
    if (const auto uses = inliner.uses_of(at); uses && is_worth_recomputing(program, producer, *uses)) {
      inliner.inline_into(at, *uses);
      statements.erase(statements.begin() + static_cast<std::ptrdiff_t>(at));
      return producer;
    }
  }
  return std::nullopt;
}

std::vector<Group> recompute_above(double limit, Program& program, const Statements& written, const Grouping& group,
                                   Inlined& inlined) {
  Statements statements = written;
  Inlined recomputed;
  double largest = 0;
  while (true) {
    std::vector<Group> groups = group(statements);
    const std::set<ArrayId> oversized = find_oversized(program, groups, limit);
    if (make_one_whole(program, statements, oversized)) continue;
    const std::optional<Statement> producer = recompute_one(program, statements, oversized);
    if (!producer) {
      inlined.merge(recomputed);
      return groups;
    }
    recomputed[producer->target] = "it is too large to store, so each reader computes it again";
    const double elements = iterations(program, producer->indices);
    largest = std::max(largest, elements);
    // If this array must be stored, then little is gained by sparing others of about its size.
    if (!is_affordable(program, written, statements, largest))
      return recompute_above(2 * elements, program, written, group, inlined);
  }
}

}  // namespace

std::vector<Group> recompute_oversized(Program& program, const Statements& statements, const Grouping& group,
                                       Inlined& inlined) {
  return recompute_above(oversize_of(program), program, statements, group, inlined);
}

}  // namespace arrayjit::compiler
