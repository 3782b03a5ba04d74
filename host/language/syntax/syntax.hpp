#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "arrayjit/dtype.hpp"
#include "language/ir/source.hpp"

namespace arrayjit::language {

/// A number as it is written.
using Literal = std::variant<bool, std::int64_t, double>;

/// An expression as written.
struct Term {
  enum class Kind : std::uint8_t {
    literal,
    name,       ///< A bare name. Where it introduces an index, operands may give its end, and then its start.
    element,    ///< `name[operands]`. Once resolved, a scalar is an element with no operands.
    call,       ///< `name(operands)`, or the operator that is spelt `name`.
    reduction,  ///< Operands: the indices that it binds, then the body.
    ranked,     ///< Operands: a `sort` or `argsort`, as a reduction, and then its subscript.
    shared,     ///< In a program being built: a use of a term that others may use too.

    // What `resolve` finds that names are, if not scalars or literals.
    index,
    size,
    run_index,
    counter,
  };

  Kind kind;
  Location place;
  std::string name = {};
  std::vector<Term> operands = {};
  Literal value = {};       ///< Of a literal.
  std::uint32_t slot = 0;   ///< Of an index: which of `Assignment::indices` it is.
  std::uint32_t depth = 1;  ///< Of the tree from here down.
  std::shared_ptr<const Term> shared = {};
  bool skips_start = false;  ///< Of a range that is written `start < name < end`.

  void add(Term operand) {
    depth = std::max(depth, operand.depth + 1);
    operands.push_back(std::move(operand));
  }
};

inline bool is_sort(std::string_view name) { return name == "sort" || name == "argsort"; }

/// Where the text of a term starts. An operator's own place is that of its symbol.
Location start_of(const Term& term);

/// Throws if the array `name` would have too many axes.
void check_rank(const Source& source, Location place, const std::string& name, std::size_t rank);

/// Throws if it is too long.
void check_name(const Source& source, Location place, std::string_view name);

struct Declaration {
  enum class Kind : std::uint8_t { in, out, inout, tmp, size, index };

  Kind kind;
  std::string name;
  Location place;
  std::optional<DType> type = {};
  std::vector<Term> shape = {};    ///< Meaningful only with a type.
  std::optional<Term> value = {};  ///< The default of a scalar or a size, or the limit of an index.

  bool is_input() const { return kind == Kind::in || kind == Kind::inout; }
  bool is_array() const { return kind != Kind::size && kind != Kind::index; }
};

inline constexpr auto declaration_keywords =
    std::to_array<std::pair<std::string_view, Declaration::Kind>>({{"in", Declaration::Kind::in},
                                                                   {"out", Declaration::Kind::out},
                                                                   {"inout", Declaration::Kind::inout},
                                                                   {"tmp", Declaration::Kind::tmp},
                                                                   {"size", Declaration::Kind::size},
                                                                   {"index", Declaration::Kind::index}});

/// Where a name first appears.
struct Mention {
  std::string name;
  Location place;
};

struct Assignment {
  Term target;         ///< An element.
  std::string update;  ///< The operator or function that comes before the `=`, if any.
  Term value;

  // Set by `resolve`.
  std::vector<Mention> indices = {};               ///< Of the target and of every reduction, by slot.
  std::vector<std::uint32_t> target_indices = {};  ///< The slots of the first sort.
};

struct StatementSyntax;
using BlockSyntax = std::vector<StatementSyntax>;

/// A loop or a branch.
struct Control {
  enum class Kind : std::uint8_t { for_loop, while_loop, branch };

  Kind kind;
  Location place;
  /// Has no target. Its value is the condition, or a `counter` whose operands are its end, and then any start.
  Assignment head;
  bool is_reversed;
  BlockSyntax body;
  BlockSyntax otherwise;
};

inline constexpr auto control_keywords = std::to_array<std::pair<std::string_view, Control::Kind>>(
    {{"for", Control::Kind::for_loop}, {"while", Control::Kind::while_loop}, {"if", Control::Kind::branch}});

struct StatementSyntax : std::variant<Assignment, Control> {
  using variant::variant;
};

/// Calls `take` for each assignment in a block, however deep, and for the head of each loop and branch.
template <typename Statements, typename Take>
void for_each_assignment(Statements& block, const Take& take) {
  for (auto& statement : block) {
    auto* control = std::get_if<Control>(&statement);
    take(control != nullptr ? control->head : std::get<Assignment>(statement));
    if (control == nullptr) continue;
    for_each_assignment(control->body, take);
    for_each_assignment(control->otherwise, take);
  }
}

/// The names of the arrays that a block assigns.
std::set<std::string> targets_of(const BlockSyntax& block);

struct RoutineSyntax {
  std::string name;
  Location place;
  BlockSyntax body = {};
};

/// A program before its sizes and types are known. It is plain data: the parser is only one way to make it.
struct Syntax {
  std::shared_ptr<const Source> source;
  std::vector<Declaration> declarations = {};
  std::vector<RoutineSyntax> routines = {};

  /// Set by `resolve`: every size, declared or not, in order of first appearance.
  std::vector<Mention> sizes = {};
  /// Set by `resolve`: for each array that is used with subscripts, how many it has where it first does.
  std::map<std::string, std::size_t> subscripts = {};
};

/// For keeping. Any thread may be the last to let go of it, however small its stack.
std::shared_ptr<const Syntax> shared(Syntax syntax);

}  // namespace arrayjit::language
