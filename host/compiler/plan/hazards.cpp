#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {
namespace {

bool may_overlap(const Program& program, const std::vector<ExprId>& a, const std::vector<ExprId>& b) {
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    const language::Interval first = program.range(a[axis]);
    const language::Interval second = program.range(b[axis]);
    if (first.high < second.low || second.high < first.low) return false;
  }
  return true;
}

bool has_hazard(const Program& program, const Statement& statement) {
  if (statement.indices.empty()) return false;
  const std::vector<ExprId> loads = loads_in(program, statement);
  return std::any_of(loads.begin(), loads.end(), [&](ExprId id) {
    const Expr& load = program[id];
    if (load.array() != statement.target) return false;
    const bool reads_own_element = !statement.collides && load.operands == statement.subscripts;
    return !reads_own_element && may_overlap(program, load.operands, statement.subscripts);
  });
}

}  // namespace

void break_hazards(Program& program, Statements& statements) {
  Statements result;
  for (Statement& statement : statements) {
    if (has_hazard(program, statement)) {
      const std::string name = program.arrays[statement.target].name;
      const bool reads_own_subscripts =
          std::any_of(statement.subscripts.begin(), statement.subscripts.end(),
                      [&](ExprId subscript) { return reads(program, subscript, statement.target); });
      if (statement.collides || reads_own_subscripts) {
        const Statement whole = copy_of(program, statement.target);
        result.push_back(define_intermediate(program, name + ".old", whole.indices, whole.value));
        redirect_loads(program, statement, statement.target, result.back().target);
      } else {
        result.push_back(define_intermediate(program, name + ".new", statement.indices, statement.value));
        statement.value = place_of(program, result.back());
      }
    }
    result.push_back(std::move(statement));
  }
  statements = std::move(result);
}

}  // namespace arrayjit::compiler
