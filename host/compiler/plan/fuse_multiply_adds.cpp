#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

ExprId fuse(Program& program, ExprId id, ArrayId target) {
  const Expr& expr = program[id];
  if (!is_float(expr.type)) return id;
  const auto is_product = [&](std::size_t i) { return program[expr.operands[i]].op == Op::multiply; };
  if (expr.op == Op::reduce) {
    Expr sum = expr;
    sum.is_fused = expr.reducer() == Reducer::sum && product_in(program, expr.operands[0]);
    return program.add(std::move(sum));
  }
  if ((expr.op != Op::add && expr.op != Op::subtract) || (!is_product(0) && !is_product(1))) return id;
  // In a recurrence, the product with the last round's result is the one that all else waits for.
  const auto recurs = [&](std::size_t i) {
    return is_product(i) && std::ranges::any_of(program[expr.operands[i]].operands, [&](ExprId factor) {
             return program[factor].op == Op::load && program[factor].array() == target;
           });
  };
  const std::size_t product = is_product(1) && (recurs(1) || !recurs(0)) ? 1 : 0;
  // What is subtracted may be this very product, rounded, and the difference must then be zero. In a softmax, the
  // exponential of the rounding error of x * scale - largest could overflow.
  if (expr.op == Op::subtract && program[expr.operands[1 - product]].op != Op::constant) return id;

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
  for (Statement& statement : statements)
    rewrite(program, statement, [&](ExprId id) { return fuse(program, id, statement.target); });
}

}  // namespace arrayjit::compiler
