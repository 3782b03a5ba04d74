#include "compiler/pipeline.hpp"

#include "compiler/cpu/schedule.hpp"
#include "compiler/cpu/tiling.hpp"
#include "compiler/gpu/schedule.hpp"

namespace arrayjit::compiler {
namespace {

void require_types(const Program& program, const Target& target) {
  if (target.f64) return;
  for (const language::Routine& routine : program.routines) {
    for (const Statement& statement : routine.statements) {
      visit(program, statement.value, [&](ExprId id) {
        if (program[id].type != DType::f64) return true;
        throw Error("computing " + program.arrays[statement.target].name + " needs f64, which this device lacks");
      });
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
  const auto schedule = target.workgroups ? gpu::schedule : cpu::schedule;
  const auto suits_one_kernel = target.workgroups ? gpu::suits_one_kernel : cpu::suits_one_kernel;

  for (const language::Routine& routine : source.routines) {
    ScheduledRoutine& scheduled = result.routines.emplace_back();
    scheduled.name = routine.name;
    scheduled.plan = plan_routine(program, routine.statements, result.status, target, suits_one_kernel);
    for (const Group& group : scheduled.plan.groups) {
      std::vector<ScheduledKernel> kernels = schedule(program, group, target);
      scheduled.kernels_per_group.push_back(kernels.size());
      std::move(kernels.begin(), kernels.end(), std::back_inserter(scheduled.kernels));
    }
    scheduled.workspace = lay_out_workspace(program, scheduled.kernels);
  }
  return result;
}

}  // namespace arrayjit::compiler
