#include "compiler/cpu/fold.hpp"

#include <fmt/format.h>

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/access.hpp"
#include "compiler/cpu/limits.hpp"
#include "compiler/cpu/map.hpp"
#include "compiler/cpu/tiling.hpp"
#include "compiler/print.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

/// A float sum takes in no more than this many chunks one after another. Beyond that it is a sum of sums, so that its
/// error grows with the logarithm of its length.
constexpr std::int64_t most_chunks_in_series = 512;

Indices all_indices(const Program& program, ExprId reduction) {
  Indices indices = program.free_indices(reduction);
  for (const IndexId index : bound_indices(program, reduction)) indices.push_back(index);
  return indices;
}

using FoldBody = std::function<void(const Fold&)>;

void for_each_piece(Frame& frame, const Fold& fold, const Indices& order, const Lengths& sizes, const FoldBody& body) {
  for_each_tile(frame, fold.box, order, sizes, [&](const Box& box, Value is_first_piece) {
    frame.scratch_scope([&] { body({fold.reduction, fold.body, box, fold.place, fold.is_first & is_first_piece}); });
  });
}

/// Loops over the chunks of a fold, in several levels if a float sum has many.
void for_each_chunk(Frame& frame, const Fold& fold, const Indices& order, const Lengths& chunk, const FoldBody& body) {
  const Expr& reduction = frame.program[fold.reduction];
  Lengths chunks = lengths_of(fold.box, order);
  for (auto& [index, count] : chunks) count = divide_up(count, chunk.at(index));
  const double total = points_in(chunks);
  if (total <= most_chunks_in_series || reduction.reducer() != Reducer::sum || !is_float(reduction.type)) {
    for_each_piece(frame, fold, order, chunk, body);
    return;
  }
  std::int64_t chunks_in_run = most_chunks_in_series;
  while (total / static_cast<double>(chunks_in_run) > most_chunks_in_series) chunks_in_run *= most_chunks_in_series;
  Lengths run = chunk_of(order, chunks, chunks_in_run, 1);
  for (auto& [index, size] : run) size *= chunk.at(index);

  const auto axis =
      contiguous_index(frame, fold.place.value, lengths_of(fold.box, frame.program.free_indices(fold.reduction)));
  for_each_piece(frame, fold, order, run, [&](const Fold& piece) {
    const PartialPlace subtotal = new_partials(frame, fold.reduction, piece.box, axis);
    const Value first = frame.builder.integer({DType::boolean}, 1);
    for_each_chunk(frame, {fold.reduction, fold.body, piece.box, subtotal, first}, order, chunk, body);
    merge_partials(frame, fold.reduction, piece.box, subtotal, piece.place, piece.is_first);
  });
}

void note_tile(Frame& frame, ExprId reduction, const RegisterTile& tile) {
  const Program& program = frame.program;
  if (!tile.axis) return;
  std::string note = fmt::format("{}[{}]: registers hold ", name_of(program[reduction].reducer()),
                                 print(program, bound_indices(program, reduction)));
  if (tile.row_axis) note += fmt::format("{} {} by ", tile.rows, program.indices[*tile.row_axis].name);
  note += fmt::format("{} {}", tile.columns * tile.width, program.indices[*tile.axis].name);
  if (tile.width > 1) note += fmt::format(" in vectors of {}", tile.width);
  note += fmt::format(", for {} at a time", print(program, tile.term_order, tile.chunk));
  for (const Packing& packing : tile.packings) note += "; packs " + print(program, packing.operand);
  frame.note(std::move(note));
}

