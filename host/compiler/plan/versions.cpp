#include <set>

#include "compiler/plan/passes.hpp"
#include "compiler/running.hpp"
#include "core/types.hpp"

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
      version.layout.reset();
      stand_ins[target] = program.arrays.add(std::move(version));
    }
    if (stand_ins.contains(target)) statement.target = stand_ins[target];
  }
}

bool assign_by_cases(Program& program, Statement& statement) {
  if (statement.collides || covers_target(program, statement) || !has_bare_indices(program, statement) ||
      scan_in(program, statement.value))
    return false;
  Statement whole = copy_of(program, statement.target);
  std::map<IndexId, ExprId> values;
  for (std::size_t axis = 0; axis < whole.subscripts.size(); ++axis) {
    if (const auto index = as_index(program, statement.subscripts[axis]))
      values.try_emplace(*index, whole.subscripts[axis]);
  }
  ExprId is_assigned = program.integer(1, DType::boolean);
  const auto require = [&](Op op, ExprId a, ExprId b) {
    if (a != b) is_assigned = program.apply(Op::logical_and, {is_assigned, program.apply(op, {a, b})});
  };
  for (const auto& [index, value] : values) require(Op::less, value, program.integer(program.indices[index].extent));
  for (std::size_t axis = 0; axis < whole.subscripts.size(); ++axis) {
    require(Op::equal, whole.subscripts[axis], substitute(program, statement.subscripts[axis], values));
  }
  // Only arithmetic types can be selected. Widening and narrowing again loses nothing.
  const DType type = program.arrays[statement.target].type;
  const auto widened = [&](ExprId value) { return program.cast(value, compute_type(type)); };
  const ExprId assigned = substitute(program, statement.value, values);
  whole.value = program.cast(program.apply(Op::select, {is_assigned, widened(assigned), widened(whole.value)}), type);
  statement = std::move(whole);
  return true;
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
