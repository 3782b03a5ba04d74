#include <ranges>

#include "compiler/access.hpp"
#include "compiler/arithmetic.hpp"
#include "compiler/cpu/choose.hpp"
#include "compiler/cpu/limits.hpp"
#include "compiler/cpu/tiling.hpp"
#include "compiler/running.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// Each group folds one block of the terms for a tile of the results, and copies those to the block's partial results.
Schedule schedule_blocks(Program& program, const Target& target, const Group& group) {
  const Statement& statement = group.statements[0];
  const Blocks& blocks = group.blocks.value();
  Schedule schedule{};
  schedule.indices = joined(bound_indices(program, statement.value), statement.indices);
  schedule.groups = {schedule.indices, blocks.box};
  schedule.block = blocks.index;

  Lengths box = blocks.box;
  box[blocks.index] = 1;
  FoldShape shape = shape_fold(program, target, {statement.value, false}, box, std::nullopt);
  shape.needed = group.needed_of(statement);
  const PartialPlace folded = add_fold(program, target, shape, schedule.steps);
  for (std::size_t part = 0; part < folded.size(); ++part) {
    const Expr& place = program[blocks.partials[part]];
    const Statement copy{place.array(), joined({blocks.index}, statement.indices), place.operands, folded[part]};
    add_map(program, target, copy, box, schedule.steps);
  }
  return schedule;
}

/// Each group takes one tile of the rows through all the statements. A statement is a fold for each of its reductions,
/// which leaves its results in scratch memory, and then a map for what remains: the epilogue.
class GroupChooser {
public:
  GroupChooser(Program& program, const Target& target, const Group& group)
      : program_(program), target_(target), group_(group) {}

  Schedule choose() && {
    schedule_.groups = {group_.rows, tile_rows(program_, target_, group_)};
    schedule_.rounds = choose_rounds();
    const auto read = pieces_read(program_, group_);
    for (std::size_t at = 0; at < read.size(); ++at) add_statement(group_.statements[at], read[at]);
    if (group_.statements.size() > 1 && !group_.rows.empty()) prefetch_next_tile();
    return std::move(schedule_);
  }

  Steps one_tile(const Statement& statement, const Lengths& box) const {
    return one_tile(statement, box, std::nullopt);
  }

private:
  /// A tile's first pass waits for memory, and its others leave memory idle. So the longest map that reads an array
  /// again also asks for the next tile of it.
  void prefetch_next_tile() {
    const IndexId row = group_.rows.back();
    std::set<ArrayId> fetched;
    std::vector<std::pair<Map*, std::map<ExprId, std::int64_t>>> candidates;
    const std::function<void(Steps&)> search = [&](Steps& steps) {
      for (Step& step : steps) {
        search(step.body);
        if (const auto* tile = std::get_if<Accumulate>(&step.action)) {
          for (const ExprId load : data_accesses(program_, tile->term)) fetched.insert(program_[load].array());
        } else if (Map* map = std::get_if<Map>(&step.action); map != nullptr && map->kind == Map::Kind::plain) {
          auto ahead = loads_ahead(program_, target_, *map, row, schedule_.groups.sizes.at(row));
          std::erase_if(ahead, [&](const auto& load) { return !fetched.contains(program_[load.first].array()); });
          if (!ahead.empty() && map->axis != row) candidates.emplace_back(map, std::move(ahead));
        }
      }
    };
    search(schedule_.steps);
    const auto cost = [&](const auto& candidate) { return cost_of(program_, candidate.first->value); };
    const auto longest = std::ranges::max_element(candidates, {}, cost);
    if (longest != candidates.end()) longest->first->ahead = std::move(longest->second);
  }

  /// Along the longest of the indices that a colliding statement takes in order.
  Split choose_rounds() const {
    const Indices serial = except(group_.statements[0].indices, group_.rows);
    if (group_.statements.size() > 1 || serial.empty()) return {};
    const std::int64_t rounds =
        rounds_for(program_, target_, group_.statements[0], tile_count(program_, schedule_.groups));
    const IndexId longest = longest_of(program_, serial);
    return {{longest}, {{longest, divide_up(program_.indices[longest].extent, rounds)}}};
  }

  /// Pieces of the rows would make a fold pack its operands again for each.
  std::optional<Pieces> pieces_needed(const Statement& statement) const {
    if (scan_in(program_, statement.value)) return std::nullopt;  // They would cut its blocks.
    const bool reduces = program_.contains_reduction(statement.value);
    const Indices order = in_memory_order(program_, statement.indices, {place_of(program_, statement)});
    for (const IndexId index : order | std::views::reverse) {
      const auto stretch = stretch_of(program_, group_.needed_of(statement), index);
      if (stretch && !(reduces && contains(group_.rows, index))) return pieces_of(program_, *stretch);
    }
    return std::nullopt;
  }

