#include "compiler/plan/rows.hpp"

#include <set>

namespace arrayjit::compiler {
namespace {

/// Sorts the indices of statements and the axes of written arrays into classes that must be tiled alike.
class AxisClasses {
public:
  AxisClasses(Program& program, const Statements& statements) : program_(program), statements_(statements) {
    for (const Statement& statement : statements) written_.insert(statement.target);
    for (std::size_t at = 0; at < statements.size(); ++at) {
      link(at, place_of(program, statements[at]));
      for (const ExprId load : loads_in(program, statements[at])) link(at, load);
    }
  }

  /// For an index of the first statement, its counterpart in each statement, if all have exactly one.
  std::optional<Indices> counterparts(IndexId index) {
    const std::size_t wanted = root(index_node(0, index));
    const auto in_class = [&](std::size_t node) { return root(node) == wanted; };
    if (std::any_of(untileable_.begin(), untileable_.end(), in_class)) return std::nullopt;
    Indices found;
    for (std::size_t at = 0; at < statements_.size(); ++at) {
      for (const IndexId candidate : statements_[at].indices) {
        if (!in_class(index_node(at, candidate))) continue;
        const bool parts_the_writes = contains(statements_[at].subscripts, program_.index(candidate));
        if (!parts_the_writes || program_.indices[candidate].extent != program_.indices[index].extent) {
          return std::nullopt;
        }
        found.push_back(candidate);
      }
      if (found.size() != at + 1) return std::nullopt;
    }
    return found;
  }

private:
  void link(std::size_t at, ExprId access) {
    const Expr& expr = program_[access];
    if (!written_.contains(expr.array())) return;
    for (std::size_t axis = 0; axis < expr.operands.size(); ++axis) {
      const std::size_t array_axis = node(axis_nodes_, {expr.array(), axis});
      const auto index = as_index(program_, expr.operands[axis]);
      if (index && contains(statements_[at].indices, *index)) {
        const std::size_t other = root(index_node(at, *index));
        parents_[root(array_axis)] = other;
      } else {
        untileable_.insert(array_axis);
      }
    }
  }

  template <typename Key>
  std::size_t node(std::map<Key, std::size_t>& nodes, const Key& key) {
    const auto [entry, is_new] = nodes.try_emplace(key, parents_.size());
    if (is_new) parents_.push_back(entry->second);
    return entry->second;
  }

  std::size_t index_node(std::size_t at, IndexId index) { return node(index_nodes_, {at, index}); }

  std::size_t root(std::size_t node) const {
    while (parents_[node] != node) node = parents_[node];
    return node;
  }

  Program& program_;
  const Statements& statements_;
  std::set<ArrayId> written_;
  std::map<std::pair<std::size_t, IndexId>, std::size_t> index_nodes_;
  std::map<std::pair<ArrayId, std::size_t>, std::size_t> axis_nodes_;
  std::vector<std::size_t> parents_;
  std::set<std::size_t> untileable_;
};

void rename_index(Program& program, Statement& statement, IndexId from, IndexId to) {
  std::replace(statement.indices.begin(), statement.indices.end(), from, to);
  const ExprId old_index = program.index(from);
  rewrite(program, statement, [&](ExprId id) { return id == old_index ? program.index(to) : id; });
}

}  // namespace

Group align_rows(Program& program, Statements statements) {
  Group group{.statements = statements, .rows = {}, .locals = {}};
  if (statements.size() == 1 && !statements[0].collides) {
    group.rows = statements[0].indices;
    return group;
  }
  AxisClasses classes(program, statements);
  for (const IndexId index : statements[0].indices) {
    const std::optional<Indices> counterparts = classes.counterparts(index);
    if (!counterparts) continue;
    group.rows.push_back(program.indices.add(program.indices[index]));
    for (std::size_t at = 0; at < statements.size(); ++at) {
      rename_index(program, group.statements[at], (*counterparts)[at], group.rows.back());
    }
  }
  return group;
}

}  // namespace arrayjit::compiler
