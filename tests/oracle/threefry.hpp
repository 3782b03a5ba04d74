#pragma once

#include <array>
#include <cstdint>

namespace arrayjit::oracle {

using Words = std::array<std::uint32_t, 4>;

/// Threefry-4x32-20, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
Words threefry(Words key, Words counter);

}  // namespace arrayjit::oracle
