#include <bit>
#include <set>

#include "compiler/arithmetic.hpp"
#include "compiler/gpu/choose_fold.hpp"

namespace arrayjit::compiler::gpu {
namespace {

/// What one thread gets done in the few microseconds that another launch would cost.
constexpr double work_per_launch = 1000;
/// With fewer groups for each processor than this, a reduction's terms are split, so as to have twice as many.
constexpr double least_groups = 2;
/// The terms that a thread needs in a block to repay storing a partial result.
constexpr std::int64_t least_terms_in_block = 32;
/// Plenty to balance the load, and within every vendor's limit on a launch.
constexpr std::int64_t most_groups_per_processor = 1024;

Local lay_out_local(Program& program, const Group& group, ArrayId array) {
  const Statement& writer = *std::ranges::find(group.statements, array, &Statement::target);
  Shape shape = program.arrays[array].shape;
  const auto is_row = [&](std::size_t axis) {
    const auto index = as_index(program, writer.subscripts[axis]);
    return index && contains(group.rows, *index);
  };
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = is_row(axis) ? 1 : shape[axis];
  Layout layout = row_major(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) layout.strides[axis] *= is_row(axis) ? 0 : 1;
  program.arrays[array].layout = std::move(layout);
  return {array, local_row_stride(program, group, array)};
}

Step::Store store_for(Program& program, const Target& target, const Group& group, const Statement& statement) {
  if (contains(group.locals, statement.target) && local_row_stride(program, group, statement.target) == 1) {
    return Step::Store::held;
  }
  if (!statement.collides) return Step::Store::plain;
  const auto update = as_update(program, statement.value);
  const bool adds = target.workgroups->atomic_add && update && update->reducer == Reducer::sum;
  return adds ? Step::Store::atomic_add : Step::Store::atomic_swap;
}

/// Makes a step wait if it touches what another member of the team may have touched since the last barrier.
void place_barriers(const Program& program, std::vector<Step>& steps) {
  std::set<ArrayId> touched;
  std::set<ArrayId> written;
  for (Step& step : steps) {
    const Statement& statement = step.statement;
    const bool stores = step.store != Step::Store::held;
    std::set<ArrayId> read;
    for (const ExprId load : loads_in(program, statement)) read.insert(program[load].array());
    step.waits = (stores && touched.contains(statement.target)) ||
                 std::ranges::any_of(read, [&](ArrayId array) { return written.contains(array); });
    step.waits_to_store = stores && !step.own && reads(program, statement.value, statement.target);
    if (step.waits) touched = written = {};
    touched.merge(read);
    if (!stores) continue;
    touched.insert(statement.target);
    written.insert(statement.target);
  }
}

/// A local with one element for each row is held in a register, so no statement may loop over it.
void drop_unit_indices(Program& program, Group& group) {
  for (Statement& statement : group.statements) {
    for (const IndexId index : except(statement.indices, group.rows)) {
      if (program.indices[index].extent != 1) continue;
      replace(program, statement, {{program.index(index), program.integer(0)}});
      std::erase(statement.indices, index);
    }
  }
}

}  // namespace

Schedule choose_schedule(Program& program, const Target& target, Group group) {
  // Colliding updates are atomic, so they too can have a thread for each point.
  if (group.statements.size() == 1) group.rows = group.statements[0].indices;
  drop_unit_indices(program, group);
  Schedule schedule{map_group(program, target, group), 0};
  Mapping& mapping = schedule.mapping;
  Sharing sharing{mapping.team(), mapping.terms_in_step};
  if (group.blocks) {
    mapping.rows.push_back({axis_of(program, {group.blocks->index})});
    sharing.block = group.blocks->terms;
    schedule.partials = group.blocks->partials;
  }
  schedule.groups = std::min(mapping.tiles(), most_groups_per_processor * target.processors);
  int stride = mapping.team_is_neighbours ? mapping.members : 1;
  for (Split& split : mapping.rows) {
    split.stride = stride;
    stride *= split.threads;
  }

  FoldChooser chooser(program, group, mapping.threads(), capacity(target, mapping.threads()));
  for (const Statement& statement : group.statements) {
    Step& step = schedule.steps.emplace_back(Step{statement, store_for(program, target, group, statement)});
    const Margins needed = group.needed_of(statement);
    // A local is small, and is stored whole so that masked terms never read what nothing has written.
    if (!contains(group.locals, statement.target)) step.needed = needed;
    const Indices own = except(statement.indices, group.rows);
    Splits scope = mapping.rows;
    if (own.empty()) {
      step.transposed = chooser.stage(scope, mapping.transposed);
      step.folds = chooser.folds_in(scope, statement.value, sharing, step.transposed, needed);
      continue;
    }
    const Axis axis = axis_of(program, with_last(own, finest_index(program, place_of(program, statement))));
    const bool unrolls = !program.contains_reduction(statement.value) &&
                         axis.extent >= std::int64_t{mapping.members} * elements_in_flight;
    step.own = {axis, mapping.members, unrolls ? elements_in_flight : 1, 1, sharing.team.stride};
    scope.push_back(*step.own);
    step.folds = chooser.folds_in(scope, statement.value, {}, {}, needed);
  }
  if (mapping.members > 1) place_barriers(program, schedule.steps);
  for (const ArrayId local : group.locals) {
    if (local_row_stride(program, group, local) > 1) schedule.locals.push_back(lay_out_local(program, group, local));
  }
  return schedule;
}

bool suits_one_kernel(Program& program, const Target& target, const Group& group) {
  double work = 0;
  bool has_better_schedule = false;
  for (const Statement& statement : group.statements) {
    if (statement.collides) return false;
    work += work_of(program, statement);
    has_better_schedule = has_better_schedule || map_contraction(program, target, statement) ||
                          map_transposing(program, target, statement);
  }
  if (local_bytes_per_row(program, group) > capacity(target, largest_group(target))) return false;
  const Mapping mapping = map_group(program, target, group);
  const double threads = static_cast<double>(mapping.tiles()) * mapping.threads();
  const double busy_threads = std::min(threads, least_groups * target.processors * largest_group(target));
  if (work / busy_threads <= work_per_launch / (has_better_schedule ? 4 : 1)) return true;
  return !has_better_schedule && mapping.tiles() >= target.processors;
}

std::optional<Blocks> choose_blocks(Program& program, const Target& target, const Statement& statement) {
  const Mapping mapping = map_group(program, target, {{statement}, statement.indices, {}});
  // A tile of registers keeps a processor busy by itself, and has many partial results to store.
  const double wanted = (mapping.rows[0].items > 1 ? 1 : least_groups) * target.processors;
  const double shortfall = wanted / static_cast<double>(mapping.tiles());
  const std::int64_t terms = axis_of(program, bound_indices(program, statement.value)).extent;
  const std::int64_t least = least_terms_in_block * mapping.members * std::max(mapping.terms_in_step, 1);
  if (shortfall <= 1 || terms < 4 * least) return std::nullopt;
  const auto even = static_cast<std::uint64_t>(static_cast<double>(terms) / (2 * shortfall));
  const std::int64_t length = std::max(static_cast<std::int64_t>(std::bit_floor(even)), least);
  return Blocks{.count = divide_up(terms, length), .terms = length};
}

}  // namespace arrayjit::compiler::gpu
