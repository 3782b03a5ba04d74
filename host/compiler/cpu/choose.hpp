#pragma once

#include "compiler/cpu/schedule.hpp"

/// The parts of `choose_schedule`. Each is given the most values that the indices have in its box, where that is not
/// all of them, and appends to a list of steps.
namespace arrayjit::compiler::cpu {

/// Lays out an array for scratch memory, with the axis `innermost` contiguous. `is_written_whole` promises that each
/// row is only ever written from start to end.
void lay_out_in_scratch(Program& program, const Target& target, ArrayId array, const Shape& shape,
                        std::size_t innermost, bool is_written_whole);

/// Scratch memory for a value at each point that `indices` have in the box, as a load.
ExprId add_scratch(Program& program, const Target& target, const std::string& name, DType type, const Indices& indices,
                   const Lengths& box, std::optional<IndexId> innermost, Steps& steps);

/// Lays out such memory again, as panels of `length` along its contiguous index.
void cut_into_panels(Program& program, ExprId place, const Lengths& box, IndexId index, std::int64_t length);

/// For a statement that holds no reduction.
void add_map(Program& program, const Target& target, const Statement& statement, const Lengths& box, Steps& steps);

/// The folds and the map that compute a statement throughout a box.
Steps steps_for_tile(Program& program, const Target& target, const Statement& statement, const Lengths& box);

/// The index along which `value`, which holds no reduction, is quickest to evaluate.
std::optional<IndexId> natural_axis(const Program& program, const Target& target, ExprId value, const Lengths& lengths);

/// What is settled about a fold before its results have a place, and decides how that is laid out.
struct FoldShape {
  Fold fold;
  std::vector<Pieces> pieces;
  Lengths box;                       ///< Inside the pieces, with the free and the bound indices.
  std::optional<RegisterTile> tile;  ///< Unless it must wait for the reductions inside to be laid out.
  std::optional<IndexId> axis;       ///< The index that results are best stored along, if it matters.
  Margins needed = {};               ///< Results outside these are never used, and may be left out.
};

/// `stored_along` is the index that results are wanted along.
FoldShape shape_fold(Program& program, const Target& target, Fold fold, const Lengths& box,
                     std::optional<IndexId> stored_along);

/// Whether a fold comes back often to rows of `place` that would evict each other, as those in scratch memory do not.
bool would_crowd_cache(const Program& program, const FoldShape& shape, ExprId place);

void add_fold(Program& program, const Target& target, const FoldShape& shape, const PartialPlace& place, Steps& steps);

/// The same into scratch memory, which it gives.
PartialPlace add_fold(Program& program, const Target& target, const FoldShape& shape, Steps& steps);

/// For `Map::ahead`: those of its loads that stream from memory, each with the distance to so many rows on.
std::map<ExprId, std::int64_t> loads_ahead(const Program& program, const Target& target, const Map& map, IndexId row,
                                           std::int64_t rows);

}  // namespace arrayjit::compiler::cpu
