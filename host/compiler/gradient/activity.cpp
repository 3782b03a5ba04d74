#include "compiler/gradient/activity.hpp"

#include <numeric>

#include "compiler/gradient/derivatives.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// Follows each edge from an array in `arrays` to another, and gives the arrays that this has added.
Arrays follow(const std::multimap<ArrayId, ArrayId>& edges, Arrays& arrays) {
  Arrays added;
  std::vector<ArrayId> pending;
  for (const auto& [from, to] : edges) {
    if (arrays.contains(from) && (pending.empty() || pending.back() != from)) pending.push_back(from);
  }
  while (!pending.empty()) {
    const auto [first, last] = edges.equal_range(pending.back());
    pending.pop_back();
    for (auto edge = first; edge != last; ++edge) {
      if (arrays.insert(edge->second).second) pending.push_back(*added.insert(edge->second).first);
    }
  }
  return added;
}

}  // namespace

std::vector<std::size_t> sloped_operands(const Program& program, ExprId id) {
  const Expr& expr = program[id];
  if (!is_float(expr.type) || !has_slope(expr.op) || is_access(expr) || expr.op == Op::gradient) return {};
  if (binds_indices(expr.op)) return {0};
  if (expr.op == Op::surrogate) return {1};
  std::vector<std::size_t> all(expr.operands.size());
  std::iota(all.begin(), all.end(), 0);
  std::erase_if(all, [&](std::size_t i) { return !is_float(program[expr.operands[i]].type); });
  return all;
}

Arrays slopes_of(const Program& program, ExprId root, bool through_gradients) {
  Arrays arrays;
  for (std::set<ExprId> pending{root}; !pending.empty();) {
    const ExprId id = pending.extract(std::prev(pending.end())).value();  // The newest, so each is opened once.
    const Expr& expr = program[id];
    if (expr.op == Op::load && is_float(expr.type)) arrays.insert(expr.array());
    if (expr.op == Op::gradient && through_gradients) pending.insert(expr.operands[0]);
    for (const std::size_t i : sloped_operands(program, id)) pending.insert(expr.operands[i]);
  }
  return arrays;
}

Arrays spread_forward(const Node& node, Arrays& arrays, const Sources& sources) {
  std::multimap<ArrayId, ArrayId> edges;
  for_each_statement(node, [&](const Statement& statement) {
    for (const ArrayId source : sources(statement)) edges.emplace(source, statement.target);
  });
  return follow(edges, arrays);
}

Arrays spread_backward(const Node& node, Arrays arrays, const Sources& sources) {
  std::multimap<ArrayId, ArrayId> edges;
  for_each_statement(node, [&](const Statement& statement) {
    for (const ArrayId source : sources(statement)) edges.emplace(statement.target, source);
  });
  follow(edges, arrays);
  return arrays;
}

}  // namespace arrayjit::compiler
