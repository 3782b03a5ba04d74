#include "compiler/control/passes.hpp"
#include "compiler/plan/checks.hpp"

namespace arrayjit::compiler {
namespace {

void drop_dead_statements(Program& program, Block& block, Arrays live) {
  Block backwards;
  for (auto node = block.rbegin(); node != block.rend(); ++node) {
    const auto* statement = std::get_if<Statement>(&*node);
    if (statement != nullptr && !live.contains(statement->target) && !has_checks(program, *statement)) continue;
    for_each_body(*node,
                  [&](Block& body) { drop_dead_statements(program, body, live_after_body(program, *node, live)); });
    live = live_before(program, {&*node, 1}, std::move(live));
    backwards.push_back(std::move(*node));
  }
  block.assign(std::make_move_iterator(backwards.rbegin()), std::make_move_iterator(backwards.rend()));
}

void assign_roles(Program& program, Block& block, Arrays live) {
  const std::vector<std::span<Node>> runs = runs_of(block);
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    Arrays earlier = live_before(program, *run, live);
    Node& first = run->front();
    for_each_body(first, [&](Block& body) { assign_roles(program, body, live_after_body(program, first, live)); });
    const Effects effects = is_statement(first) ? effects_of(program, *run) : Effects{};
    for (const ArrayId array : effects.written) {
      if (!program.arrays[array].is_intermediate()) continue;
      if (live.contains(array) || earlier.contains(array)) {
        program.arrays[array].role = Role::carried;
      } else {
        redirect(program, *run, array, add_like(program, array, Role::tmp));
      }
    }
    live = std::move(earlier);
  }
}

}  // namespace

void separate_runs(Program& program, Block& block, const Arrays& live) {
  drop_dead_statements(program, block, live);
  assign_roles(program, block, live);
}

}  // namespace arrayjit::compiler
