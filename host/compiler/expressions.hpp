#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/indices.hpp"
#include "language/ir/affine.hpp"
#include "language/ir/rewrite.hpp"

/// Searching and making expressions: what every pass is made of.
namespace arrayjit::compiler {

using language::ArrayId;
using language::Binding;
using language::Expr;
using language::ExprId;
using language::Op;
using language::OpKind;
using language::Reducer;
using language::Role;
using language::Statement;

using Statements = std::vector<Statement>;

bool depends_on_any(const Program& program, ExprId id, const Indices& indices);
bool depends_on_all(const Program& program, ExprId id, const Indices& indices);
/// Those of `indices` that an expression depends on, in the same order.
Indices used_by(const Program& program, ExprId id, Indices indices);
/// Whether each index of a statement is, by itself, one of the target's subscripts.
bool has_bare_indices(Program& program, const Statement& statement);

inline bool is_access(const Expr& expr) { return expr.op == Op::load || expr.op == Op::previous; }
/// Every distinct load, those inside subscripts too.
std::vector<ExprId> loads_in(const Program& program, ExprId root);
std::vector<ExprId> loads_in(const Program& program, const Statement& statement);
/// Its loads, and then the place that it writes.
std::vector<ExprId> accesses_of(Program& program, const Statement& statement);
bool reads(const Program& program, ExprId root, ArrayId array);
bool reads(const Program& program, const Statement& statement, ArrayId array);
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

/// The reductions that are inside neither another nor a sort.
std::vector<ExprId> outer_reductions(const Program& program, ExprId root);
bool has_sort(const Program& program, ExprId root);
std::size_t node_count(const Program& program, ExprId root);
/// For a pass that tries each part of an expression, at a cost that grows with its size.
constexpr std::size_t most_searched_nodes = 128;

/// Whether this is the constant 0 of any type, though not -0.0.
inline bool is_zero(const Expr& expr) { return expr.op == Op::constant && expr.payload == 0; }
std::optional<IndexId> as_index(const Program& program, ExprId expr);
/// The element that a statement writes, as a load.
inline ExprId place_of(Program& program, const Statement& statement) {
  return program.load(statement.target, statement.subscripts);
}

ExprId expression_of(Program& program, const language::Affine& form);
/// An i64 brought within bounds, by only the comparisons that its range leaves open.
ExprId clamped(Program& program, ExprId value, std::int64_t low, std::int64_t high);
/// Rewrites each sum of i64 from its affine form.
ExprId with_like_terms_cancelled(Program& program, ExprId root);
/// Makes the loads of one array read another.
void redirect_loads(Program& program, Statement& statement, ArrayId from, ArrayId to);
/// Makes a statement read a copy of an array, and gives the statement that makes the copy.
Statement read_from_copy(Program& program, Statement& reader, ArrayId array);
/// The same statement, sharing no index with the original.
Statement with_new_indices(Program& program, Statement statement);

/// `array[indices] = array[indices]`, over new indices: a start for any statement about a whole array.
Statement copy_of(Program& program, ArrayId array);
/// `t[indices] = value`, for a new intermediate `t`. `place_of` it then stands for `value`.
Statement define_intermediate(Program& program, std::string name, const Indices& indices, ExprId value);
/// A new intermediate with an axis for each index, as a load.
ExprId new_intermediate(Program& program, std::string name, const Indices& indices, DType type);

}  // namespace arrayjit::compiler
