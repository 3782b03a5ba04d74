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

/// The loads that might see what the statement has already written, but for those inside another.
std::vector<ExprId> hazards_of(const Program& program, const Statement& statement) {
  std::vector<ExprId> hazards;
  if (statement.indices.empty()) return hazards;
  visit(program, statement, [&](ExprId id) {
    const Expr& load = program[id];
    if (load.op != Op::load || load.array() != statement.target) return true;
    const bool reads_own_element = !statement.collides && load.operands == statement.subscripts;
    if (reads_own_element || !may_overlap(program, load.operands, statement.subscripts)) return true;
    hazards.push_back(id);
    return false;
  });
  return hazards;
}

}  // namespace

void break_hazards(Program& program, Statements& statements) {
  Statements result;
  for (Statement& statement : statements) {
    const std::vector<ExprId> hazards = hazards_of(program, statement);
    const language::ArrayDecl target = program.arrays[statement.target];
    // Whichever is least is copied: what is read, what is written, or the whole array.
    double read = 0;
    for (const ExprId load : hazards) read += iterations(program, program.free_indices(load));
    const bool can_wait = !statement.collides && std::ranges::none_of(statement.subscripts, [&](ExprId subscript) {
      return reads(program, subscript, statement.target);
    });
    if (read < (can_wait ? iterations(program, statement.indices) : static_cast<double>(target.elements())) ||
        hazards.empty()) {
      std::map<ExprId, ExprId> copies;
      for (const ExprId load : hazards) {
        const Indices own = used_by(program, load, statement.indices);
        const Indices indices = joined(own, except(program.free_indices(load), own));
        result.push_back(define_intermediate(program, target.name + ".old", indices, load));
        copies[load] = place_of(program, result.back());
      }
      if (!copies.empty()) replace(program, statement, std::move(copies));
    } else if (can_wait) {
      result.push_back(define_intermediate(program, target.name + ".new", statement.indices, statement.value));
      statement.value = place_of(program, result.back());
    } else {
      const Statement whole = copy_of(program, statement.target);
      result.push_back(define_intermediate(program, target.name + ".old", whole.indices, whole.value));
      redirect_loads(program, statement, statement.target, result.back().target);
    }
    result.push_back(std::move(statement));
  }
  statements = std::move(result);
}

}  // namespace arrayjit::compiler
