#include <set>

#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {

void separate_versions(Program& program, Statements& statements) {
  std::map<ArrayId, const Statement*> last_covering;
  for (const Statement& statement : statements) {
    if (covers_target(program, statement)) last_covering[statement.target] = &statement;
  }

  std::map<ArrayId, ArrayId> stand_ins;  // Where each array's present value is, if not in the array itself.
  for (Statement& statement : statements) {
    rewrite(program, statement, [&](ExprId id) {
      Expr expr = program[id];
      const auto stand_in = is_access(expr) ? stand_ins.find(expr.array()) : stand_ins.end();
      if (stand_in == stand_ins.end()) return id;
      expr.payload = static_cast<std::uint64_t>(stand_in->second);
      return program.add(std::move(expr));
    });
    const ArrayId target = statement.target;
    if (last_covering[target] == &statement) {
      stand_ins.erase(target);
    } else if (covers_target(program, statement)) {
      language::ArrayDecl version = program.arrays[target];
      version.role = Role::tmp;
      stand_ins[target] = program.arrays.add(std::move(version));
    }
    if (stand_ins.contains(target)) statement.target = stand_ins[target];
  }
}

void remove_dead_statements(Program& program, Statements& statements) {
  std::set<ArrayId> needed;
  Statements live;
  for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
    if (program.arrays[statement->target].role == Role::tmp && !needed.contains(statement->target)) continue;
    for (const ExprId load : loads_in(program, *statement)) needed.insert(program[load].array());
    live.push_back(*statement);
  }
  statements.assign(live.rbegin(), live.rend());
}

}  // namespace arrayjit::compiler
