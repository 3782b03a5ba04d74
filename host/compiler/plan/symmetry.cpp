#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// Smaller squares have too much on their diagonal, and fewer terms do not repay the mirroring.
constexpr std::int64_t least_side = 256;
constexpr double least_terms = 64;

/// One spelling for all orders of the operands whose order cannot show.
ExprId canonical(Program& program, ExprId root) {
  return rewrite(program, root, [&](ExprId id) {
    Expr expr = program[id];
    const auto sorted = [&](ExprId part) {
      Expr difference = program[part];
      if (difference.op == Op::subtract) std::ranges::sort(difference.operands);
      return program.add(std::move(difference));
    };
    const bool drops_sign = expr.op == Op::abs || (expr.op == Op::multiply && expr.operands[0] == expr.operands[1]);
    if (drops_sign && is_float(expr.type)) std::ranges::transform(expr.operands, expr.operands.begin(), sorted);
    if (expr.op == Op::add || expr.op == Op::multiply) std::ranges::sort(expr.operands);
    return program.add(std::move(expr));
  });
}

/// Whether a reduction gives the same if its last two results change places.
bool is_symmetric(Program& program, ExprId reduction, const Indices& results) {
  if (results.size() < 2 || program[reduction].is_pinned || gives_position(program[reduction].reducer())) return false;
  const IndexId row = results[results.size() - 2];
  const IndexId column = results.back();
  const std::int64_t side = program.indices[row].extent;
  if (side < least_side || side != program.indices[column].extent ||
      iterations(program, bound_indices(program, reduction)) < least_terms) {
    return false;
  }
  const ExprId swapped = replace(
      program, reduction, {{program.index(row), program.index(column)}, {program.index(column), program.index(row)}});
  return canonical(program, swapped) == canonical(program, reduction);
}

}  // namespace

void mirror_symmetric_reductions(Program& program, Statements& statements) {
  Statements output;
  for (Statement& statement : statements) {
    // An intermediate may never need to exist whole, and mirroring would make it.
    const bool is_stored_anyway = program.arrays[statement.target].role != Role::tmp && !statement.collides;
    std::map<ExprId, ExprId> mirrored;
    for (const ExprId reduction : outer_reductions(program, statement.value)) {
      const Indices results = used_by(program, reduction, statement.indices);
      if (!is_stored_anyway || !is_symmetric(program, reduction, results)) continue;
      const auto relates = [&](ExprId margin) {
        return depends_on_all(program, margin, {results.end() - 2, results.end()});
      };
      if (std::ranges::any_of(margins_around(program, statement.value).at(reduction), relates)) continue;
      const ExprId is_lower =
          program.apply(Op::less_equal, {program.index(results.back()), program.index(results[results.size() - 2])});
      const ExprId half = program.apply(Op::select, {is_lower, reduction, program.integer(0, program[reduction].type)});
      output.push_back(define_intermediate(program, program.arrays[statement.target].name + ".lower", results, half));
      std::vector<ExprId> across = output.back().subscripts;
      std::swap(across.back(), across[across.size() - 2]);
      mirrored[reduction] = program.apply(
          Op::select, {is_lower, place_of(program, output.back()), program.load(output.back().target, across)});
    }
    replace(program, statement, std::move(mirrored));
    output.push_back(std::move(statement));
  }
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
