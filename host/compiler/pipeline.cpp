#include "compiler/pipeline.hpp"

#include "compiler/cpu/emit.hpp"
#include "compiler/cpu/tiling.hpp"
#include "compiler/gpu/emit.hpp"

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

Heuristics heuristics_for(const Target& target) {
  if (target.workgroups) return {gpu::suits_one_kernel, gpu::choose_blocks};
  return {cpu::suits_one_kernel, cpu::choose_blocks};
}

void add_kernel(Program& program, const Target& target, const Group& group, ScheduledRoutine& routine) {
  const std::string name = program.arrays[group.statements.back().target].name;
  try {
    routine.schedules.push_back(target.workgroups ? Schedule(gpu::choose_schedule(program, target, group))
                                                  : Schedule(cpu::choose_schedule(program, target, group)));
    const auto emit = [&](const auto& schedule) { return emit_kernel(program, target, schedule); };
    routine.kernels.push_back(std::visit(emit, routine.schedules.back()));
    routine.kernels.back().code.hint = name;
  } catch (const Error& error) {
    throw Error("cannot compute " + name + ": " + error.what());
  }
}

/// The layers of a model, or the steps of a solver, differ only in their buffers, and so are compiled once.
void place_in_module(std::vector<ScheduledRoutine>& routines) {
  std::map<std::string, std::uint32_t> known;
  for (ScheduledRoutine& routine : routines) {
    for (const EmittedKernel& kernel : routine.kernels) {
      const auto next = static_cast<std::uint32_t>(known.size());
      routine.positions.push_back(known.try_emplace(kernel.code.behaviour(), next).first->second);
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

  for (const language::Routine& routine : source.routines) {
    ScheduledRoutine& scheduled = result.routines.emplace_back();
    scheduled.name = routine.name;
    scheduled.plan = plan_routine(program, routine.statements, result.status, target, heuristics_for(target));
    for (const Group& group : scheduled.plan.groups) add_kernel(program, target, group, scheduled);
    scheduled.workspace = lay_out_workspace(program, scheduled.kernels);
  }
  place_in_module(result.routines);
  return result;
}

}  // namespace arrayjit::compiler
