#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "language/affine.hpp"
#include "language/program.hpp"

/// Walking, measuring and rewriting expressions: what every pass is made of.
namespace arrayjit::compiler {

using language::ArrayId;
using language::Binding;
using language::Expr;
using language::ExprId;
using language::IndexId;
using language::Op;
using language::Program;
using language::Reducer;
using language::Role;
using language::Statement;

using Indices = std::vector<IndexId>;
using Statements = std::vector<Statement>;

/// What the compiler keeps in a reduction's payload, above the reducer.
enum class ReduceFlag : std::uint16_t {
  fused = 1 << 8,   ///< The body is a product, to be added without rounding it first.
  pinned = 1 << 9,  ///< It is computed in several places, and every schedule must combine its terms in one order.
};

inline bool has(const Expr& reduction, ReduceFlag flag) {
  return (reduction.payload & static_cast<std::uint64_t>(flag)) != 0;
}
ExprId with_flag(Program& program, ExprId reduction, ReduceFlag flag);

inline bool gives_position(Reducer reducer) { return reducer == Reducer::argmax || reducer == Reducer::argmin; }
/// The operation that combines two terms. For the arg- forms, the one that finds the extreme.
Op combining_op(Reducer reducer);
/// The term of `type` that changes nothing.
ExprId identity_of(Program& program, Reducer reducer, DType type);
Indices bound_indices(const Program& program, ExprId reduction);

template <typename Range, typename T>
bool contains(const Range& range, const T& item) {
  return std::find(range.begin(), range.end(), item) != range.end();
}

bool depends_on_any(const Program& program, ExprId id, const Indices& indices);
bool depends_on_all(const Program& program, ExprId id, const Indices& indices);
/// Those of `indices` that an expression depends on, in the same order.
Indices used_by(const Program& program, ExprId id, Indices indices);
/// Whether each index of a statement is, by itself, one of the target's subscripts.
bool has_bare_indices(Program& program, const Statement& statement);

/// Calls `enter` once for each distinct subexpression, parents first. It returns whether to go on to the operands.
void visit(const Program& program, ExprId root, const std::function<bool(ExprId)>& enter);
/// The same, for a statement's value and then the subscripts of its target.
void visit(const Program& program, const Statement& statement, const std::function<bool(ExprId)>& enter);

inline bool is_access(const Expr& expr) { return expr.op == Op::load || expr.op == Op::previous; }
/// Every distinct load, those inside subscripts too.
std::vector<ExprId> loads_in(const Program& program, ExprId root);
std::vector<ExprId> loads_in(const Program& program, const Statement& statement);
/// Its loads, and then the place that it writes.
std::vector<ExprId> accesses_of(Program& program, const Statement& statement);
bool reads(const Program& program, ExprId root, ArrayId array);
/// The `Op::previous` that a colliding update combines with. Passes must leave it in the update's value, even where its
/// subscripts are constant or its contents do not matter: schedules find the place, and what to swap, by it.
std::optional<ExprId> previous_in(const Program& program, ExprId root);
ExprId previous_of(Program& program, ArrayId array, std::vector<ExprId> subscripts);

/// A colliding update that adds a term to what its element holds, or multiplies that by one.
struct Update {
  Reducer reducer;
  ExprId term;
};
std::optional<Update> as_update(Program& program, ExprId value);

/// The reductions that are not inside another.
std::vector<ExprId> outer_reductions(const Program& program, ExprId root);
std::size_t node_count(const Program& program, ExprId root);

/// The number of combinations of values that some indices take. A float, since it only weighs and must not overflow.
double iterations(const Program& program, std::span<const IndexId> indices);
/// About how many instructions an operation takes, its operands aside. Zero for anything but an operation.
double own_cost(const Program& program, ExprId id);
/// About how many instructions one evaluation takes.
double cost_of(const Program& program, ExprId root);
/// About how many instructions it takes to write down.
double code_size(const Program& program, ExprId root);
double work_of(const Program& program, const Statement& statement);

/// An expression that costs no more than this is quicker to compute again than to fetch from a distant cache.
constexpr double cheap_cost = 16;

std::optional<IndexId> as_index(const Program& program, ExprId expr);
/// The element that a statement writes, as a load.
inline ExprId place_of(Program& program, const Statement& statement) {
  return program.load(statement.target, statement.subscripts);
}

/// Rebuilds an expression from the leaves up, passing each node through `rule`.
ExprId rewrite(Program& program, ExprId root, const std::function<ExprId(ExprId)>& rule);
void rewrite(Program& program, Statement& statement, const std::function<ExprId(ExprId)>& rule);
/// Replaces whole subexpressions, and does not look inside what replaces them.
ExprId replace(Program& program, ExprId root, std::map<ExprId, ExprId> replacements);
/// The same in a statement's value and in its subscripts, which the value of a colliding update holds again.
void replace(Program& program, Statement& statement, std::map<ExprId, ExprId> replacements);
/// Gives values to free indices. Bound ones are renamed, so that none is captured.
ExprId substitute(Program& program, ExprId root, const std::map<IndexId, ExprId>& values);
ExprId expression_of(Program& program, const language::Affine& form);
/// Rewrites each sum of i64 from its affine form.
ExprId with_like_terms_cancelled(Program& program, ExprId root);
/// Makes the loads of one array read another.
void redirect_loads(Program& program, Statement& statement, ArrayId from, ArrayId to);

/// `array[indices] = array[indices]`, over new indices: a start for any statement about a whole array.
Statement copy_of(Program& program, ArrayId array);
/// `t[indices] = value`, for a new intermediate `t`. `place_of` it then stands for `value`.
Statement define_intermediate(Program& program, std::string name, const Indices& indices, ExprId value);
/// A new intermediate with an axis for each index, as a load.
ExprId new_intermediate(Program& program, std::string name, const Indices& indices, DType type);

}  // namespace arrayjit::compiler
