#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "arrayjit/array.hpp"
#include "arrayjit/memory_mode.hpp"
#include "core/table.hpp"
#include "language/ir/expr.hpp"
#include "language/ir/interval.hpp"
#include "language/ir/source.hpp"

namespace arrayjit::language {

/// A `merged` array is another stream's copy of an input or result, which is read from the merge buffer.
/// The compiler makes an intermediate `carried` if its values enter or leave the statements that are planned together.
enum class Role : std::uint8_t { in, out, inout, tmp, merged, carried };

/// Where the elements of an array lie, or those of the tile of it that exists.
struct Layout {
  Strides strides;                  ///< In elements.
  std::int64_t size = 1;            ///< From the lowest address to the end, in elements.
  bool reads_may_overrun = false;   ///< A whole vector may be loaded where only its first lanes are wanted.
  bool writes_may_overrun = false;  ///< And stored: what follows each row is padding.
  std::int64_t offset = 0;          ///< Of the element whose subscripts are all zero.
  bool may_have_gaps = false;       ///< What lies between its elements is not its own.

  /// The contiguous axis may be cut into panels, which lie one after another. `strides` are then those inside one.
  struct Panels {
    std::size_t axis;
    std::int64_t length;
    std::int64_t stride;
  };
  std::optional<Panels> panels = {};
};

/// A scalar has an empty shape.
struct ArrayDecl {
  std::string name;
  Role role;
  DType type;
  Shape shape;
  std::optional<MemoryMode> mode = {};  ///< If a caller has set it.
  std::optional<Layout> layout = {};    ///< Unless it is dense and row-major.

  bool is_intermediate() const { return role == Role::tmp || role == Role::carried; }
  std::int64_t elements() const;
  std::int64_t bytes() const;
};

/// An index counts from 0, and stays below `extent`. The limit of the reduction that binds it may stop it sooner.
struct Index {
  std::string name;
  std::int64_t extent;
};

/// A condition that is tested as the program runs: 0 <= value < extent.
struct Check {
  Location place;
  std::int64_t extent;
  std::string before_value;  ///< The message, up to the offending value.
  std::string after_value;
};

/// A use of `grad`.
struct Gradient {
  Location place;
  bool may_be_unrelated = false;  ///< Whether a loss that does not depend on the array gives zeros, and not an error.
};

/// For every value of `indices`: `target[subscripts] = value`, where loads see arrays as they were before.
struct Statement {
  ArrayId target;
  std::vector<IndexId> indices;
  std::vector<ExprId> subscripts;
  ExprId value;  ///< Of the target's type.
  /// Whether an element may be written more than once. `value` then combines `Op::previous` with the update.
  bool collides = false;
  /// If a range varies: the bool that says which values of `indices` take part. Nothing is evaluated at the others.
  std::optional<ExprId> guard = {};
};

/// The variable of a `For`.
struct Counter {
  std::string name;
  Interval range;
  std::size_t depth;  ///< How many other `For`s are around its own.
};

struct Node;
using Block = std::vector<Node>;

/// Runs its body for each value from `start` to below `end`. Those are i64, and are computed once.
struct For {
  CounterId counter;
  ExprId start;
  ExprId end;
  bool is_reversed;
  Block body;
};

struct While {
  ExprId condition;
  Block body;
};

struct If {
  ExprId condition;
  Block body;
  Block otherwise;
};

struct Node : std::variant<Statement, For, While, If> {
  using variant::variant;
};

struct Merged {
  ArrayId original;
  ArrayId array;
};

/// Arrays that start as zeros are set by ordinary statements, ahead of their first use.
struct Routine {
  std::string name;
  Block body;
  std::optional<Merged> merged = {};  ///< A stream has one merge buffer.
};

/// One index of a reduction, which runs while below both its extent and `limit`. A lower bound is a mask in the body.
struct Binding {
  IndexId index;
  ExprId limit;
};

/// A checked program: typed, with every size known. Expressions are interned, so equal ones have equal ids.
class Program {
public:
  std::shared_ptr<const Source> source;
  Table<ArrayId, ArrayDecl> arrays;
  Table<IndexId, Index> indices;
  Table<RunIndexId, Index> run_indices;
  Table<CounterId, Counter> counters;
  Table<CheckId, Check> checks;  ///< In order of evaluation, so that the first to fail is the cause of the rest.
  Table<GradientId, Gradient> gradients;
  std::vector<Routine> routines;

  /// References stay valid as expressions are added.
  const Expr& operator[](ExprId id) const { return node(id).expr; }
  /// The indices that an expression uses and does not bind, in order of id.
  const std::vector<IndexId>& free_indices(ExprId id) const { return node(id).free; }
  bool depends_on(ExprId id, IndexId index) const;
  /// Bounds on the value of an integer or bool expression.
  Interval range(ExprId id) const { return node(id).range; }
  /// A sort counts as one.
  bool contains_reduction(ExprId id) const { return node(id).reduces; }
  /// Outermost first.
  std::vector<Binding> bindings(const Expr& reduction) const;
  std::vector<Binding> bindings(ExprId reduction) const { return bindings((*this)[reduction]); }

  ExprId add(Expr expr);
  /// `value`, wrapped or rounded to `type`.
  ExprId integer(std::int64_t value, DType type = DType::i64);
  ExprId real(double value, DType type);
  ExprId index(IndexId id);
  ExprId counter(CounterId id);
  ExprId load(ArrayId array, std::vector<ExprId> subscripts);
  /// The value itself if it has that type already.
  ExprId cast(ExprId value, DType type);
  /// Any operation but a cast or one of structure, with its result type worked out.
  ExprId apply(Op op, std::vector<ExprId> operands);
  ExprId reduce(Reducer reducer, std::span<const Binding> bindings, ExprId body);
  /// The derivative of the load `loss` by the load `element`.
  ExprId gradient(ExprId loss, ExprId element, Gradient use);

private:
  struct Entry {
    Expr expr;
    std::vector<IndexId> free;
    Interval range;
    bool reduces;
  };

  const Entry& node(ExprId id) const { return nodes_[static_cast<std::size_t>(id)]; }

  std::deque<Entry> nodes_;
  std::map<Expr, ExprId> interned_;
};

/// The term of `type` that changes nothing.
ExprId identity_of(Program& program, Reducer reducer, DType type);

/// Whether a statement writes every element of its target, once.
bool covers_target(const Program& program, const Statement& statement);

/// The error for a check that `value` failed.
Error failed_check(const Program& program, CheckId check, std::int64_t value);

}  // namespace arrayjit::language
