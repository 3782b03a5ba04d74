#include "compiler/plan/rows.hpp"

#include <set>

namespace arrayjit::compiler {
namespace {

/// Sorts the indices of statements and the axes of written arrays into classes that must be tiled alike.
class AxisClasses {
public:
  AxisClasses(Program& program, const Statements& statements, bool may_be_shifted)
      : program_(program), statements_(statements), may_be_shifted_(may_be_shifted) {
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
        const bool parts_the_writes = std::ranges::any_of(
            statements_[at].subscripts, [&](ExprId subscript) { return index_in(subscript) == candidate; });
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
  std::optional<IndexId> index_in(ExprId subscript) const {
    if (!may_be_shifted_) return as_index(program_, subscript);
    const auto terms = affine_form(program_, subscript).terms;
    return terms.size() == 1 && terms.begin()->second == 1 ? as_index(program_, terms.begin()->first) : std::nullopt;
  }

  void link(std::size_t at, ExprId access) {
    const Expr& expr = program_[access];
    if (!written_.contains(expr.array())) return;
    for (std::size_t axis = 0; axis < expr.operands.size(); ++axis) {
      const std::size_t array_axis = node(axis_nodes_, {expr.array(), axis});
      const auto index = index_in(expr.operands[axis]);
      const std::int64_t shift = may_be_shifted_ ? affine_form(program_, expr.operands[axis]).constant : 0;
      if (index && shifts_.try_emplace(array_axis, shift).first->second == shift &&
          contains(statements_[at].indices, *index)) {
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
  bool may_be_shifted_;
  std::map<std::size_t, std::int64_t> shifts_;  ///< Of each axis.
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

Indices share_row_indices(Program& program, Statements& statements, bool may_be_shifted) {
  const Statements original = statements;
  AxisClasses classes(program, original, may_be_shifted);
  Indices rows;
  for (const IndexId index : original[0].indices) {
    const std::optional<Indices> counterparts = classes.counterparts(index);
    if (!counterparts) continue;
    rows.push_back(program.indices.add(program.indices[index]));
    for (std::size_t at = 0; at < statements.size(); ++at)
      rename_index(program, statements[at], (*counterparts)[at], rows.back());
  }
  return rows;
}

Group align_rows(Program& program, Statements statements) {
  const bool is_alone = statements.size() == 1 && !statements[0].collides;
  Indices rows = is_alone ? statements[0].indices : share_row_indices(program, statements, false);
  return {.statements = std::move(statements), .rows = std::move(rows), .locals = {}};
}

}  // namespace arrayjit::compiler
