#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "arrayjit/dtype.hpp"

namespace arrayjit {

/// Stores values as consecutive elements of `type`, by the rule of `convert`. Stops at the first value that the type
/// cannot hold, and returns how many it stored. `Wide` is `std::int64_t`, `std::uint64_t` or `double`.
template <typename Wide>
std::size_t store_converted(std::span<const Wide> values, DType type, void* elements);

}  // namespace arrayjit
