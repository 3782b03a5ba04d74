#include "compiler/cpu/schedule.hpp"

#include <fmt/format.h>

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/access.hpp"
#include "compiler/cpu/fold.hpp"
#include "compiler/cpu/limits.hpp"
#include "compiler/cpu/map.hpp"
#include "compiler/cpu/tiling.hpp"
#include "compiler/print.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

/// A reduction whose terms an earlier kernel has folded in blocks.
struct Blocks {
  ExprId reduction;
  IndexId block;
  PartialPlace partials;  ///< With an axis for `block` before those of the results.
};

/// The tile that a launch's group works on, and how many there are. The last of `axes` varies fastest.
std::pair<Box, std::int64_t> tile_of_group(Frame& frame, const Indices& axes, const Lengths& sizes) {
  Box box = with_whole(frame, {}, axes);
  const Value group = frame.builder.pure(AJ_OP_GROUP, {DType::i64}, {});
  std::int64_t tiles = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    Span& span = box.at(*axis);
    const std::int64_t pieces = divide_up(span.most(), sizes.at(*axis));
    span = piece_of(span, group / tiles % pieces * sizes.at(*axis), sizes.at(*axis));
    tiles *= pieces;
  }
  if (tiles > 1) frame.note(fmt::format("{} tiles of {}", tiles, print(frame.program, axes, sizes)));
  return {box, tiles};
}

/// Blocks are fixed by the program and the machine, so the result does not depend on how many threads run them.
std::pair<ScheduledKernel, Blocks> fold_in_blocks(Program& program, const Target& target, ExprId reduction,
                                                  const Lengths& sizes, const std::string& name) {
  Frame frame(program, target);
  const Indices results = program.free_indices(reduction);
  Indices axes = bound_indices(program, reduction);
  std::int64_t blocks = 1;
  for (const IndexId index : axes) blocks *= divide_up(program.indices[index].extent, sizes.at(index));
  axes.insert(axes.end(), results.begin(), results.end());
  frame.note(fmt::format("folds {} blocks of terms, which the next kernel merges", blocks));
  auto [box, tiles] = tile_of_group(frame, axes, sizes);

  Indices stored{program.indices.add({"block", blocks})};
  stored.insert(stored.end(), results.begin(), results.end());
  const PartialPlace partials = Reduction(frame, reduction).new_blocks(name, stored);

  const auto axis = result_axis(frame, reduction, lengths_of(box, axes), std::nullopt);
  const PartialPlace local = new_partials(frame, reduction, box, axis);
  emit_fold(frame, reduction, box, local);
  box[stored[0]] = fixed_span(frame.builder.pure(AJ_OP_GROUP, {DType::i64}, {}) / (tiles / blocks), 1);
  const auto publish = [&, &tile = box](ExprId to, ExprId from) {
    emit_map(frame, {program[to].array(), stored, program[to].operands, from}, tile);
  };
  publish(partials.value, local.value);
  if (partials.position && local.position) publish(*partials.position, *local.position);
  return {frame.finish(name, tiles), {reduction, stored[0], partials}};
}

class GroupEmitter {
public:
  GroupEmitter(Program& program, const Target& target, const Group& group, std::vector<Blocks> blocks)
      : frame_(program, target), program_(program), group_(group), blocks_(std::move(blocks)) {}

  ScheduledKernel emit() {
    Group remaining = group_;  // What is left to do here, as the tiling should see it.
    for (const Blocks& folded : blocks_) {
      const Binding over_blocks{folded.block, program_.integer(program_.indices[folded.block].extent)};
      const ExprId merged = program_.reduce(Reducer::sum, {&over_blocks, 1}, folded.partials.value);
      ExprId& value = remaining.statements[0].value;
      value = replace(program_, value, {{folded.reduction, program_.cast(merged, program_[folded.reduction].type)}});
    }
    auto [rows, tiles] = tile_of_group(frame_, group_.rows, tile_rows(program_, frame_.target, remaining));
    const std::int64_t rounds = cut_into_rounds(rows, tiles);
    const auto limits = needed_below(program_, group_);
    for (std::size_t at = 0; at < limits.size(); ++at) emit_statement(group_.statements[at], rows, limits[at]);
    ScheduledKernel kernel = frame_.finish(program_.arrays[group_.statements.back().target].name, tiles);
    kernel.rounds = rounds;
    kernel.code.scalar_count += rounds > 1 ? 1 : 0;
    return kernel;
  }

private:
  /// Limits `box` to one round's piece of the longest index that a colliding statement takes in order.
  std::int64_t cut_into_rounds(Box& box, std::int64_t tiles) {
    const Statement& only = group_.statements[0];
    Indices serial = only.indices;
    std::erase_if(serial, [&](IndexId index) { return contains(group_.rows, index); });
    if (group_.statements.size() > 1 || serial.empty()) return 1;
    const IndexId longest = std::ranges::max(serial, {}, [&](IndexId index) { return program_.indices[index].extent; });
    const Span whole = with_whole(frame_, {}, {longest}).at(longest);
    const std::int64_t size = divide_up(whole.most(), rounds_for(program_, frame_.target, only, tiles));
    const std::int64_t rounds = divide_up(whole.most(), size);
    if (rounds == 1) return 1;
    const auto scalar = static_cast<std::int64_t>(program_.run_indices.size());
    box[longest] = piece_of(whole, frame_.builder.pure(AJ_OP_SCALAR, {DType::i64}, {}, scalar) * size, size);
    frame_.note(fmt::format("{} rounds of {} {}", rounds, size, program_.indices[longest].name));
    return rounds;
  }

