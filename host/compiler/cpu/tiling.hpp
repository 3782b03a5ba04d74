#pragma once

#include "compiler/cpu/traffic.hpp"
#include "compiler/plan/plan.hpp"

/// Tile sizes. Starting from the whole, each of these halves the axis that adds the least memory traffic, until the
/// tile is small enough.
namespace arrayjit::compiler::cpu {

/// Whether fused statements have rows enough to give every processor tiles of a useful size.
bool suits_one_kernel(Program& program, const Group& group, const Target& target);

/// Sizes along `axes` for which the scratch memory that a formula needs fits in L2. `lengths` has all of its indices.
Lengths tile_for_cache(Frame& frame, const Formula& formula, const Indices& axes, const Lengths& lengths);

/// Sizes along a group's rows, which also keep what its statements share in cache, and give every processor work.
Lengths tile_rows(Program& program, const Target& target, const Group& group);

/// Sizes along the free and the bound indices of a reduction with too few results to give every processor work.
/// Nothing if its terms are better left undivided.
std::optional<Lengths> tile_terms(Program& program, const Target& target, ExprId reduction);

}  // namespace arrayjit::compiler::cpu
