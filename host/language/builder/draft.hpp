#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "arrayjit/builder.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::build::detail {

/// Like a `Term`, but formulas share it, and an array, size or index is known by its node's address and not by name.
struct Node {
  /// `name` stands for a declared array, size or run-time index, and `index` has its limit, if any, as an operand.
  language::Term::Kind kind;
  std::string name = {};
  std::vector<Expr> operands = {};  ///< Of an element: the array, then its subscripts.
  language::Literal value = {};
  std::size_t depth = 1;
};

/// What has been added to a `Program`. No node refers back to it, so there are no cycles.
struct Draft {
  struct Declaration {
    language::Declaration::Kind kind;
    Expr symbol;
    std::optional<DType> type;
    std::vector<Size> shape;
    std::optional<Expr> value;
  };

  struct Assignment {
    Expr target;
    std::string update;
    Expr value;
  };

  struct Routine {
    std::optional<std::string> name;  ///< None until the program starts a routine.
    std::vector<Assignment> assignments = {};
  };

  std::vector<Declaration> declarations;
  std::vector<Routine> routines = {{}};
};

/// The library's way into the public classes.
struct Access {
  template <typename T, typename... Arguments>
  static T make(Arguments&&... arguments) {
    return T(std::forward<Arguments>(arguments)...);
  }

  static const Node& node(const Expr& expr) { return *expr.node_; }
  static const std::vector<Index>& all(const Indices& indices) { return indices.all_; }
  static const Draft& draft(const Program& program) { return *program.draft_; }
};

}  // namespace arrayjit::build::detail