  void emit_statement(const Statement& statement, const Box& rows, const std::vector<Binding>& limits) {
    const Box box = with_whole(frame_, rows, statement.indices);
    Lengths sizes = lengths_of(box, statement.indices);
    Indices own = statement.indices;
    const bool needs_no_scratch = statement.collides && !program_.contains_reduction(statement.value);
    std::erase_if(own, [&](IndexId index) { return needs_no_scratch || contains(group_.rows, index); });
    sizes = tile_for_cache(frame_, {statement.indices, statement.value, place_of(program_, statement)}, own, sizes);

    if (contains(group_.locals, statement.target) && placed_.insert(statement.target).second) {
      if (const auto spent = local_used_up_by(statement)) {
        frame_.set_view(statement.target, frame_.view(*spent));
      } else {
        place_local(statement, rows, sizes);
      }
    }
    for_each_piece_below(frame_, box, limits, [&](const Box& piece, Value) {
      for_each_tile(frame_, piece, own, sizes,
                    [&](const Box& tile, Value) { frame_.scratch_scope([&] { emit_tile(statement, tile); }); });
    });
  }

  /// A local that one of the group's statements is the last to use, an element at a time, and so can write over.
  std::optional<ArrayId> local_used_up_by(const Statement& statement) const {
    if (statement.collides || program_.contains_reduction(statement.value)) return std::nullopt;
    const std::vector<ExprId> loads = loads_in(program_, statement);
    for (const ArrayId local : group_.locals) {
      const auto reads_it = [&](ExprId load) { return program_[load].array() == local; };
      const auto uses_it = [&](const Statement& later) {
        const std::vector<ExprId> its_loads = loads_in(program_, later);
        return later.target == local || std::any_of(its_loads.begin(), its_loads.end(), reads_it);
      };
      const language::ArrayDecl& old = program_.arrays[local];
      const language::ArrayDecl& next = program_.arrays[statement.target];
      if (old.type == next.type && old.shape == next.shape &&
          std::count_if(loads.begin(), loads.end(), reads_it) == 1 &&
          contains(loads, program_.load(local, statement.subscripts)) &&
          std::none_of(&statement + 1, &group_.statements.back() + 1, uses_it)) {
        return local;
      }
    }
    return std::nullopt;
  }

  /// A local is laid out along the axis that its first statement likes to compute it on. Its readers adapt.
  void place_local(const Statement& first, const Box& rows, const Lengths& sizes) {
    const std::vector<ExprId> reductions = outer_reductions(program_, first.value);
    std::optional<IndexId> axis;
    if (!reductions.empty()) {
      axis = result_axis(frame_, reductions.front(), sizes, std::nullopt);
    } else if (!first.collides) {
      axis = natural_axis(frame_, first.value, sizes);
    }
    std::vector<Window> windows;
    std::size_t innermost = first.subscripts.size() - 1;
    for (const ExprId subscript : first.subscripts) {
      const auto index = as_index(program_, subscript);
      if (index && index == axis) innermost = windows.size();
      const std::int64_t whole = program_.arrays[first.target].shape[windows.size()];
      windows.push_back(index && rows.contains(*index) ? Window{rows.at(*index).start, rows.at(*index).most()}
                                                       : Window{frame_.builder.index(0), whole});
    }
    frame_.put_in_scratch(first.target, windows, innermost, false);
  }

  void emit_tile(Statement statement, const Box& tile) {
    const ExprId place = place_of(program_, statement);
    const Lengths lengths = lengths_of(tile, statement.indices);
    const auto stored_along = contiguous_index(frame_, place, lengths);
    statement.value = merge_blocks(statement.value, tile);

    const Expr& value = program_[statement.value];
    const bool folds_in_place = value.op == Op::reduce && !gives_position(value.reducer()) &&
                                program_.free_indices(statement.value).size() == statement.indices.size() &&
                                !reads(program_, statement.value, statement.target) &&
                                result_axis(frame_, statement.value, lengths, stored_along) == stored_along;
    if (folds_in_place) {
      emit_fold(frame_, statement.value, tile, {place});
    } else {
      replace(program_, statement, stage_reductions(frame_, statement.value, tile, stored_along));
      emit_map(frame_, statement, tile);
    }
  }

  ExprId merge_blocks(ExprId value, const Box& tile) {
    std::map<ExprId, ExprId> results;
    for (const Blocks& folded : blocks_) {
      const PartialPlace total = new_partials(frame_, folded.reduction, tile, std::nullopt);
      for_each_tile(frame_, with_whole(frame_, tile, {folded.block}), {folded.block}, {{folded.block, 1}},
                    [&](const Box& one_block, Value is_first) {
                      merge_partials(frame_, folded.reduction, one_block, folded.partials, total, is_first);
                    });
      results[folded.reduction] = Reduction(frame_, folded.reduction).result(total);
    }
    return replace(program_, value, std::move(results));
  }

  Frame frame_;
  Program& program_;
  const Group& group_;
  std::vector<Blocks> blocks_;
  std::set<ArrayId> placed_;
};

}  // namespace

std::vector<ScheduledKernel> schedule(Program& program, const Group& group, const Target& target) {
  std::vector<ScheduledKernel> kernels;
  std::vector<Blocks> blocks;
  if (group.statements.size() == 1) {
    const Statement& statement = group.statements[0];
    for (const ExprId reduction : outer_reductions(program, statement.value)) {
      const auto sizes =
          has(program[reduction], ReduceFlag::pinned) ? std::nullopt : tile_terms(program, target, reduction);
      if (!sizes) continue;
      const std::string name = program.arrays[statement.target].name;
      auto [kernel, folded] = fold_in_blocks(program, target, reduction, *sizes, name);
      kernels.push_back(std::move(kernel));
      blocks.push_back(folded);
    }
  }
  kernels.push_back(GroupEmitter(program, target, group, std::move(blocks)).emit());
  return kernels;
}

}  // namespace arrayjit::compiler::cpu
