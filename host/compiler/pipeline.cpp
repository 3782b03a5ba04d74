#include "compiler/pipeline.hpp"

#include "compiler/control/lower.hpp"
#include "compiler/transform/transforms.hpp"

namespace arrayjit::compiler {
namespace {

void require_types(const Program& program, const Target& target) {
  if (target.f64) return;
  for (const language::Routine& routine : program.routines) {
    for_each_node(routine.body, [&](const Node& node) {
      const auto* statement = std::get_if<Statement>(&node);
      const auto require = [&](ExprId id) {
        if (program[id].type != DType::f64) return true;
        throw Error("computing " +
                    (statement != nullptr ? program.arrays[statement->target].name : "a bound or condition") +
                    " needs f64, which this device lacks");
      };
      if (statement != nullptr) visit(program, *statement, require);
      for_each_head(node, [&](ExprId head) { visit(program, head, require); });
    });
  }
}

/// The layers of a model, or the steps of a solver, differ only in their buffers, and so are compiled once.
void place_in_module(std::vector<ScheduledRoutine>& routines) {
  std::map<std::string, std::uint32_t> known;
  for (ScheduledRoutine& routine : routines) {
    routine.positions.resize(routine.kernels.size());
    for (std::size_t at = 0; at < routine.kernels.size(); ++at) {
      if (routine.plan.groups[at].product) continue;
      const auto next = static_cast<std::uint32_t>(known.size());
      routine.positions[at] = known.try_emplace(routine.kernels[at].code.behaviour(), next).first->second;
    }
  }
}

}  // namespace

ScheduledProgram run_pipeline(const Program& source, const Target& target) {
  ScheduledProgram result{source, {}, {}};
  Program& program = result.program;
  lower_complex(program);
  differentiate(program, target);
  require_types(program, target);
  const auto checks = static_cast<std::int64_t>(program.checks.size());
  result.status = program.arrays.add({"status", Role::inout, DType::u64, {checks}});

  const std::size_t spare_depth = add_scalars_for_counters(program);
  for (const language::Routine& routine : program.routines)
    result.routines.push_back(schedule_routine(program, target, routine, result.status, spare_depth));
  place_in_module(result.routines);
  return result;
}

}  // namespace arrayjit::compiler
