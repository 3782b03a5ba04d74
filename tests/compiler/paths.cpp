#include "compiler/paths.hpp"

namespace arrayjit::testing {
namespace {

using namespace compiler;

struct PathFinder {
  const Program& program;
  Paths paths = {};

  void add_if(bool holds, std::string_view path) {
    if (holds) paths.insert(path);
  }

  void add(const Group& group) {
    add_if(group.blocks.has_value(), "blocks of terms");
    add_if(group.statements.size() > 1 && !group.rows.empty(), "fused rows");
    for (const Statement& statement : group.statements) {
      add_if(program[statement.value].op == Op::match, "hashed updates");
      add_if(program[statement.value].op == Op::compensated_add, "compensated updates");
      visit(program, statement, [&](ExprId id) {
        add_if(program[id].is_pinned, "recomputed reductions");
        return true;
      });
    }
  }

  void add(const cpu::Schedule& schedule) {
    add_if(tile_count(program, schedule.groups) > 1, "several groups");
    add_if(!actions_in<cpu::Pieces>(schedule.steps).empty(), "early stops");
    add_if(!actions_in<cpu::Clip>(schedule.steps).empty(), "clipped results");
    add_if(!actions_in<cpu::Merge>(schedule.steps).empty(), "subtotals");
    add_if(!actions_in<cpu::RunningMap>(schedule.steps).empty(), "scans");
    for (const auto& step : actions_in<cpu::Allocate>(schedule.steps))
      add_if(step.overwrites.has_value(), "reused locals");
    for (const auto& step : actions_in<cpu::Accumulate>(schedule.steps)) {
      add_if(step.interior.has_value(), "unmasked interiors");
      add_if(step.tile.block != 0, "blocks of panels");
      add_if(step.tile.rows > 1 && step.tile.columns > 1, "register tiles");
      add_if(!step.tile.lanes_are_results && step.tile.width > 1, "terms across lanes");
      for (const cpu::Packing& packing : step.tile.packings)
        paths.insert(packing.is_panel ? "panels" : "packed chunks");
    }
    for (const cpu::Map& map : actions_in<cpu::Map>(schedule.steps)) {
      add_if(map.unrolled > 0, "unrolled maps");
      add_if(map.streams, "streamed stores");
      add_if(!map.ahead.empty(), "prefetching maps");
      add_if(map.kind == cpu::Map::Kind::stencil, "stencils");
      add_if(map.kind == cpu::Map::Kind::transposing, "transposes");
      add_if(map.kind == cpu::Map::Kind::interleaving, "interleaved rows");
      add_if(map.kind == cpu::Map::Kind::wrapping, "vectors across rows");
      add_if(map.kind == cpu::Map::Kind::scatter, "scatters");
    }
  }

  void add(const order::CpuSchedule& schedule) {
    add_if(schedule.ordering.method == order::Ordering::Method::stream, "streamed ranks");
    add_if(schedule.ordering.method == order::Ordering::Method::select, "selected ranks");
    add_if(schedule.ordering.parts > 1, "merged parts");
    paths.insert("sorts");
  }

  void add(const order::GpuSchedule& schedule) {
    add_if(schedule.ordering.parts > 1, "merged parts");
    paths.insert("sorts");
  }

  void add(const nest::Steps& steps) {
    for (const nest::Step& step : steps) {
      const auto* over = std::get_if<nest::Over>(&step.action);
      const auto* count = std::get_if<nest::Count>(&step.action);
      add_if(over != nullptr && over->masks_tail, "masked tails");
      add_if(over != nullptr && over->copies > 1, "copies of a loop's body");
      add_if(count != nullptr, "loops in kernels");
      add_if(std::holds_alternative<nest::Check>(step.action), "checks in nests");
      add(step.body);
      add(step.otherwise);
    }
  }

  void add(const nest::Schedule& schedule) {
    add_if(schedule.progress.has_value(), "pauses");
    add_if(!schedule.rows.empty() && std::holds_alternative<nest::Count>(schedule.steps[0].action),
           "loops inside rows");
    add(schedule.steps);
  }

  void add(const Actions& actions) {
    for (const Action& action : actions) {
      add_if(std::holds_alternative<Action::For>(action.kind), "loops of launches");
      add_if(std::holds_alternative<Action::If>(action.kind), "branches of launches");
      add_if(std::holds_alternative<Action::Swap>(action.kind), "swapped buffers");
      add(action.body);
      add(action.otherwise);
    }
  }

  void add(const Product& /*product*/) { paths.insert("products in a library"); }

  void add(const gpu::Fold& fold) {
    add_if(fold.team.threads > 1, "teams of threads");
    add_if(fold.stretch.has_value(), "early stops");
    add_if(!fold.subtotals.empty(), "subtotals");
    add_if(!fold.staged.empty(), "staged operands");
    for (const gpu::Fold& inner : fold.folds) add(inner);
  }

  void add(const gpu::Schedule& schedule) {
    add_if(schedule.groups > 1, "several groups");
    add_if(!schedule.locals.empty(), "locals in workgroup memory");
    for (const gpu::Step& step : schedule.steps) {
      add_if(step.waits, "barriers");
      add_if(!step.transposed.empty(), "transposes");
      add_if(step.store == gpu::Step::Store::held, "locals in registers");
      add_if(step.store == gpu::Step::Store::atomic_add, "atomic adds");
      add_if(step.store == gpu::Step::Store::atomic_swap, "atomic swaps");
      for (const gpu::Fold& fold : step.folds) {
        add_if(results_of(program, schedule.mapping.rows, fold.reduction) > 1, "register tiles");
        add(fold);
      }
    }
  }
};

}  // namespace

Paths paths_of(const ScheduledProgram& scheduled) {
  PathFinder finder{scheduled.program};
  for (const language::ArrayDecl& array : scheduled.program.arrays) {
    finder.add_if(array.name.ends_with(".again"), "replayed loops");
    finder.add_if(array.name.ends_with(".undone"), "undone arrays");
  }
  for (const language::Counter& counter : scheduled.program.counters)
    finder.add_if(counter.name.ends_with(".segment"), "segments");
  for (const ScheduledRoutine& routine : scheduled.routines) {
    finder.add(routine.actions);
    for (const Group& group : routine.plan.groups) finder.add(group);
    for (const Schedule& schedule : routine.schedules) std::visit([&](const auto& one) { finder.add(one); }, schedule);
  }
  return finder.paths;
}

}  // namespace arrayjit::testing