void emit_terms(Frame& frame, const Fold& fold) {
  Program& program = frame.program;
  const Indices indices = all_indices(program, fold.reduction);
  const Lengths lengths = lengths_of(fold.box, indices);

  if (program.contains_reduction(fold.body)) {
    // The inner reductions are computed a chunk at a time, so that they are never stored whole.
    const Indices bound = bound_indices(program, fold.reduction);
    const Lengths chunk = has(program[fold.reduction], ReduceFlag::pinned)
                              ? chunk_of(bound, lengths, standard_chunk, 1)
                              : tile_for_cache(frame, {.indices = indices, .value = fold.body}, bound, lengths);
    for_each_chunk(frame, fold, bound, chunk, [&](Fold piece) {
      piece.body = replace(program, piece.body, stage_reductions(frame, piece.body, piece.box, std::nullopt));
      emit_terms(frame, piece);
    });
    return;
  }
  const auto stored_along = contiguous_index(frame, fold.place.value, lengths);
  const RegisterTile tile = choose_register_tile(frame, fold.reduction, fold.body, lengths, stored_along);
  note_tile(frame, fold.reduction, tile);
  for_each_chunk(frame, fold, tile.term_order, tile.chunk, [&](const Fold& chunk) { emit_chunk(frame, chunk, tile); });
}

}  // namespace

void emit_fold(Frame& frame, ExprId reduction, const Box& box, const PartialPlace& place) {
  const Box with_terms = with_whole(frame, box, bound_indices(frame.program, reduction));
  const Expr& expr = frame.program[reduction];
  const auto limits = has(expr, ReduceFlag::pinned) ? std::vector<Binding>{} : frame.program.bindings(reduction);
  for_each_piece_below(frame, with_terms, limits, [&](const Box& piece, Value is_first) {
    emit_terms(frame, {reduction, expr.operands[0], piece, place, is_first});
  });
}

std::optional<IndexId> result_axis(Frame& frame, ExprId reduction, const Lengths& results,
                                   std::optional<IndexId> stored_along) {
  const Program& program = frame.program;
  const ExprId body = program[reduction].operands[0];
  if (program.contains_reduction(body)) return stored_along;
  Lengths lengths;
  for (const IndexId index : all_indices(program, reduction)) {
    lengths[index] = results.contains(index) ? results.at(index) : program.indices[index].extent;
  }
  const RegisterTile tile = choose_register_tile(frame, reduction, body, lengths, stored_along);
  return tile.axis && tile.lanes_are_results ? tile.axis : stored_along;
}

PartialPlace new_partials(Frame& frame, ExprId reduction, const Box& box, std::optional<IndexId> innermost) {
  const Reduction arithmetic(frame, reduction);
  const Indices& results = frame.program.free_indices(reduction);
  PartialPlace place{new_scratch(frame, arithmetic.value_type(), results, box, innermost)};
  if (const auto type = arithmetic.position_type()) place.position = new_scratch(frame, *type, results, box, innermost);
  return place;
}

void merge_partials(Frame& frame, ExprId reduction, const Box& box, const PartialPlace& from, const PartialPlace& to,
                    Value is_first) {
  const Indices& results = frame.program.free_indices(reduction);
  const auto axis = contiguous_index(frame, to.value, lengths_of(box, results));
  const int width = axis ? vector_width(frame, to.value, *axis, box.at(*axis).most()) : 1;
  const Indices order = in_memory_order(frame, frame.program.free_indices(from.value), {from.value});
  const auto merge_all = [&](bool first) {
    for_each_vector(frame, box, order, axis, width, [&](const Point& point) {
      Evaluator at(frame, point);
      Reduction(frame, reduction).accumulate(at, to, reload(at, from), first);
    });
  };
  frame.builder.branch(
      is_first, [&] { merge_all(true); }, [&] { merge_all(false); });
}

std::map<ExprId, ExprId> stage_reductions(Frame& frame, ExprId value, const Box& box,
                                          std::optional<IndexId> stored_along) {
  std::map<ExprId, ExprId> results;
  for (const ExprId reduction : outer_reductions(frame.program, value)) {
    const Indices& free = frame.program.free_indices(reduction);
    const auto axis = result_axis(frame, reduction, lengths_of(box, free), stored_along);
    const PartialPlace place = new_partials(frame, reduction, box, axis);
    Box results_only;  // An enclosing reduction may bind the same index as this one, and must not limit it.
    for (const IndexId index : free) results_only[index] = box.at(index);
    emit_fold(frame, reduction, results_only, place);
    results[reduction] = Reduction(frame, reduction).result(place);
  }
  return results;
}

}  // namespace arrayjit::compiler::cpu
