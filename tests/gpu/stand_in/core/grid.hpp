#pragma once

#include <functional>

#include "core/module.hpp"

namespace arrayjit::stand_in {

/// What memory holds before it is written: NaN as a float, and -1 as an integer.
inline constexpr std::byte garbage{0xff};

inline bool holds(Bytes region, const void* address, std::size_t bytes) {
  const std::size_t offset = reinterpret_cast<std::size_t>(address) - reinterpret_cast<std::size_t>(region.data());
  return offset < region.size() && bytes <= region.size() - offset;
}

struct Grid {
  Dim blocks;
  Dim threads;
  std::size_t dynamic_shared_bytes;
};

/// Makes ready the allocation around some bytes of device memory, and gives all of it. Throws if there is none.
using Reach = std::function<Bytes(const void* address, std::size_t bytes)>;

/// Runs a kernel, a block at a time and with a fiber for each thread. A fault is a Refusal. One call at a time.
void run_grid(const Kernel& kernel, const Grid& grid, unsigned warp, void* const* arguments, const Reach& reach);

}  // namespace arrayjit::stand_in
