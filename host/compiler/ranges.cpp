#include "compiler/ranges.hpp"

#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// `min` or `max`, unless their ranges say which it is.
ExprId extreme(Program& program, Op op, ExprId a, ExprId b) {
  if (a == b || program.range(a).high <= program.range(b).low) return op == Op::min ? a : b;
  if (program.range(b).high <= program.range(a).low) return op == Op::min ? b : a;
  return program.apply(op, {a, b});
}

/// One end of a range: its start, or the first value past it.
struct Bound {
  ExprId value;
  bool is_start;
};

std::optional<Bound> bound_in(Program& program, ExprId condition, IndexId index) {
  const Expr& test = program[condition];
  if ((test.op != Op::less && test.op != Op::less_equal) || program[test.operands[0]].type != DType::i64) return {};
  const ExprId lesser = test.operands[0];
  const ExprId greater = test.operands[1];
  language::Affine gap = affine_form(program, greater);
  gap.add(affine_form(program, lesser), -1);
  const std::int64_t step = step_along(program, gap, index).value_or(0);
  if (std::abs(step) != 1) return std::nullopt;
  const bool is_start = step == 1;
  const std::int64_t past = (test.op == Op::less) == is_start ? 1 : 0;

  const auto is_modest = [&](ExprId side) {
    return range_of(program, affine_form(program, side)).within({-(std::int64_t{1} << 60), std::int64_t{1} << 60});
  };
  if (is_modest(lesser) && is_modest(greater)) {
    gap.terms.erase(program.index(index));
    language::Affine bound{{}, past};
    bound.add(gap, -step);
    return Bound{expression_of(program, bound), is_start};
  }
  // Anything else might wrap on its way to the other side.
  const ExprId other = is_start ? lesser : greater;
  if (as_index(program, is_start ? greater : lesser) != index || program.depends_on(other, index)) return std::nullopt;
  if (past == 0) return Bound{other, is_start};
  const ExprId capped = extreme(program, Op::min, other, program.integer(program.indices[index].extent));
  return Bound{program.apply(Op::add, {capped, program.integer(1)}), is_start};
}

}  // namespace

Range whole_range(Program& program, IndexId index) {
  return {program.integer(0), program.integer(program.indices[index].extent)};
}

std::vector<ExprId> conjuncts_of(Program& program, ExprId condition, bool holds) {
  std::vector<ExprId> found;
  std::vector<std::pair<ExprId, bool>> pending{{condition, holds}};
  for (std::size_t opened = 0; !pending.empty(); ++opened) {
    const auto [id, is_true] = pending.back();
    pending.pop_back();
    const Expr& expr = program[id];
    const bool orders_integers =
        (expr.op == Op::less || expr.op == Op::less_equal) && is_integer(program[expr.operands[0]].type);
    if (expr.op == Op::logical_not) {
      pending.emplace_back(expr.operands[0], !is_true);
    } else if (expr.op == (is_true ? Op::logical_and : Op::logical_or) && opened < most_searched_nodes) {
      pending.insert(pending.end(), {{expr.operands[1], is_true}, {expr.operands[0], is_true}});
    } else if (!is_true && orders_integers) {
      found.push_back(
          program.apply(expr.op == Op::less ? Op::less_equal : Op::less, {expr.operands[1], expr.operands[0]}));
    } else if (id != program.integer(is_true ? 1 : 0, DType::boolean)) {
      found.push_back(is_true ? id : program.apply(Op::logical_not, {id}));
    }
  }
  return found;
}

std::optional<ExprId> conjunction_of(Program& program, const std::vector<ExprId>& conditions) {
  std::optional<ExprId> all;
  for (const ExprId condition : conditions) all = all ? program.apply(Op::logical_and, {*all, condition}) : condition;
  return all;
}

Range take_range(Program& program, std::vector<ExprId>& conditions, IndexId index, const Indices& unknown) {
  const Range whole = whole_range(program, index);
  Range range = whole;
  std::erase_if(conditions, [&](ExprId condition) {
    const std::optional<Bound> bound = bound_in(program, condition, index);
    if (!bound || depends_on_any(program, bound->value, unknown)) return false;
    ExprId& side = bound->is_start ? range.start : range.end;
    side = extreme(program, bound->is_start ? Op::max : Op::min, side, bound->value);
    return true;
  });
  return {extreme(program, Op::min, range.start, whole.end), extreme(program, Op::max, range.end, whole.start)};
}

MaskedTerms masked_terms(Program& program, ExprId reduction) {
  MaskedTerms terms{program[reduction].operands[0], {}};
  const auto require = [&](ExprId condition, bool holds) {
    for (const ExprId part : conjuncts_of(program, condition, holds)) {
      if (!contains(terms.conditions, part)) terms.conditions.push_back(part);
    }
  };
  for (const auto& [index, limit] : program.bindings(reduction)) {
    if (program.range(limit).low < program.indices[index].extent)
      require(program.apply(Op::less, {program.index(index), limit}), true);
  }
  const ExprId idle = identity_of(program, program[reduction].reducer(), program[terms.value].type);
  while (program[terms.value].op == Op::select) {
    const std::vector<ExprId>& operands = program[terms.value].operands;
    if (operands[1] != idle && operands[2] != idle) break;
    require(operands[0], operands[2] == idle);
    terms.value = operands[operands[2] == idle ? 1 : 2];
  }
  return terms;
}

}  // namespace arrayjit::compiler
