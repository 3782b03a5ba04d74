#pragma once

#include "compiler/cpu/traffic.hpp"
#include "compiler/plan/plan.hpp"

/// Tile sizes. Starting from the whole, each of these halves the axis that adds the least memory traffic, until the
/// tile is small enough.
namespace arrayjit::compiler::cpu {

/// Whether fused statements have rows enough to give every processor tiles of a useful size.
bool suits_one_kernel(Program& program, const Target& target, const Group& group);

/// Sizes along `axes` for which the scratch memory that a formula needs fits in L2. `lengths` has all of its indices.
Lengths tile_for_cache(Program& program, const Target& target, const Formula& formula, const Indices& axes,
                       const Lengths& lengths);

/// Sizes along a group's rows, which also keep what its statements share in cache, give every processor work, and
/// end soon enough for Ctrl-C, which is heeded between groups.
Lengths tile_rows(Program& program, const Target& target, const Group& group);

/// How many launches a colliding statement takes, if each has that many groups, for no group to run long.
std::int64_t rounds_for(const Program& program, const Target& target, const Statement& statement, std::int64_t groups);

std::optional<Blocks> choose_blocks(Program& program, const Target& target, const Statement& statement);

}  // namespace arrayjit::compiler::cpu
