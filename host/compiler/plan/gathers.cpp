#include "compiler/plan/inliner.hpp"
#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {
namespace {

/// With fewer, the saving does not repay the trip through memory.
constexpr double least_uses_of_row = 2;

/// The subscripts that come from data and are the same for all terms, each with the longest axis that it picks from.
std::map<ExprId, std::int64_t> keys_of(const Program& program, ExprId reduction) {
  std::map<ExprId, std::int64_t> keys;
  for (const ExprId load : loads_in(program, reduction)) {
    for (std::size_t axis = 0; axis < program[load].operands.size(); ++axis) {
      const ExprId key = program[load].operands[axis];
      if (as_index(program, key) || !depends_on_all(program, reduction, program.free_indices(key)) ||
          loads_in(program, key).empty()) {
        continue;
      }
      keys[key] = std::max(keys[key], program.arrays[program[load].array()].shape[axis]);
    }
  }
  return keys;
}

/// Appends the reduction for every row that a key could pick, if those are fewer, and gives the load of the one it
/// does.
std::optional<ExprId> gathered_late(Program& program, const Statement& statement, ExprId reduction,
                                    Statements& output) {
  if (node_count(program, reduction) > most_searched_nodes) return std::nullopt;
  for (const auto& [key, rows] : keys_of(program, reduction)) {
    const double picks = iterations(program, program.free_indices(key));
    if (rows < 2 || static_cast<double>(rows) * least_uses_of_row > picks) continue;
    // Only subscripts change, so any other use of the key, as by `pad`, keeps its indices and spoils the saving.
    const IndexId row = program.indices.add({"row", rows});
    const ExprId value = rewrite(program, reduction, [&, picked = key](ExprId id) {
      Expr expr = program[id];
      if (expr.op == Op::load) std::ranges::replace(expr.operands, picked, program.index(row));
      return program.add(std::move(expr));
    });
    const Indices ordered = used_by(program, value, joined({row}, statement.indices));
    const Indices indices = joined(ordered, except(program.free_indices(value), ordered));
    const double elements = iterations(program, indices);
    if (elements * least_uses_of_row > iterations(program, program.free_indices(reduction)) ||
        (elements > least_oversize && elements > oversize_of(program))) {
      continue;
    }
    output.push_back(define_intermediate(program, program.arrays[statement.target].name + ".rows", indices, value));
    // Where the key strays, a check fails or its loads are not needed, and any row will do.
    return replace(program, place_of(program, output.back()),
                   {{program.index(row), clamped(program, key, 0, rows - 1)}});
  }
  return std::nullopt;
}

}  // namespace

bool reduce_before_gathering(Program& program, Statements& statements) {
  Statements output;
  for (Statement& statement : statements) {
    std::map<ExprId, ExprId> loads;
    visit(program, statement.value, [&](ExprId id) {
      if (program[id].op != Op::reduce) return program.contains_reduction(id);
      const auto load = gathered_late(program, statement, id, output);
      if (load) loads[id] = *load;
      return !load;
    });
    if (!loads.empty()) replace(program, statement, std::move(loads));
    output.push_back(std::move(statement));
  }
  const bool has_changed = output.size() > statements.size();
  statements = std::move(output);
  return has_changed;
}

}  // namespace arrayjit::compiler
