#pragma once

#include "compiler/emit/frame.hpp"
#include "compiler/plan/plan.hpp"

/// Schedules for targets with workgroups.
namespace arrayjit::compiler::gpu {

/// The kernels that compute a group of statements: one, unless a reduction has too few results to occupy the device,
/// or updates collide on elements too narrow for atomics.
std::vector<ScheduledKernel> schedule(Program& program, const Group& group, const Target& target);

/// Whether these statements are better off as one kernel, in which a team of threads takes each row through them all.
bool suits_one_kernel(Program& program, const Group& group, const Target& target);

}  // namespace arrayjit::compiler::gpu
