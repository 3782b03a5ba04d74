#include <cmath>
#include <set>

#include "compiler/plan/inliner.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/reductions.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// Comparing a key with fewer values than this, a vector at a time, is as quick as one update at that key.
constexpr double least_scattered_values = 32;
/// Under a float mask, a dense product over fewer values than this is as quick as reading at the one that counts.
constexpr double least_gathered_values = 4;
/// Searching a factor for infinities must cost little beside the products that it saves.
constexpr double least_reuse_of_searched = 16;

/// An index, and the one value of it for which a term may be other than zero.
struct Solution {
  IndexId index;
  ExprId value;
  std::optional<ExprId> is_nan = {};  ///< Whether the sum's other terms have a zero times an infinity or a NaN.
};

std::vector<Solution> solutions_of(const Program& program, ExprId term) {
  std::vector<Solution> solutions;
  std::set<ExprId> factors{term};  // Whatever makes the term zero by being zero. Operands have lower ids.
  while (!factors.empty()) {
    const Expr& expr = program[factors.extract(std::prev(factors.end())).value()];
    // A float factor is no plain mask, since zero times an infinity is NaN.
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
  for (const auto& [index, value, is_nan] : solutions_of(program, term)) {
    const std::int64_t last = program.indices[index].extent - 1;
    if (!contains(indices, index) || last < 1 || program.contains_reduction(value)) continue;
    return Solution{index, clamped(program, value, 0, last)};
  }
  return std::nullopt;
}

/// Takes a float product apart, down to the masks and the factors that many terms share.
void add_factors(const Program& program, ExprId id, double terms, std::vector<ExprId>& factors) {
  const Expr& expr = program[id];
  if (expr.op == Op::multiply && factors.size() < most_searched_nodes &&
      (iterations(program, program.free_indices(id)) * least_reuse_of_searched > terms ||
       std::ranges::any_of(expr.operands, [&](ExprId factor) { return !solutions_of(program, factor).empty(); }))) {
    for (const ExprId operand : expr.operands) add_factors(program, operand, terms, factors);
  } else {
    factors.push_back(id);
  }
}

/// Whether `factor` is not finite in some term where `varying` is other than `fixed`, one of which is an index below
/// `extent`. It is if the greatest such value is beyond `fixed`, counting from either end. One pass finds both.
ExprId spoils_other_terms(Program& program, ExprId sum, ExprId factor, ExprId varying, ExprId fixed,
                          std::int64_t extent, Statements& output) {
  const auto from_end = [&](ExprId value, ExprId end) {
    const ExprId near = clamped(program, value, -1, extent);
    return program.apply(Op::select, {program.apply(Op::less, {end, program.integer(1)}), near,
                                      program.apply(Op::subtract, {program.integer(extent - 1), near})});
  };
  const IndexId end = program.indices.add({"end", 2});
  const ExprId is_finite =
      program.apply(Op::less, {program.apply(Op::abs, {factor}), program.real(INFINITY, program[factor].type)});
  const ExprId term =
      program.apply(Op::select, {is_finite, program.integer(-1), from_end(varying, program.index(end))});
  std::vector<Binding> bindings = program.bindings(sum);
  std::erase_if(bindings, [&](const Binding& binding) { return !program.depends_on(term, binding.index); });
  const ExprId greatest = program.reduce(Reducer::max, bindings, term);
  const Indices indices = joined({end}, without(program.free_indices(greatest), end));
  output.push_back(define_intermediate(program, "not_finite", indices, greatest));
  const ExprId is_beyond =
      program.apply(Op::less, {from_end(fixed, program.index(end)), place_of(program, output.back())});
  const auto at = [&](int which) { return substitute(program, is_beyond, {{end, program.integer(which)}}); };
  return program.apply(Op::logical_or, {at(0), at(1)});
}

/// The same as `solve`, for a sum of a float mask times other factors. Appends the searches that `is_nan` reads.
std::optional<Solution> solve_one_hot(Program& program, ExprId sum, const Indices& indices, double least_values,
                                      Statements& output) {
  const ExprId term = program[sum].operands[0];
  if (program[term].op != Op::multiply || !is_float(program[term].type) || program.contains_reduction(term)) return {};
  const Indices bound = bound_indices(program, sum);
  const double terms = iterations(program, bound) * iterations(program, program.free_indices(sum));
  std::vector<ExprId> factors;
  add_factors(program, term, terms, factors);
  for (const ExprId mask : factors) {
    for (const Solution& solution : solutions_of(program, mask)) {
      const std::int64_t extent = program.indices[solution.index].extent;
      ExprId varying = solution.value;
      ExprId fixed = program.index(solution.index);
      if (contains(bound, solution.index)) std::swap(varying, fixed);
      std::vector<ExprId> searched = factors;
      std::erase_if(searched, [&](ExprId factor) {
        return factor == mask ||
               (program[factor].op == Op::cast && !is_float(program[program[factor].operands[0]].type));
      });
      const auto is_shared = [&](ExprId factor) {
        const Indices& own = program.free_indices(factor);
        const Indices all = joined(own, except(program.free_indices(varying), own));
        return iterations(program, all) * least_reuse_of_searched <= terms;
      };
      if (!contains(indices, solution.index) || static_cast<double>(extent) < least_values || terms == 0 ||
          !depends_on_any(program, varying, bound) || depends_on_any(program, fixed, bound) ||
          !std::ranges::all_of(searched, is_shared)) {
        continue;
      }
      Solution found{solution.index, clamped(program, solution.value, 0, extent - 1)};
      for (const ExprId factor : searched) {
        const ExprId spoils = spoils_other_terms(program, sum, factor, varying, fixed, extent, output);
        found.is_nan = found.is_nan ? program.apply(Op::logical_or, {*found.is_nan, spoils}) : spoils;
      }
      return found;
    }
  }
  return std::nullopt;
}

ExprId or_nan(Program& program, ExprId value, std::optional<ExprId> is_nan) {
  return is_nan ? program.apply(Op::select, {*is_nan, program.real(NAN, program[value].type), value}) : value;
}

ExprId gathered(Program& program, ExprId id, Statements& output) {
  if (!is_plain_sum(program, id)) return id;
  const Indices bound = bound_indices(program, id);
  auto solution = solve(program, program[id].operands[0], bound);
  if (!solution) solution = solve_one_hot(program, id, bound, least_gathered_values, output);
  if (!solution) return id;
  const ExprId term = substitute(program, program[id].operands[0], {{solution->index, solution->value}});
  std::vector<Binding> bindings = program.bindings(id);
  std::erase_if(bindings, [&](const Binding& binding) { return binding.index == solution->index; });
  // A sum starts from 0.0, and so is never -0.0.
  const ExprId rest = bindings.empty() ? program.apply(Op::add, {program.integer(0, program[id].type), term})
                                       : gathered(program, with_terms(program, id, bindings, term), output);
  return or_nan(program, rest, solution->is_nan);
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
  const auto one_hot = solve_one_hot(program, sum, results, least_scattered_values, output);
  for (auto solution = one_hot ? one_hot : solve(program, term, rest); solution;
       solution = solve(program, term, rest)) {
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
  return or_nan(program, place_of(program, zeros), one_hot ? one_hot->is_nan : std::nullopt);
}

}  // namespace

void solve_equalities(Program& program, Statements& statements, const Target& target) {
  Statements output;
  for (Statement& statement : statements) {
    rewrite(program, statement, [&](ExprId id) { return gathered(program, id, output); });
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
