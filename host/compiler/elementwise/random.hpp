#pragma once

#include <array>

#include "compiler/ir/value.hpp"

namespace arrayjit::compiler {

/// Four u32 values.
using RandomBlock = std::array<ir::Value, 4>;

/// Threefry-4x32-20, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
RandomBlock threefry(const RandomBlock& key, const RandomBlock& counter);

/// Two independent f32 multiples of 2^-24 in [0, 1): the top bits of words 0 and 1 of the block for a u64 key and
/// counter, each laid out as (low half, high half, 0, 0).
std::array<ir::Value, 2> uniform_pair(ir::Value key, ir::Value counter);

/// The distance between neighbouring uniform values.
inline constexpr double uniform_step = 0x1p-24;

}  // namespace arrayjit::compiler
