#include "compiler/compile.hpp"

#include <set>

#include "compiler/control/work.hpp"
#include "compiler/pipeline.hpp"

namespace arrayjit::compiler {
namespace {

/// Fills in what a routine needs from its caller, and what it changes.
void find_interface(const Program& program, const language::Routine& routine, KernelRoutine& lowered) {
  const Effects effects = effects_of(program, routine.body);
  Arrays read = effects.exposed;
  for (const ArrayId array : effects.written) {
    if (!effects.replaced.contains(array)) read.insert(array);
    if (program.arrays[array].role != Role::tmp) lowered.writes.push_back(array);
  }
  std::ranges::copy_if(read, std::back_inserter(lowered.reads), [&](ArrayId array) {
    return program.arrays[array].role != Role::tmp && program.arrays[array].role != Role::merged;
  });
  std::set<language::RunIndexId> run_indices;
  visit_all(program, routine.body, [&](ExprId id) {
    if (program[id].op == Op::run_index) run_indices.insert(program[id].run_index());
  });
  lowered.run_indices.assign(run_indices.begin(), run_indices.end());
}

Argument argument_for(ArrayId array, const ScheduledProgram& scheduled, const Workspace& workspace) {
  if (array == scheduled.status) return {.kind = Argument::Kind::status};
  if (scheduled.program.arrays[array].role == Role::merged) return {.kind = Argument::Kind::merged};
  const auto offset = workspace.offsets.find(array);
  if (offset != workspace.offsets.end()) return {.kind = Argument::Kind::workspace, .offset = offset->second};
  return {.kind = Argument::Kind::array, .array = array};
}

std::map<std::string, MemoryMode> memory_modes_of(const Program& program, const ScheduledProgram& scheduled) {
  std::map<std::string, MemoryMode> modes;
  for (const language::ArrayDecl& array : program.arrays) {
    if (array.role == Role::merged) continue;
    modes[array.name] =
        array.role == Role::tmp ? MemoryMode::virtual_array : array.mode.value_or(MemoryMode::on_device);
  }
  for (const ScheduledRoutine& routine : scheduled.routines) {
    for (const Group& group : routine.plan.groups) {
      for (const Statement& statement : group.statements) {
        const auto stored = modes.find(scheduled.program.arrays[statement.target].name);
        if (stored != modes.end() && stored->second == MemoryMode::virtual_array) stored->second = MemoryMode::local;
      }
    }
  }
  return modes;
}

}  // namespace

KernelProgram lower(const Program& program, const Target& target) {
  ScheduledProgram scheduled = run_pipeline(program, target);
  KernelProgram lowered;
  lowered.memory_modes = memory_modes_of(program, scheduled);
  for (ScheduledRoutine& routine : scheduled.routines) {
    KernelRoutine result;
    result.name = routine.name;
    result.uses_workspace = routine.workspace.bytes > 0;
    lowered.workspace_bytes = std::max(lowered.workspace_bytes, routine.workspace.bytes);
    for (const Group& group : routine.plan.groups) {
      for (const Statement& statement : group.statements) result.work += work_of(scheduled.program, statement);
    }
    const Block& body = scheduled.program.routines[lowered.routines.size()].body;
    if (!std::ranges::all_of(body, is_statement)) result.work = most_work_of(scheduled.program, body);
    find_interface(program, program.routines[lowered.routines.size()], result);
    result.actions = std::move(routine.actions);
    result.scalar_count = scheduled.program.run_indices.size();
    result.checks = program.checks.size();
    for (EmittedKernel& kernel : routine.kernels) {
      Launch launch{routine.positions[result.launches.size()], {}, kernel.groups, kernel.code.hint, kernel.rounds};
      for (const ArrayId array : kernel.buffers) launch.buffers.push_back(routine.position_of(array));
      result.can_fail = result.can_fail || contains(kernel.buffers, scheduled.status);
      launch.product = routine.plan.groups[result.launches.size()].product;
      if (!launch.product && launch.kernel == lowered.kernels.size()) lowered.kernels.push_back(std::move(kernel.code));
      result.launches.push_back(std::move(launch));
    }
    result.buffers.resize(routine.buffers.size());
    for (const auto& [array, position] : routine.buffers)
      result.buffers[position] = argument_for(array, scheduled, routine.workspace);
    lowered.routines.push_back(std::move(result));
  }
  return lowered;
}

}  // namespace arrayjit::compiler
