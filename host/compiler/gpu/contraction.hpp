#pragma once

#include "compiler/gpu/mapping.hpp"

namespace arrayjit::compiler::gpu {

/// A two-dimensional tile of threads, each with a tile of registers, for a statement with a reduction whose operands
/// are reused both ways: a matrix product, a convolution, pairwise distances. The second dimension may be the terms of
/// a reduction around that one, as in a search for the nearest neighbour.
std::optional<Mapping> map_contraction(Program& program, const Target& target, const Statement& statement);

}  // namespace arrayjit::compiler::gpu
