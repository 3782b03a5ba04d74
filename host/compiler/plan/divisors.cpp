#include "compiler/access.hpp"
#include "compiler/division.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/reductions.hpp"
#include "compiler/running.hpp"

namespace arrayjit::compiler {
namespace {

/// Each split may add a statement for the values that it leaves over.
constexpr int most_splits = 3;

/// An index that is better counted as `quotient * divisor + remainder`.
struct Split {
  IndexId index;
  std::int64_t divisor;
};

/// A split of one of `candidates` that would rid some subscript of a division. The largest divisor goes first, since
/// its factors can then split the remainder.
std::optional<Split> find_split(const Program& program, ExprId root, const Indices& candidates) {
  std::optional<Split> split;
  for (const ExprId load : loads_in(program, root)) {
    visit(program, load, [&](ExprId id) {
      const auto divisor = divisor_of(program, id);
      if (!divisor) return true;
      const language::Affine rest = divided(affine_form(program, program[id].operands[0]), *divisor).second;
      if (rest.constant != 0 || rest.terms.size() != 1 || rest.terms.begin()->second != 1) return true;
      const auto index = as_index(program, rest.terms.begin()->first);
      if (!index || !contains(candidates, *index) || program.indices[*index].extent < 2 * *divisor ||
          step_of(program, load, *index) == 1)
        return true;
      const bool is_coarser = split && split->index == *index && *divisor % split->divisor == 0 &&
                              program.indices[*index].extent % *divisor == 0;
      if (!split || is_coarser) split = {*index, *divisor};
      return true;
    });
  }
  return split;
}

/// The two new indices, and what the old one is in terms of them.
std::pair<Indices, ExprId> parts_of(Program& program, Split split) {
  const language::Index whole = program.indices[split.index];
  const Indices parts{program.indices.add({whole.name + ".high", whole.extent / split.divisor}),
                      program.indices.add({whole.name + ".low", split.divisor})};
  return {parts, expression_of(program, {{{program.index(parts[0]), split.divisor}, {program.index(parts[1]), 1}}})};
}

Indices with_parts(Indices indices, IndexId whole, const Indices& parts) {
  indices.insert(indices.erase(std::ranges::find(indices, whole)), parts.begin(), parts.end());
  return indices;
}

ExprId with_terms_split(Program& program, ExprId id) {
  const Expr& expr = program[id];
  if (expr.op != Op::reduce || gives_position(expr.reducer()) || expr.is_pinned || !has_constant_limits(program, id))
    return id;
  const auto split = find_split(program, expr.operands[0], bound_indices(program, id));
  if (!split || program.indices[split->index].extent % split->divisor != 0) return id;

  const auto [parts, value] = parts_of(program, *split);
  std::vector<Binding> bindings;
  for (const IndexId index : with_parts(bound_indices(program, id), split->index, parts)) {
    bindings.push_back({index, program.integer(program.indices[index].extent)});
  }
  const ExprId body = rewrite(program, substitute(program, expr.operands[0], {{split->index, value}}),
                              [&](ExprId part) { return without_division(program, part); });
  return with_terms_split(program, with_terms(program, id, bindings, body));
}

Statement with_index_replaced(Program& program, Statement statement, IndexId index, const Indices& parts,
                              ExprId value) {
  statement.indices = with_parts(statement.indices, index, parts);
  for (ExprId& subscript : statement.subscripts) subscript = substitute(program, subscript, {{index, value}});
  statement.value = substitute(program, statement.value, {{index, value}});
  rewrite(program, statement, [&](ExprId id) { return without_division(program, id); });
  return statement;
}

/// The index that vectors would run along, and those whose remainder alone picks an operand of a reduction, which is
/// then reused. The others divide only once a row, and may be the rows of a fused kernel.
Indices worth_splitting(Program& program, const Statement& statement) {
  Indices indices;
  if (scan_in(program, statement.value)) return indices;
  if (const auto finest = finest_index(program, place_of(program, statement))) indices.push_back(*finest);
  for (const ExprId reduction : outer_reductions(program, statement.value)) {
    for (const ExprId load : loads_in(program, reduction)) {
      const auto blank = [&](ExprId id) {
        return program[id].op == Op::modulo && divisor_of(program, id) ? program.integer(0) : id;
      };
      const Indices periodic = except(program.free_indices(load), program.free_indices(rewrite(program, load, blank)));
      indices = joined(indices, except(periodic, except(periodic, statement.indices)));
    }
  }
  return indices;
}

bool may_split(Program& program, const Statement& statement, Split split) {
  // The subscripts would get another copy of it than the value, where the schedule finds it.
  if (program.contains_reduction(place_of(program, statement))) return false;
  // The updates of one element are rounded once, so they must stay in one statement.
  return !statement.collides || program.indices[split.index].extent % split.divisor == 0 ||
         contains(statement.subscripts, program.index(split.index));
}

void add_split(Program& program, Statement statement, int splits_left, Statements& output) {
  const auto split =
      find_split(program, statement.value, splits_left > 0 ? worth_splitting(program, statement) : Indices{});
  if (!split || !may_split(program, statement, *split)) {
    rewrite(program, statement, [&](ExprId id) { return with_terms_split(program, id); });
    output.push_back(std::move(statement));
    return;
  }
  const auto [parts, value] = parts_of(program, *split);
  add_split(program, with_index_replaced(program, statement, split->index, parts, value), splits_left - 1, output);
  const language::Index whole = program.indices[split->index];
  const std::int64_t left_over = whole.extent % split->divisor;
  if (left_over == 0) return;
  const IndexId last = program.indices.add({whole.name + ".low", left_over});
  const ExprId from_end = expression_of(program, {{{program.index(last), 1}}, whole.extent - left_over});
  add_split(program, with_index_replaced(program, statement, split->index, {last}, from_end), 0, output);
}

}  // namespace

void split_by_divisors(Program& program, Statements& statements) {
  Statements output;
  for (Statement& statement : statements) add_split(program, std::move(statement), most_splits, output);
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
