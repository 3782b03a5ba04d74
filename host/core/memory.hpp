#pragma once

#include <cstddef>
#include <memory>

namespace arrayjit {

/// A cache line, and the widest vector.
inline constexpr std::size_t memory_alignment = 64;

/// Zeroed memory at a multiple of `memory_alignment`; never null. A large block costs nothing until it is touched.
/// Throws `Error` if there is too little memory.
std::shared_ptr<void> allocate_zeroed(std::size_t bytes);

}  // namespace arrayjit
