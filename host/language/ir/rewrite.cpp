#include "language/ir/rewrite.hpp"

#include <array>
#include <memory_resource>
#include <unordered_set>

namespace arrayjit::language {
namespace {

/// Starts from the last of `pending`.
void visit_from(const Program& program, std::vector<ExprId> pending, const std::function<bool(ExprId)>& enter) {
  std::array<std::byte, 2048> room;  // Most expressions are small, and are visited many times.
  std::pmr::monotonic_buffer_resource arena(room.data(), room.size());
  std::pmr::unordered_set<ExprId> seen(&arena);
  while (!pending.empty()) {
    const ExprId id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second || !enter(id)) continue;
    pending.insert(pending.end(), program[id].operands.rbegin(), program[id].operands.rend());
  }
}

ExprId rebuild(Program& program, ExprId id, std::map<ExprId, ExprId>& done, const std::function<ExprId(ExprId)>& rule) {
  if (const auto found = done.find(id); found != done.end()) return found->second;
  Expr expr = program[id];
  for (ExprId& operand : expr.operands) operand = rebuild(program, operand, done, rule);
  const ExprId rebuilt = expr.operands == program[id].operands ? id : program.add(std::move(expr));
  const ExprId result = rule ? rule(rebuilt) : rebuilt;
  done.emplace(id, result);
  return result;
}

void rebuild(Program& program, Statement& statement, std::map<ExprId, ExprId>& done,
             const std::function<ExprId(ExprId)>& rule) {
  for (ExprId& subscript : statement.subscripts) subscript = rebuild(program, subscript, done, rule);
  statement.value = rebuild(program, statement.value, done, rule);
  if (statement.guard) statement.guard = rebuild(program, *statement.guard, done, rule);
}

}  // namespace

std::vector<IndexId> bound_indices(const Program& program, ExprId reduction) {
  std::vector<IndexId> indices;
  for (const Binding& binding : program.bindings(reduction)) indices.push_back(binding.index);
  return indices;
}

void visit(const Program& program, ExprId root, const std::function<bool(ExprId)>& enter) {
  visit_from(program, {root}, enter);
}

void visit(const Program& program, const Statement& statement, const std::function<bool(ExprId)>& enter) {
  std::vector<ExprId> pending(statement.subscripts.rbegin(), statement.subscripts.rend());
  pending.push_back(statement.value);
  if (statement.guard) pending.push_back(*statement.guard);
  visit_from(program, std::move(pending), enter);
}

bool is_beyond_any_axis(const Program& program, IndexId index) {
  const std::int64_t extent = program.indices[index].extent;
  // An intermediate may be of any size if it is never stored.
  const auto is_shorter = [&](const ArrayDecl& array) {
    return array.is_intermediate() || array.elements() < extent - 1;
  };
  return extent >= std::int64_t{1} << 30 && std::ranges::all_of(program.arrays, is_shorter);
}

bool reads_arrays(const Program& program, ExprId root) {
  bool found = false;
  visit(program, root, [&](ExprId id) {
    found = found || program[id].op == Op::load;
    return !found;
  });
  return found;
}

ExprId rewrite(Program& program, ExprId root, const std::function<ExprId(ExprId)>& rule) {
  std::map<ExprId, ExprId> done;
  return rebuild(program, root, done, rule);
}

void rewrite(Program& program, Statement& statement, const std::function<ExprId(ExprId)>& rule) {
  std::map<ExprId, ExprId> done;
  rebuild(program, statement, done, rule);
}

ExprId replace(Program& program, ExprId root, std::map<ExprId, ExprId> replacements) {
  return rebuild(program, root, replacements, {});
}

void replace(Program& program, Statement& statement, std::map<ExprId, ExprId> replacements) {
  rebuild(program, statement, replacements, {});
}

ExprId substitute(Program& program, ExprId root, const std::map<IndexId, ExprId>& values) {
  std::map<ExprId, ExprId> replacements;
  for (const auto& [index, value] : values) replacements[program.index(index)] = value;
  visit(program, root, [&](ExprId id) {
    if (!binds_indices(program[id].op)) return program.contains_reduction(id);
    for (const IndexId bound : bound_indices(program, id)) {
      replacements.try_emplace(program.index(bound), program.index(program.indices.add(program.indices[bound])));
    }
    return true;
  });
  return replace(program, root, std::move(replacements));
}

}  // namespace arrayjit::language
