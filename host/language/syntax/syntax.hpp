#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "arrayjit/dtype.hpp"
#include "language/ir/source.hpp"

namespace arrayjit::language {

/// A number as it is written. A whole one is unsigned only if an i64 cannot hold it.
using Literal = std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>>;

inline Literal whole_literal(std::uint64_t number) {
  return std::in_range<std::int64_t>(number) ? Literal{static_cast<std::int64_t>(number)} : Literal{number};
}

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
    formula,  ///< A call of one of the program's functions, until it is written out.

    converted,  ///< An argument, as the type `name` that its parameter has.
  };

  Kind kind;
  Location place;
  std::string name = {};
  std::vector<Term> operands = {};
  Literal value = {};       ///< Of a literal.
  std::uint32_t slot = 0;   ///< Which of `Assignment::indices` an index is, or of `Syntax::functions` a formula.
  std::uint32_t depth = 1;  ///< Of the tree from here down.
  std::shared_ptr<const Term> shared = {};
  bool skips_start = false;                ///< Of a range that is written `start < name < end`.
  std::optional<Location> stands_at = {};  ///< Of the parameter or the call that it has replaced.

  void add(Term operand) {
    depth = std::max(depth, operand.depth + 1);
    operands.push_back(std::move(operand));
  }
};

inline bool is_sort(std::string_view name) { return name == "sort" || name == "argsort"; }

/// The argument inside any conversions.
template <typename AnyTerm>
AnyTerm& unconverted(AnyTerm& term) {
  return term.kind == Term::Kind::converted ? unconverted(term.operands[0]) : term;
}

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

/// `q, r = f(x)`, for a function with statements.
struct Call {
  Assignment head;                  ///< Has no target. Its value is the call.
  std::vector<Assignment> results;  ///< Once written out, each stores one of the function's results.

  // Set by `expand_calls`. The arguments of `head` are then only those that are arrays.
  BlockSyntax body;
  std::string prefix = {};                   ///< Of the names of this call's own arrays, sizes and loop variables.
  std::vector<Declaration> parameters = {};  ///< For those arguments.
  std::vector<std::size_t> ranks = {};       ///< Of those parameters.
  std::vector<Mention> sizes = {};           ///< That they bind.
};

struct StatementSyntax : std::variant<Assignment, Control, Call> {
  using variant::variant;
};

/// Calls `take` for each statement in a block, however deep.
template <typename Statements, typename Take>
void for_each_written(Statements& block, const Take& take) {
  for (auto& statement : block) {
    take(statement);
    if (auto* call = std::get_if<Call>(&statement)) for_each_written(call->body, take);
    if (auto* control = std::get_if<Control>(&statement)) {
      for_each_written(control->body, take);
      for_each_written(control->otherwise, take);
    }
  }
}

/// Calls `take` for each assignment in a block, however deep, and for the head of each loop, branch and call.
template <typename Statements, typename Take>
void for_each_assignment(Statements& block, const Take& take) {
  for_each_written(block, [&](auto& statement) {
    if (auto* assignment = std::get_if<Assignment>(&statement)) take(*assignment);
    if (auto* control = std::get_if<Control>(&statement)) take(control->head);
    if (auto* call = std::get_if<Call>(&statement)) {
      take(call->head);
      for (auto& result : call->results) take(result);
    }
  });
}

/// The names of the arrays that a block assigns.
std::set<std::string> targets_of(const BlockSyntax& block);

struct RoutineSyntax {
  std::string name;
  Location place;
  BlockSyntax body = {};
};

struct FunctionSyntax;

/// A program before its sizes and types are known. It is plain data: the parser is only one way to make it.
struct Syntax {
  std::shared_ptr<const Source> source;
  std::vector<FunctionSyntax> functions;  ///< None is left by `resolve`.
  std::vector<Declaration> declarations = {};
  std::vector<RoutineSyntax> routines = {};

  /// Set by `resolve`: every size, declared or not, in order of first appearance.
  std::vector<Mention> sizes = {};
  /// Set by `resolve`: for each array that is used with subscripts, how many it has where it first does.
  std::map<std::string, std::size_t> subscripts = {};
};

/// A program of its own, with one routine. Its parameters are inputs and its results are outs, each in their order.
/// A formula has no results, and its body is one assignment with no target.
struct FunctionSyntax {
  Syntax scope;

  // Set by `resolve`.
  std::vector<Mention> own_sizes = {};  ///< Bound anew in each call.
  /// For each parameter, how many axes its type or its use gives it. Nothing if it has neither.
  std::vector<std::optional<std::size_t>> parameter_ranks = {};
  std::vector<std::size_t> result_ranks = {};

  const std::string& name() const { return scope.routines[0].name; }
  const BlockSyntax& body() const { return scope.routines[0].body; }
  const Declaration& parameter(std::size_t i) const { return scope.declarations[i]; }
  const Declaration& result(std::size_t i) const { return scope.declarations[parameter_ranks.size() + i]; }
  bool is_formula() const { return result_ranks.empty(); }
};

/// For keeping. Any thread may be the last to let go of it, however small its stack.
std::shared_ptr<const Syntax> shared(Syntax syntax);

}  // namespace arrayjit::language
