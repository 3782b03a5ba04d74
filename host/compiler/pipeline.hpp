#pragma once

#include "compiler/actions.hpp"
#include "compiler/schedule.hpp"
#include "compiler/workspace.hpp"

namespace arrayjit::compiler {

struct ScheduledRoutine {
  std::string name;
  Plan plan;
  // Each of these has an entry for each of the plan's groups.
  std::vector<Schedule> schedules;
  std::vector<EmittedKernel> kernels;
  std::vector<std::uint32_t>
      positions;  ///< Of each kernel in the module, which holds equal ones once. Zero for a product.

  Actions actions;
  std::map<ArrayId, std::uint32_t> buffers;  ///< The positions by which actions and launches know them.
  Workspace workspace;

  std::uint32_t position_of(ArrayId array) { return buffers.try_emplace(array, buffers.size()).first->second; }
};

/// All that the compiler decides about a program. `lower` hands it to the runtime, and `explain_plan` to a person.
struct ScheduledProgram {
  Program program;  ///< A copy, with the arrays and expressions that the passes have added.
  ArrayId status;
  std::vector<ScheduledRoutine> routines;
};

/// Plans each routine, chooses a schedule for each of its groups, and emits that.
ScheduledProgram run_pipeline(const Program& source, const Target& target);

}  // namespace arrayjit::compiler
