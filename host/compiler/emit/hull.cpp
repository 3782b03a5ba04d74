#include "compiler/emit/hull.hpp"

#include <array>

#include "compiler/elementwise/elementwise.hpp"

namespace arrayjit::compiler {

using ir::Value;

Value Hull::may_hold(const Margins& margins) const {
  Value all = frame_.builder.integer({DType::boolean}, 1);
  for (const ExprId margin : margins) all = all & (highest(margin) >= 0);
  return all;
}

Value Hull::in_phase(ExprId id, bool is_high) const {
  Known known;
  Value value;
  frame_.builder.phase([&] { value = extreme(id, is_high, known); });
  return value;
}

Value Hull::extreme(ExprId id, bool is_high, Known& known) const {
  Value& value = known[{id, is_high}];
  if (!value) value = from_parts(id, is_high, known);
  return value;
}

Value Hull::from_parts(ExprId id, bool is_high, Known& known) const {
  const Program& program = frame_.program;
  const Expr& expr = program[id];
  if (program.free_indices(id).empty()) return Evaluator(frame_, {})(id);
  if (expr.op == Op::index) return is_high ? sides_.at(expr.index()).second : sides_.at(expr.index()).first;
  const auto further = [&](ExprId part) { return extreme(part, is_high, known); };
  const bool divides = expr.op == Op::floor_divide && program[expr.operands[1]].op == Op::constant &&
                       program[expr.operands[1]].integer() > 0;
  if (expr.op == Op::min || expr.op == Op::max || divides)
    return emit_operation(expr.op, std::array{further(expr.operands[0]), further(expr.operands[1])}, frame_.target);

  const language::Affine form = affine_form(program, id);
  if (form.terms.contains(id) || range_of(program, form) == language::Interval{}) return searched(id, is_high);
  Value sum = frame_.builder.index(form.constant);
  for (const auto& [atom, coefficient] : form.terms)
    sum = sum + extreme(atom, is_high == (coefficient > 0), known) * coefficient;
  return sum;
}

/// By trying every point, as for the lengths of a few rows.
Value Hull::searched(ExprId id, bool is_high) const {
  ir::Builder& builder = frame_.builder;
  const language::Interval range = frame_.program.range(id);
  const Value found = builder.variable(builder.index(is_high ? range.low : range.high));
  const std::function<void(std::span<const IndexId>, const Point&)> search = [&](auto indices, const Point& point) {
    if (indices.empty()) {
      const Value value = Evaluator(frame_, point)(id);
      return builder.set(found, is_high ? max(builder.get(found), value) : min(builder.get(found), value));
    }
    const auto [first, last] = sides_.at(indices[0]);
    builder.loop(first, last + 1, 1, [&](Value at) { search(indices.subspan(1), point.with(indices[0], at)); });
  };
  search(frame_.program.free_indices(id), {});
  return builder.get(found);
}

}  // namespace arrayjit::compiler
