#pragma once

#include <cstdint>
#include <functional>
#include <thread>

#include "arrayjit/plugin.h"

namespace arrayjit::runtime {

/// A thread in the default floating-point mode, which takes no signals but its own faults: the rest are for the
/// application's threads. Throws `Error` if there can be no more.
std::thread start_thread(std::function<void()> body);

/// Does what `aj_host.parallel_for` promises, on at most `threads` threads: the caller, and workers from the one pool
/// that the process has. Any thread may call it, at exit and after a fork too. Throws if there is no memory for
/// scratch, or if the caller is interrupted, once no group is running.
void parallel_for(int threads, std::int64_t count, std::uint64_t scratch_bytes, aj_range_task task, void* closure);

}  // namespace arrayjit::runtime
