#pragma once

#include <utility>
#include <vector>

#include "arrayjit/builder.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::build::detail {

/// A term whose operands are all `shared`. An array, size or index is known by its node's address, and not by its name.
/// The first operand of an element is its array, and those of an index are any limit and start.
struct Node : language::Term {};

/// What has been added to a `Program`. No node refers back to it, so there are no cycles.
struct Draft {
  language::Syntax syntax{
      .source = {}, .functions = {}, .routines = {{"main", {}}}};  ///< With no text yet, and so no places.
  std::vector<Expr> symbols;                                       ///< For each declaration.
  bool has_routines = false;
  std::vector<language::BlockSyntax> open;  ///< The bodies of loops and branches in the making, outermost first.

  language::BlockSyntax& block() { return open.empty() ? syntax.routines.back().body : open.back(); }
};

/// The library's way into the public classes.
struct Access {
  template <typename T, typename... Arguments>
  static T make(Arguments&&... arguments) {
    return T(std::forward<Arguments>(arguments)...);
  }

  static const std::shared_ptr<const Node>& node(const Expr& expr) { return expr.node_; }
  static const std::vector<Index>& all(const Indices& indices) { return indices.all_; }
  static const Draft& draft(const Program& program) { return *program.draft_; }
};

}  // namespace arrayjit::build::detail