  void add_statement(const Statement& statement, const std::optional<Pieces>& read) {
    schedule_.indices = joined(schedule_.indices, except(statement.indices, schedule_.indices));
    Lengths box = lengths_of(program_, statement.indices, schedule_.groups.sizes);
    for (const auto& [index, size] : schedule_.rounds.sizes) box[index] = size;
    const bool needs_no_scratch = statement.collides && !program_.contains_reduction(statement.value);
    const Indices own = needs_no_scratch ? Indices{} : except(statement.indices, group_.rows);
    const Formula formula{statement.indices, statement.value, place_of(program_, statement)};
    const Split tiles{own, tile_for_cache(program_, target_, formula, own, box)};
    box = tiles.sizes;
    std::vector<Pieces> pieces;
    if (const auto some = read ? read : pieces_needed(statement)) {
      pieces.push_back(*some);
      box[some->stretch.index] = std::min(box.at(some->stretch.index), some->size);
    }

    std::optional<FoldShape> first_fold;
    if (contains(group_.locals, statement.target) && !program_.arrays[statement.target].layout) {
      const std::vector<ExprId> reductions = outer_reductions(program_, statement.value);
      // A local is laid out along the axis that its first statement likes to compute it on. Its readers adapt.
      if (!reductions.empty()) first_fold = shape_fold(program_, target_, {reductions[0]}, box, std::nullopt);
      add_local(statement,
                first_fold ? first_fold->axis
                : statement.collides || scan_in(program_, statement.value)
                    ? std::nullopt
                    : natural_axis(program_, target_, statement.value, tiles.sizes),
                read);
    }
    Steps steps =
        within(pieces, only({tiles, clipped(group_.needed_of(statement), one_tile(statement, box, first_fold))}));
    schedule_.steps.push_back(std::move(steps.front()));
  }

  void add_local(const Statement& first, std::optional<IndexId> axis, const std::optional<Pieces>& read) {
    Allocate local{first.target, {}, local_used_up_by(first)};
    Shape shape = program_.arrays[first.target].shape;
    std::size_t innermost = shape.size() - 1;
    for (std::size_t at = 0; at < shape.size(); ++at) {
      const auto index = as_index(program_, first.subscripts[at]);
      if (index && index == axis) innermost = at;
      const bool is_row = index && contains(group_.rows, *index);
      if (is_row) shape[at] = schedule_.groups.sizes.at(*index);
      local.windows.push_back(is_row ? index : std::nullopt);
      if (read && read->stretch.band && index == read->stretch.index &&
          std::ranges::count(group_.statements, first.target, &Statement::target) == 1) {
        shape[at] = std::min(shape[at], span_of_band(program_, *read, schedule_.groups.sizes));
        local.band = {at, *read};
      }
    }
    lay_out_in_scratch(program_, target_, first.target, shape, innermost, false);
    if (local.overwrites) program_.arrays[first.target].layout = program_.arrays[*local.overwrites].layout;
    schedule_.steps.push_back({std::move(local)});
  }

  /// A local that one of the group's statements is the last to use, an element at a time, and so can write over.
  std::optional<ArrayId> local_used_up_by(const Statement& statement) const {
    if (statement.collides || program_.contains_reduction(statement.value) || scan_in(program_, statement.value))
      return std::nullopt;
    const std::vector<ExprId> loads = loads_in(program_, statement);
    for (const ArrayId local : group_.locals) {
      const auto reads_it = [&](ExprId load) { return program_[load].array() == local; };
      const auto uses_it = [&](const Statement& later) {
        return later.target == local || std::ranges::any_of(loads_in(program_, later), reads_it);
      };
      const language::ArrayDecl& old = program_.arrays[local];
      const language::ArrayDecl& next = program_.arrays[statement.target];
      if (old.type == next.type && old.shape == next.shape && std::ranges::count_if(loads, reads_it) == 1 &&
          contains(loads, program_.load(local, statement.subscripts)) &&
          std::none_of(&statement + 1, &group_.statements.back() + 1, uses_it)) {
        return local;
      }
    }
    return std::nullopt;
  }

  Steps one_tile(Statement statement, const Lengths& box, std::optional<FoldShape> first_fold) const {
    const ExprId place = place_of(program_, statement);
    const auto stored_along = contiguous_index(program_, place, box);
    Steps steps;
    std::map<ExprId, ExprId> results;
    const auto around = program_.contains_reduction(statement.value)
                            ? margins_around(program_, statement.value, group_.needed_of(statement))
                            : std::map<ExprId, Margins>{};
    for (const ExprId reduction : outer_reductions(program_, statement.value)) {
      FoldShape shape =
          first_fold && results.empty() ? *first_fold : shape_fold(program_, target_, {reduction}, box, stored_along);
      if (!shape.axis) shape.axis = stored_along;
      shape.needed = around.at(reduction);
      const bool needs_no_epilogue = reduction == statement.value && !gives_position(program_[reduction].reducer()) &&
                                     program_.free_indices(reduction).size() == statement.indices.size() &&
                                     !reads(program_, reduction, statement.target) && shape.axis == stored_along &&
                                     !would_crowd_cache(program_, shape, place);
      if (needs_no_epilogue) {
        add_fold(program_, target_, shape, {place}, steps);
        return steps;
      }
      results[reduction] = result_in(program_, add_fold(program_, target_, shape, steps));
    }
    replace(program_, statement, std::move(results));
    add_map(program_, target_, statement, box, steps);
    return steps;
  }

  Program& program_;
  const Target& target_;
  const Group& group_;
  Schedule schedule_{};
};

}  // namespace

std::int64_t tile_count(const Program& program, const Split& split) {
  std::int64_t count = 1;
  for (const IndexId index : split.order) count *= divide_up(program.indices[index].extent, split.sizes.at(index));
  return count;
}

Steps steps_for_tile(Program& program, const Target& target, const Statement& statement, const Lengths& box) {
  return GroupChooser(program, target, {}).one_tile(statement, box);
}

Schedule choose_schedule(Program& program, const Target& target, const Group& group) {
  if (group.blocks) return schedule_blocks(program, target, group);
  return GroupChooser(program, target, group).choose();
}

}  // namespace arrayjit::compiler::cpu
