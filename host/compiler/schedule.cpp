#include "compiler/schedule.hpp"

#include "compiler/cpu/emit.hpp"
#include "compiler/cpu/tiling.hpp"
#include "compiler/gpu/emit.hpp"
#include "compiler/nest/emit.hpp"

namespace arrayjit::compiler {

Heuristics heuristics_for(const Target& target) {
  if (target.workgroups) return {gpu::suits_one_kernel, gpu::choose_blocks};
  return {cpu::suits_one_kernel, cpu::choose_blocks};
}

Schedule schedule_for(Program& program, const Target& target, const Group& group) {
  if (group.ordering && target.workgroups) return order::schedule_for_gpu(program, target, *group.ordering);
  if (group.ordering) return order::schedule_for_cpu(program, target, *group.ordering);
  if (target.workgroups) return gpu::choose_schedule(program, target, group);
  return cpu::choose_schedule(program, target, group);
}

EmittedKernel kernel_for(Program& program, const Target& target, const Schedule& schedule) {
  return std::visit([&](const auto& chosen) { return emit_kernel(program, target, chosen); }, schedule);
}

}  // namespace arrayjit::compiler
