#pragma once

#include <span>

#include "compiler/ir/kernel.hpp"
#include "compiler/target.hpp"

namespace arrayjit::testing {

/// Interprets a kernel for a made-up GPU. It needs no compiler, so it can afford thousands of programs. It throws for
/// what a real device might let pass: a race, a barrier that only some threads reach, a read of workgroup memory that
/// nothing has written, and anything beyond the target's limits.
void simulate(const ir::Kernel& kernel, const compiler::WorkgroupLimits& limits, std::span<void* const> buffers,
              std::int64_t groups, std::span<const std::int64_t> scalars);

}  // namespace arrayjit::testing
