#include "runtime/calls/call.hpp"

#include <algorithm>
#include <vector>

#include "arrayjit/error.hpp"
#include "runtime/calls/routine.hpp"

namespace arrayjit::runtime {

bool can_run_directly(const Module& module, const Stream& stream) {
  const Session& session = *stream.device()->session();
  const std::vector<language::Routine>& routines = module.lowered()->program().routines;
  return stream.device()->uses_host_memory() && !session.scheduler.has_worker && !stream.timeline().has_driver() &&
         !session.recorder && session.log.threshold != LogLevel::debug &&
         std::none_of(routines.begin(), routines.end(), [](const auto& routine) { return routine.merged.has_value(); });
}

void run_directly(const Module& module, Stream& stream, std::span<void* const> arrays,
                  std::span<const std::int64_t> indices) {
  Timeline::refuse_in_host_task();
  const language::Program& program = module.lowered()->program();
  const std::vector<compiler::KernelProgram>& tiers = module.lowered()->tiers;
  for (const compiler::KernelRoutine& routine : tiers[0].routines) check_indices(program, routine, indices);

  std::vector<std::uint64_t> status(program.checks.size());
  std::vector<aj_buffer> buffers;
  for (std::size_t position = 0; position < program.routines.size(); ++position) {
    const std::size_t tier = module.final_tier_for(position).value_or(module.first_tier());
    const compiler::KernelRoutine& routine = tiers[tier].routines[position];
    const backends::Image& image = module.image(tier, stream.device());
    const auto workspace = routine.uses_workspace ? module.lowered()->workspace(tier, stream) : nullptr;
    const auto buffer_for = [&](const compiler::Argument& argument) {
      if (argument.kind == compiler::Argument::Kind::workspace) return workspace->at(argument.offset);
      if (argument.kind == compiler::Argument::Kind::status) return aj_buffer{status.data(), 0};
      return aj_buffer{arrays[static_cast<std::size_t>(argument.array)], 0};
    };
    for (const compiler::Launch& launch : routine.launches) {
      buffers.resize(launch.buffers.size());
      std::transform(launch.buffers.begin(), launch.buffers.end(), buffers.begin(), buffer_for);
      image.launch(nullptr, launch.kernel, buffers, indices, launch.groups, launch.rounds);
    }
    if (!routine.can_fail) continue;
    if (const std::optional<Error> failure = compiler::first_failure(program, status)) throw Error(*failure);
  }
}

}  // namespace arrayjit::runtime
