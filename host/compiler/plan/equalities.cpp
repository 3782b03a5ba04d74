#include <set>

#include "compiler/plan/inliner.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/reductions.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// Comparing a key with fewer values than this, a vector at a time, is as quick as one update at that key.
constexpr double least_scattered_values = 32;

/// An index, and the one value of it for which a term may be other than zero.
struct Solution {
  IndexId index;
  ExprId value;
};

std::vector<Solution> solutions_of(const Program& program, ExprId term) {
  std::vector<Solution> solutions;
  std::set<ExprId> factors{term};  // Whatever makes the term zero by being zero. Operands have lower ids.
  while (!factors.empty()) {
    const Expr& expr = program[factors.extract(std::prev(factors.end())).value()];
    // A float factor is no mask, since zero times an infinity is NaN.
    if (expr.op == Op::logical_and || (expr.op == Op::multiply && !is_float(expr.type))) {
      factors.insert(expr.operands.begin(), expr.operands.end());
    } else if (expr.op == Op::cast || (expr.op == Op::select && is_zero(program[expr.operands[2]]))) {
      factors.insert(expr.operands[0]);
    } else if (expr.op == Op::equal) {
      for (const int side : {0, 1}) {
        const auto index = as_index(program, expr.operands[side]);
        const ExprId value = expr.operands[1 - side];
        if (index && !program.depends_on(value, *index)) solutions.push_back({*index, value});
      }
    }
  }
  return solutions;
}

/// A solution for one of `indices`, brought within its range. The term's own test fails where that has moved it.
std::optional<Solution> solve(Program& program, ExprId term, const Indices& indices) {
  for (auto [index, value] : solutions_of(program, term)) {
    const std::int64_t last = program.indices[index].extent - 1;
    if (!contains(indices, index) || last < 1 || program.contains_reduction(value)) continue;
    if (program.range(value).low < 0) value = program.apply(Op::max, {value, program.integer(0)});
    if (program.range(value).high > last) value = program.apply(Op::min, {value, program.integer(last)});
    return Solution{index, value};
  }
  return std::nullopt;
}

ExprId gathered(Program& program, ExprId id) {
  if (!is_plain_sum(program, id)) return id;
  const auto solution = solve(program, program[id].operands[0], bound_indices(program, id));
  if (!solution) return id;
  const ExprId term = substitute(program, program[id].operands[0], {{solution->index, solution->value}});
  std::vector<Binding> bindings = program.bindings(id);
  std::erase_if(bindings, [&](const Binding& binding) { return binding.index == solution->index; });
  // A sum starts from 0.0, and so is never -0.0.
  if (bindings.empty()) return program.apply(Op::add, {program.integer(0, program[id].type), term});
  return gathered(program, with_terms(program, id, bindings, term));
}

/// Appends the statements that compute a sum by updates, and gives the load that stands for it.
std::optional<ExprId> scattered(Program& program, ExprId sum, const std::string& name, Statements& output) {
  const Indices results = program.free_indices(sum);
  ExprId term = program[sum].operands[0];
  const double elements = iterations(program, results);
  const bool is_oversized = elements > least_oversize && elements > oversize_of(program);
  if (!is_plain_sum(program, sum) || program.contains_reduction(term) || is_oversized) return std::nullopt;
  Indices rest = results;
  std::vector<ExprId> subscripts;
  for (const IndexId index : results) subscripts.push_back(program.index(index));
  while (const auto solution = solve(program, term, rest)) {
    term = substitute(program, term, {{solution->index, solution->value}});
    for (ExprId& subscript : subscripts)
      subscript = substitute(program, subscript, {{solution->index, solution->value}});
    rest = without(rest, solution->index);
  }
  if (iterations(program, except(results, rest)) < least_scattered_values) return std::nullopt;

  const Statement zeros = define_intermediate(program, name, results, program.integer(0, program[sum].type));
  const ExprId update = program.apply(Op::add, {previous_of(program, zeros.target, subscripts), term});
  output.push_back(zeros);
  output.push_back({zeros.target, joined(bound_indices(program, sum), rest), subscripts, update, true});
  return place_of(program, zeros);
}

}  // namespace

void solve_equalities(Program& program, Statements& statements, const Target& target) {
  Statements output;
  for (Statement& statement : statements) {
    rewrite(program, statement, [&](ExprId id) { return gathered(program, id); });
    std::map<ExprId, ExprId> replacements;
    // A GPU's updates would land in any order.
    for (const ExprId sum : target.workgroups ? std::vector<ExprId>{} : outer_reductions(program, statement.value)) {
      const std::string name = program.arrays[statement.target].name + ".keyed";
      if (const auto load = scattered(program, sum, name, output)) replacements[sum] = *load;
    }
    replace(program, statement, std::move(replacements));
    output.push_back(std::move(statement));
  }
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
