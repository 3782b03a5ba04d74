#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

bool is_small_i64(const Program& program, ExprId id) {
  return program[id].type == DType::i64 && program.range(id).within(language::range_of(DType::i32));
}

bool has_small_operands(const Program& program, const Expr& expr) {
  return std::all_of(expr.operands.begin(), expr.operands.end(),
                     [&](ExprId operand) { return is_small_i64(program, operand); });
}

class Narrower {
public:
  explicit Narrower(Program& program) : program_(program) {}

  /// Narrows the operands of the operations that give the same result either way.
  ExprId at_root(ExprId id) {
    Expr expr = program_[id];
    const bool compares = kind_of(expr.op) == OpKind::comparison;
    const bool leaves_i64 = expr.op == Op::cast && expr.type != DType::u64;
    if ((!compares && !leaves_i64) || !has_small_operands(program_, expr)) return id;
    for (ExprId& operand : expr.operands) operand = as_i32(operand);
    return leaves_i64 ? program_.cast(expr.operands[0], expr.type) : program_.add(std::move(expr));
  }

private:
  ExprId as_i32(ExprId id) {
    if (const auto found = narrowed_.find(id); found != narrowed_.end()) return found->second;
    const Expr& expr = program_[id];
    ExprId result = program_.cast(expr.op == Op::cast ? expr.operands[0] : id, DType::i32);
    if (expr.op == Op::constant) {
      result = program_.integer(expr.integer(), DType::i32);
    } else if (kind_of(expr.op) == OpKind::arithmetic && has_small_operands(program_, expr)) {
      std::vector<ExprId> operands = expr.operands;
      for (ExprId& operand : operands) operand = as_i32(operand);
      result = program_.apply(expr.op, std::move(operands));
    }
    narrowed_.emplace(id, result);
    return result;
  }

  Program& program_;
  std::map<ExprId, ExprId> narrowed_;
};

}  // namespace

void narrow_index_arithmetic(Program& program, Statements& statements) {
  Narrower narrower(program);
  for (Statement& statement : statements) rewrite(program, statement, [&](ExprId id) { return narrower.at_root(id); });
}

}  // namespace arrayjit::compiler
