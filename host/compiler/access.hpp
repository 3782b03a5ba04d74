#pragma once

#include "compiler/expressions.hpp"
#include "compiler/target.hpp"

/// How expressions meet memory. An *access* is a load, or the place that a statement writes.
namespace arrayjit::compiler {

using language::Layout;

Layout row_major(const Shape& shape);
Layout layout_of(const Program& program, ArrayId array);
/// Whether an array is too large to be in L2. Scratch memory is taken to be there.
bool is_beyond_cache(const Program& program, const Target& target, ArrayId array);

/// The offset of an access, as strides times subscripts.
language::Affine offset_form(const Program& program, ExprId access);
/// How far an access moves when an index grows by one, if that is constant. With `carry`, it must move just as far when
/// `index` starts again from zero and `carry` grows.
std::optional<std::int64_t> step_of(const Program& program, ExprId access, IndexId index,
                                    std::optional<IndexId> carry = {});

/// Whether an access moves by at most one element when an index grows by one, and as a rule by just that, as in
/// `x[clamp(i - 1, 0, N)]` or `x[(i + s) % N]`. A run of it is then contiguous if its ends are as far apart as it is
/// long.
bool is_contiguous_between_borders(const Program& program, ExprId access, IndexId index);

/// Whether a vector along an index is best loaded by the target's gather: its positions come from data, and are cheap
/// to work out in all lanes at once.
bool suits_gather(const Program& program, const Target& target, ExprId access, IndexId index);

/// The axes along which an access is not proved to stay inside its array, and so needs a guard.
std::vector<std::size_t> straying_axes(const Program& program, ExprId access);
inline bool may_stray(const Program& program, ExprId access) { return !straying_axes(program, access).empty(); }

/// The accesses that give an expression its data: not those inside subscripts.
std::vector<ExprId> data_accesses(const Program& program, ExprId root);

/// The longest index along which an access is contiguous, if it has more than one value in `lengths`.
std::optional<IndexId> contiguous_index(const Program& program, ExprId access, const Lengths& lengths);
/// The longest index of the innermost axis that an access moves along, in steps of any size.
std::optional<IndexId> finest_index(const Program& program, ExprId access);
/// Sorts indices so that the one with the shortest steps through these accesses is last.
Indices in_memory_order(const Program& program, Indices indices, const std::vector<ExprId>& accesses);

/// The vectors to load for `lanes` of `width` whose elements lie within a run of `length`, if shuffling that many is
/// quicker than loading each element.
std::optional<int> vectors_to_pick_from(std::int64_t length, int lanes, int width);

}  // namespace arrayjit::compiler
