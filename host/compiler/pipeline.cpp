#include "compiler/pipeline.hpp"

#include "language/ir/blocks.hpp"

namespace arrayjit::compiler {
namespace {

void require_types(const Program& program, const Target& target) {
  if (target.f64) return;
  for (const language::Routine& routine : program.routines) {
    for_each_statement(routine.body, [&](const Statement& statement) {
      visit(program, statement, [&](ExprId id) {
        if (program[id].type != DType::f64) return true;
        throw Error("computing " + program.arrays[statement.target].name + " needs f64, which this device lacks");
      });
    });
  }
}

void add_kernel(Program& program, const Target& target, const Group& group, ScheduledRoutine& routine) {
  const std::string name = program.arrays[group.statements.back().target].name;
  try {
    routine.schedules.push_back(schedule_for(program, target, group));
    routine.kernels.push_back(kernel_for(program, target, routine.schedules.back()));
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
    Statements statements;
    for (const language::Node& node : routine.body) {
      const auto* statement = std::get_if<Statement>(&node);
      if (statement == nullptr || statement->guard) throw Error("loops and varying targets cannot be compiled yet");
      statements.push_back(*statement);
    }
    scheduled.plan = plan_routine(program, statements, result.status, target, heuristics_for(target));
    for (const Group& group : scheduled.plan.groups) add_kernel(program, target, group, scheduled);
    scheduled.workspace = lay_out_workspace(program, scheduled.kernels);
  }
  place_in_module(result.routines);
  return result;
}

}  // namespace arrayjit::compiler
