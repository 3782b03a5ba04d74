#include "compiler/margins.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/ranges.hpp"

namespace arrayjit::compiler {
namespace {

/// A tile of registers has about this many rows, so across a narrower band most of its work is masked.
constexpr std::int64_t widest_narrow_band = 16;
/// An operand that so many results share makes a product, which needs its subscripts bare.
constexpr double least_reuse_in_band = 8;

bool is_product(const Program& program, ExprId reduction, const Stretch& stretch) {
  const Indices still = except(program.free_indices(reduction), program.free_indices(stretch.band->start));
  const ExprId body = program[reduction].operands[0];
  return program.contains_reduction(body) || std::ranges::any_of(loads_in(program, body), [&](ExprId load) {
           return program.depends_on(load, stretch.index) &&
                  iterations(program, except(still, program.free_indices(load))) >= least_reuse_in_band;
         });
}

ExprId over_window(Program& program, ExprId id) {
  const Expr& expr = program[id];
  if (expr.op != Op::reduce || gives_position(expr.reducer())) return id;
  for (const Stretch& stretch : stretches_of_terms(program, id)) {
    const Indices bound = bound_indices(program, id);
    if (!stretch.band || depends_on_any(program, stretch.band->start, bound) ||
        (stretch.band->width > widest_narrow_band && is_product(program, id, stretch))) {
      continue;
    }
    const language::Index whole = program.indices[stretch.index];
    const IndexId offset = program.indices.add({whole.name + ".offset", stretch.band->width});
    const ExprId position = program.apply(Op::add, {stretch.band->start, program.index(offset)});
    const std::map<IndexId, ExprId> moved{{stretch.index, position}};

    const MaskedTerms terms = masked_terms(program, id);
    std::vector<ExprId> conditions{program.apply(Op::less_equal, {program.integer(0), position}),
                                   program.apply(Op::less, {position, program.integer(whole.extent)})};
    if (program.range(position).high < whole.extent) conditions.pop_back();
    if (program.range(position).low >= 0) conditions.erase(conditions.begin());
    const auto always_holds = [&](ExprId margin) {
      return range_of(program, affine_form(program, substitute(program, margin, moved))).low >= 0;
    };
    for (const ExprId condition : terms.conditions) {
      const Margins margins = margins_of(program, condition);
      if (margins.empty() || !std::ranges::all_of(margins, always_holds))
        conditions.push_back(substitute(program, condition, moved));
    }
    ExprId term = substitute(program, terms.value, moved);
    if (const auto mask = conjunction_of(program, conditions))
      term = program.apply(Op::select, {*mask, term, identity_of(program, expr.reducer(), expr.type)});
    std::vector<Binding> bindings;
    for (const IndexId old : bound) {
      const IndexId index = old == stretch.index ? offset : old;
      bindings.push_back({index, whole_range(program, index).end});
    }
    return over_window(program, program.reduce(expr.reducer(), bindings, with_like_terms_cancelled(program, term)));
  }
  return id;
}

}  // namespace

void offset_narrow_bands(Program& program, Statements& statements) {
  for (Statement& statement : statements)
    rewrite(program, statement, [&](ExprId id) { return over_window(program, id); });
}

}  // namespace arrayjit::compiler
