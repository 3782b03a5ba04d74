#include "compiler/pipeline.hpp"

#include <tuple>

#include "compiler/cpu/schedule.hpp"
#include "compiler/cpu/tiling.hpp"
#include "compiler/gpu/schedule.hpp"

namespace arrayjit::compiler {
namespace {

void require_types(const Program& program, const Target& target) {
  if (target.f64) return;
  for (const language::Routine& routine : program.routines) {
    for (const Statement& statement : routine.statements) {
      visit(program, statement, [&](ExprId id) {
        if (program[id].type != DType::f64) return true;
        throw Error("computing " + program.arrays[statement.target].name + " needs f64, which this device lacks");
      });
    }
  }
}

std::vector<ScheduledKernel> schedule_group(Program& program, const Group& group, const Target& target) {
  try {
    return (target.workgroups ? gpu::schedule : cpu::schedule)(program, group, target);
  } catch (const Error& error) {
    throw Error("cannot compute " + program.arrays[group.statements.back().target].name + ": " + error.what());
  }
}

/// All of a kernel but its hint.
auto behaviour_of(const ir::Kernel& kernel) {
  static_assert(std::has_unique_object_representations_v<aj_instruction>);
  const std::string instructions(reinterpret_cast<const char*>(kernel.instructions.data()),
                                 std::span(kernel.instructions).size_bytes());
  return std::tuple(instructions, kernel.lane_table, kernel.buffer_count, kernel.scratch_bytes, kernel.workgroup);
}

/// The layers of a model, or the steps of a solver, differ only in their buffers, and so are compiled once.
void place_in_module(std::vector<ScheduledRoutine>& routines) {
  std::map<decltype(behaviour_of({})), std::uint32_t> known;
  for (ScheduledRoutine& routine : routines) {
    for (const ScheduledKernel& kernel : routine.kernels) {
      const auto next = static_cast<std::uint32_t>(known.size());
      routine.positions.push_back(known.try_emplace(behaviour_of(kernel.code), next).first->second);
    }
  }
}

}  // namespace

ScheduledProgram run_pipeline(const Program& source, const Target& target) {
  require_types(source, target);
  ScheduledProgram result{source, {}, {}};
  Program& program = result.program;
  const auto checks = static_cast<std::int64_t>(program.checks.size());
  result.status = program.arrays.add({"status", Role::inout, DType::u64, {checks}});
  const auto suits_one_kernel = target.workgroups ? gpu::suits_one_kernel : cpu::suits_one_kernel;

  for (const language::Routine& routine : source.routines) {
    ScheduledRoutine& scheduled = result.routines.emplace_back();
    scheduled.name = routine.name;
    scheduled.plan = plan_routine(program, routine.statements, result.status, target, suits_one_kernel);
    for (const Group& group : scheduled.plan.groups) {
      std::vector<ScheduledKernel> kernels = schedule_group(program, group, target);
      scheduled.kernels_per_group.push_back(kernels.size());
      std::move(kernels.begin(), kernels.end(), std::back_inserter(scheduled.kernels));
    }
    scheduled.workspace = lay_out_workspace(program, scheduled.kernels);
  }
  place_in_module(result.routines);
  return result;
}

}  // namespace arrayjit::compiler
