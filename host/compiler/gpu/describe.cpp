#include <fmt/format.h>

#include "compiler/gpu/schedule.hpp"
#include "compiler/print.hpp"

namespace arrayjit::compiler::gpu {
namespace {

struct Describer {
  const Program& program;
  std::vector<std::string> lines = {};

  void add(const std::vector<Staging>& staged, const std::string& indent) {
    for (const Staging& staging : staged) {
      lines.push_back(fmt::format("{}workgroup memory holds {} of {}", indent, staging.layout.size,
                                  print(program, staging.operand)));
      add(staging.folds, indent + "  ");
    }
  }

  void add(const std::vector<Fold>& folds, const std::string& indent) {
    for (const Fold& fold : folds) {
      std::string line =
          fmt::format("{}fold {}[{}], {} terms at a time", indent, name_of(program[fold.reduction].reducer()),
                      print(program, fold.step.axis.indices), fold.step.tile());
      if (fold.team.threads > 1) line += fmt::format(", shared by {} threads", fold.team.threads);
      if (!fold.subtotals.empty()) line += fmt::format(", in subtotals of {}", fmt::join(fold.subtotals, " and "));
      if (fold.stretch) line += ", " + print(program, *fold.stretch);
      lines.push_back(fold.margins.empty() ? line : line + ", if anywhere " + print(program, fold.margins));
      add(fold.staged, indent + "  ");
      add(fold.folds, indent + "  ");
    }
  }
};

std::string sides_of_tile(const Program& program, const Splits& splits) {
  std::string sides;
  for (auto split = splits.rbegin(); split != splits.rend(); ++split) {
    if (split->tile() == 1) continue;
    sides +=
        fmt::format(" {} {} ({})", sides.empty() ? "of" : "by", split->tile(), print(program, split->axis.indices));
    if (split->items > 1) sides += fmt::format(" with {} to a thread", split->items);
  }
  return sides;
}

std::string_view way_to_store(Step::Store store) {
  switch (store) {
    case Step::Store::plain: break;
    case Step::Store::held: return " in a register";
    case Step::Store::atomic_add: return " by atomic adds";
    case Step::Store::atomic_swap: return " by atomic swaps";
  }
  return "";
}

}  // namespace

std::vector<std::string> describe(const Program& program, const Schedule& schedule) {
  const Mapping& mapping = schedule.mapping;
  Describer describer{program};
  describer.lines.push_back(fmt::format("{} tile{}{}, for a group of {}", mapping.tiles(),
                                        mapping.tiles() == 1 ? "" : "s", sides_of_tile(program, mapping.rows),
                                        mapping.threads()));
  for (const Step& step : schedule.steps) {
    describer.lines.push_back(fmt::format("{}compute {}{}{}", step.waits ? "wait, and " : "",
                                          program.arrays[step.statement.target].name, way_to_store(step.store),
                                          step.own ? ", in tiles" + sides_of_tile(program, {*step.own}) : ""));
    describer.add(step.transposed, "  ");
    describer.add(step.folds, "  ");
  }
  return describer.lines;
}

}  // namespace arrayjit::compiler::gpu
