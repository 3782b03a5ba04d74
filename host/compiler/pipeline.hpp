#pragma once

#include "compiler/plan/plan.hpp"
#include "compiler/workspace.hpp"

namespace arrayjit::compiler {

struct ScheduledRoutine {
  std::string name;
  Plan plan;
  std::vector<ScheduledKernel> kernels;
  std::vector<std::uint32_t> positions;  ///< Of each kernel in the module, which holds equal ones once.
  std::vector<std::size_t> kernels_per_group;
  Workspace workspace;
};

/// All that the compiler decides about a program. `lower` hands it to the runtime, and `explain_plan` to a person.
struct ScheduledProgram {
  Program program;  ///< A copy, with the arrays and expressions that the passes have added.
  ArrayId status;
  std::vector<ScheduledRoutine> routines;
};

ScheduledProgram run_pipeline(const Program& source, const Target& target);

}  // namespace arrayjit::compiler
