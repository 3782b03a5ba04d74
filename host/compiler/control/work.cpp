#include "compiler/control/work.hpp"

#include <limits>

#include "compiler/access.hpp"
#include "compiler/control/endless.hpp"
#include "compiler/cost.hpp"
#include "compiler/ranges.hpp"

namespace arrayjit::compiler {
namespace {

/// The length of a row of a sparse matrix, for want of the data.
constexpr double likely_length = 32;

/// An operand that this many results share repays a tile of registers.
constexpr double least_reuse = 8;

/// The elements of arrays with axes that bound any of some indices.
std::vector<ExprId> bounds_from_arrays(Program& program, std::vector<ExprId> conditions, const Indices& indices) {
  std::vector<ExprId> loads;
  for (auto index = indices.rbegin(); index != indices.rend() && !conditions.empty(); ++index) {
    const auto [start, end] = take_range(program, conditions, *index);
    for (const ExprId bound : {start, end}) std::ranges::copy(loads_in(program, bound), std::back_inserter(loads));
  }
  std::erase_if(loads, [&](ExprId load) { return program[load].operands.empty(); });
  return loads;
}

double likely_points(Program& program, const std::vector<ExprId>& conditions, const Indices& indices) {
  const double points = iterations(program, indices);
  return bounds_from_arrays(program, conditions, indices).empty() ? points : std::min(points, likely_length);
}

double likely_cost(Program& program, ExprId root) {
  double cost = 0;
  visit(program, root, [&](ExprId id) {
    if (program[id].op != Op::reduce) {
      cost += program.contains_reduction(id) ? 1 : cost_of(program, id);
      return program.contains_reduction(id);
    }
    const MaskedTerms terms = masked_terms(program, id);
    cost +=
        likely_points(program, terms.conditions, bound_indices(program, id)) * (likely_cost(program, terms.value) + 1);
    return false;
  });
  return cost;
}

}  // namespace

double most_work_of(const Program& program, std::span<const Node> nodes) {
  double work = 0;
  for (const Node& node : nodes) {
    if (const auto* statement = std::get_if<Statement>(&node)) {
      work += work_of(program, *statement);
    } else if (const auto* branch = std::get_if<If>(&node)) {
      work += std::max(most_work_of(program, branch->body), most_work_of(program, branch->otherwise));
    } else if (const auto* loop = std::get_if<For>(&node)) {
      language::Affine length = affine_form(program, loop->end);
      length.add(affine_form(program, loop->start), -1);
      const auto [low, high] = program.counters[loop->counter].range;
      const double values = static_cast<double>(high) - static_cast<double>(low) + 1;
      work += std::clamp(static_cast<double>(range_of(program, length).high), 1.0, values) *
              (most_work_of(program, loop->body) + 1);
    } else {
      return std::numeric_limits<double>::infinity();
    }
  }
  return work;
}

double likely_work_of(Program& program, const Statement& statement) {
  const std::vector<ExprId> conditions =
      statement.guard ? conjuncts_of(program, *statement.guard) : std::vector<ExprId>{};
  return likely_points(program, conditions, statement.indices) * (likely_cost(program, statement.value) + 1);
}

bool is_segmented(Program& program, ExprId reduction) {
  if (program[reduction].op != Op::reduce) return false;
  for (const Binding& binding : program.bindings(reduction)) {
    if (is_endless(program, binding)) return true;
  }
  const MaskedTerms terms = masked_terms(program, reduction);
  const Indices bound = bound_indices(program, reduction);
  Indices segments;
  for (const ExprId load : bounds_from_arrays(program, terms.conditions, bound))
    segments = joined(segments, except(program.free_indices(load), segments));
  const auto is_own = [&](ExprId load) {
    return depends_on_all(program, load, segments) && depends_on_any(program, load, bound);
  };
  return !segments.empty() && std::ranges::none_of(data_accesses(program, terms.value), is_own);
}

bool has_reuse(Program& program, const Statement& statement) {
  bool found = false;
  visit(program, statement.value, [&](ExprId id) {
    if (program[id].op != Op::reduce) return program.contains_reduction(id);
    if (is_segmented(program, id)) return false;
    std::set<Indices> sharers;
    for (const ExprId load : data_accesses(program, program[id].operands[0])) {
      const Indices others = except(program.free_indices(id), program.free_indices(load));
      const bool is_operand = depends_on_any(program, load, bound_indices(program, id)) &&
                              depends_on_any(program, load, program.free_indices(id));
      if (is_operand && iterations(program, others) >= least_reuse) sharers.insert(others);
    }
    found = found || sharers.size() > 1;
    return true;
  });
  return found;
}

}  // namespace arrayjit::compiler
