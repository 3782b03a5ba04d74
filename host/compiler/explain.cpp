#include <fmt/format.h>

#include "compiler/compile.hpp"
#include "compiler/ir/listing.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/print.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

std::string array_line(const Program& program, ArrayId array, std::string_view placement) {
  const language::ArrayDecl& declared = program.arrays[array];
  return fmt::format("  {}: {} is {}\n", declared.name, describe(declared.type, declared.shape), placement);
}

std::string explain_arrays(const Program& program, const ScheduledRoutine& routine) {
  std::string text;
  for (const auto& [array, reason] : routine.plan.inlined) {
    text += array_line(program, array, fmt::format("virtual: {}", reason));
  }
  for (const Group& group : routine.plan.groups) {
    for (const ArrayId array : group.locals) {
      text += array_line(program, array, "local, a tile at a time: only one kernel uses it");
    }
  }
  for (const auto& [array, offset] : routine.workspace.offsets) {
    text += array_line(program, array,
                       fmt::format("local, at byte {} of the workspace: it passes between kernels", offset));
  }
  return text + fmt::format("  workspace: {} bytes\n", routine.workspace.bytes);
}

std::string explain_kernel(const Program& program, const ScheduledRoutine& routine, std::size_t at,
                           const std::string& indent) {
  const Group& group = routine.plan.groups[at];
  std::string text = group.product ? fmt::format("\n{}product, run by {}", indent, group.product->library)
                                   : fmt::format("\n{}kernel {}", indent, routine.positions[at]);
  if (group.statements.size() > 1 && !group.rows.empty()) text += ", fused over " + print(program, group.rows);
  if (group.blocks) text += fmt::format(", in {} blocks of terms", group.blocks->count);
  text += '\n';
  if (!std::holds_alternative<nest::Schedule>(routine.schedules[at])) {
    for (const Statement& statement : group.statements)
      text += fmt::format("{}  {}\n", indent, print(program, statement));
  }
  const auto lines = [&](const auto& schedule) { return describe(program, schedule); };
  for (const std::string& line : std::visit(lines, routine.schedules[at]))
    text += fmt::format("{}  | {}\n", indent, line);
  if (const std::uint64_t bytes = routine.kernels[at].code.scratch_bytes; bytes > 0) {
    text += fmt::format("{}  | {} bytes of scratch for each thread\n", indent, bytes);
  }
  return text;
}

std::string explain_actions(const Program& program, const ScheduledRoutine& routine, const Actions& actions,
                            const std::string& indent) {
  std::string text;
  for (const Action& action : actions) {
    const auto* launch = std::get_if<Action::Launch>(&action.kind);
    text += launch != nullptr ? explain_kernel(program, routine, launch->position, indent)
                              : fmt::format("\n{}{}\n", indent, action.text);
    text += explain_actions(program, routine, action.body, indent + "  ");
    if (!action.otherwise.empty())
      text += fmt::format("\n{}else\n{}", indent, explain_actions(program, routine, action.otherwise, indent + "  "));
  }
  return text;
}

}  // namespace

std::string explain_plan(const Program& program, const Target& target) {
  const ScheduledProgram scheduled = run_pipeline(program, target);
  std::string text = "arrays\n";
  for (const ArrayId array : program.arrays.ids()) {
    const language::ArrayDecl& declared = program.arrays[array];
    if (declared.role == Role::tmp) continue;
    const char* const kept =
        declared.mode == MemoryMode::hosted ? "hosted: on the device, and mirrored on the host" : "on the device";
    text += array_line(program, array, declared.role == Role::merged ? "in the merge buffer" : kept);
  }
  for (const ScheduledRoutine& routine : scheduled.routines) {
    text += fmt::format("\nroutine {}\n{}", routine.name, explain_arrays(scheduled.program, routine));
    text += explain_actions(scheduled.program, routine, routine.actions, "  ");
  }
  return text;
}

std::string explain_loops(const KernelProgram& lowered) {
  std::string text;
  for (const KernelRoutine& routine : lowered.routines) {
    for (const Launch& launch : routine.launches) {
      if (!text.empty()) text += '\n';
      text += launch.product ? fmt::format("product of routine {}, run by {}\n", routine.name, launch.product->library)
                             : fmt::format("kernel {} of routine {}, in {} groups\n{}", launch.kernel, routine.name,
                                           launch.groups, ir::listing(lowered.kernels[launch.kernel]));
    }
  }
  return text;
}

}  // namespace arrayjit::compiler
