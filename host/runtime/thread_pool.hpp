#pragma once

#include <cstdint>

#include "arrayjit/plugin.h"

namespace arrayjit::runtime {

/// Does what `aj_host.parallel_for` promises, on at most `threads` threads: the caller, and workers from the one pool
/// that the process has. Any thread may call it, at exit and after a fork too. Throws if there is no memory for
/// scratch.
void parallel_for(int threads, std::int64_t count, std::uint64_t scratch_bytes, aj_range_task task, void* closure);

}  // namespace arrayjit::runtime
