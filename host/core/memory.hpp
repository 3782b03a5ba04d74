#pragma once

#include <cstddef>
#include <memory>

namespace arrayjit {

/// A cache line, and the widest vector.
inline constexpr std::size_t memory_alignment = 64;

/// Zeroed memory at a multiple of `memory_alignment`; never null. A large block costs nothing until it is touched.
/// Throws `Error` if there is too little memory.
std::shared_ptr<void> allocate_zeroed(std::size_t bytes);

/// The same for memory that will be written whole, and so may be any that was used before, with its pages in place.
std::shared_ptr<void> allocate(std::size_t bytes);

}  // namespace arrayjit
