#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {
namespace {

/// Gives the blocks of a reduction their memory, and returns the formula that merges them.
ExprId merged(Program& program, const Statement& whole, Blocks& blocks) {
  blocks.index = program.indices.add({"block", blocks.count});
  const std::string name = program.arrays[whole.target].name;
  for (const DType type : partial_types(program, whole.value)) {
    const std::string part = blocks.partials.empty() ? name : name + ".positions";
    blocks.partials.push_back(new_intermediate(program, part, joined({blocks.index}, whole.indices), type));
  }
  const Reducer reducer = program[whole.value].reducer();
  const Binding over_blocks{blocks.index, program.integer(blocks.count)};
  const ExprId total = program.reduce(reducer, {&over_blocks, 1}, blocks.partials[0]);
  if (!gives_position(reducer)) return total;
  // Blocks are in order, so the first extreme is in the first block that holds one.
  return substitute(program, result_in(program, blocks.partials), {{blocks.index, total}});
}

void add_blocks(Program& program, Statement& statement, const Target& target, const Heuristics& heuristics,
                std::vector<Group>& groups) {
  std::map<ExprId, ExprId> totals;
  for (const ExprId reduction : outer_reductions(program, statement.value)) {
    if (program[reduction].is_pinned) continue;
    const Indices results = used_by(program, reduction, statement.indices);
    const Statement whole =
        define_intermediate(program, program.arrays[statement.target].name + ".blocks", results, reduction);
    std::optional<Blocks> blocks = heuristics.choose_blocks(program, target, whole);
    if (!blocks) continue;
    totals[reduction] = merged(program, whole, *blocks);
    groups.push_back({{whole}, results, {}, std::move(blocks)});
  }
  replace(program, statement, std::move(totals));
}

}  // namespace

void split_reductions(Program& program, std::vector<Group>& groups, const Target& target,
                      const Heuristics& heuristics) {
  std::vector<Group> result;
  for (Group& group : groups) {
    if (group.statements.size() == 1 && !group.ordering && !group.product)
      add_blocks(program, group.statements[0], target, heuristics, result);
    result.push_back(std::move(group));
  }
  groups = std::move(result);
}

}  // namespace arrayjit::compiler
