#include <set>

#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// Whether an expression takes a largest or smallest term, or reads one of `extremes`, the arrays that are made from
/// such.
bool involves_extreme(const Program& program, ExprId root, const std::set<ArrayId>& extremes) {
  bool found = false;
  visit(program, root, [&](ExprId id) {
    const Expr& expr = program[id];
    found = found || (expr.op == Op::load && extremes.contains(expr.array())) ||
            (expr.op == Op::reduce && (expr.reducer() == Reducer::max || expr.reducer() == Reducer::min));
    return !found;
  });
  return found;
}

ExprId fuse(Program& program, ExprId id, const std::set<ArrayId>& extremes) {
  const Expr& expr = program[id];
  if (!is_float(expr.type)) return id;
  const auto is_product = [&](std::size_t i) { return program[expr.operands[i]].op == Op::multiply; };
  if (expr.op == Op::reduce) {
    return expr.reducer() == Reducer::sum && is_product(0) ? with_flag(program, id, ReduceFlag::fused) : id;
  }
  if ((expr.op != Op::add && expr.op != Op::subtract) || (!is_product(0) && !is_product(1))) return id;
  // Fusing one side of a * b - c * d would make the difference of equal products nonzero.
  if (expr.op == Op::subtract && is_product(0) && is_product(1)) return id;

  const std::size_t product = is_product(1) ? 1 : 0;
  // Likewise in a softmax, where x * scale - largest must be zero for the largest x, or its exponential may overflow.
  if (expr.op == Op::subtract && involves_extreme(program, expr.operands[1 - product], extremes)) return id;

  std::vector<ExprId> operands = program[expr.operands[product]].operands;
  operands.push_back(expr.operands[1 - product]);
  if (expr.op == Op::subtract) {
    ExprId& subtracted = product == 1 ? operands.front() : operands.back();
    subtracted = program.apply(Op::negate, {subtracted});
  }
  return program.apply(Op::fma, std::move(operands));
}

}  // namespace

void fuse_multiply_adds(Program& program, Statements& statements) {
  std::set<ArrayId> extremes;
  for (Statement& statement : statements) {
    rewrite(program, statement, [&](ExprId id) { return fuse(program, id, extremes); });
    if (involves_extreme(program, statement.value, extremes)) extremes.insert(statement.target);
  }
}

}  // namespace arrayjit::compiler
