#include "compiler/plan/passes.hpp"
#include "compiler/running.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// The formula of an ordering's keys, by its own indices, if `definition` gives that and is best done in its kernel.
std::optional<ExprId> fused_key(Program& program, const Target& target, const order::Keys& keys,
                                const Statement& definition) {
  if (!covers_target(program, definition) || !has_bare_indices(program, definition) ||
      scan_in(program, definition.value))
    return std::nullopt;
  // Reductions for a few keys, which stay in the cache, are better off with the tiles and threads of their own kernel.
  const double bytes = iterations(program, definition.indices) * static_cast<double>(size_of(program[keys.key].type));
  const bool is_worth_it = bytes > static_cast<double>(target.l2_bytes) / 2 || program[keys.limit].op != Op::constant;
  if (program.contains_reduction(definition.value) && (target.workgroups || !is_worth_it)) return std::nullopt;
  std::map<IndexId, ExprId> values;
  for (std::size_t axis = 0; axis < definition.subscripts.size(); ++axis) {
    if (const auto index = as_index(program, definition.subscripts[axis]))
      values[*index] = program[keys.key].operands[axis];
  }
  return substitute(program, definition.value, values);
}

}  // namespace

void fuse_keys(Program& program, Statements& statements, const Target& target, const order::Orderings& orderings) {
  if (orderings.empty()) return;
  Statements output;
  for (Statement& statement : statements) {
    if (const auto found = orderings.find(statement.target); found != orderings.end()) {
      const order::Keys& keys = found->second.keys;
      std::optional<ExprId> key;
      if (output.back().target == program[keys.key].array()) key = fused_key(program, target, keys, output.back());
      if (key) output.pop_back();
      const std::vector operands{key.value_or(keys.key), program.index(keys.index), keys.limit,
                                 found->second.window.first};
      statement.value = program.add({Op::sort, program[keys.key].type, operands});
    }
    output.push_back(std::move(statement));
  }
  statements = std::move(output);
}

void attach_orderings(Program& program, std::vector<Group>& groups, const order::Orderings& orderings) {
  for (Group& group : groups) {
    Statement& statement = group.statements[0];
    const auto found = orderings.find(statement.target);
    if (found == orderings.end()) continue;
    order::Ordering& ordering = group.ordering.emplace(found->second);
    Expr sort = program[statement.value];
    ordering.keys.key = sort.operands[0];

    const IndexId place = program.indices.add({"rank", ordering.window.count});
    statement.indices = joined(ordering.keys.rows, {place});
    std::ranges::transform(statement.indices, statement.subscripts.begin() + 1,
                           [&](IndexId index) { return program.index(index); });
    sort.operands[3] =
        with_like_terms_cancelled(program, program.apply(Op::add, {sort.operands[3], program.index(place)}));
    statement.value = program.add(std::move(sort));
  }
}

}  // namespace arrayjit::compiler
