#include "compiler/arithmetic.hpp"
#include "compiler/cpu/choose.hpp"
#include "compiler/cpu/limits.hpp"
#include "compiler/cpu/tiling.hpp"
#include "compiler/cpu/vectors.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// A float sum takes in no more than this many chunks one after another.
constexpr std::int64_t most_chunks_in_series = 512;
/// More terms than this take long enough to hide the wait for a tile's results to reach the cache.
constexpr double few_terms = 64;

/// Some of a reduction's terms, for some of its results, and where they go.
struct Piece {
  ExprId term;  ///< The reduction's body, or that with parts of it already in scratch memory.
  Lengths box;
  PartialPlace place;

  Piece inside(const Split& split) const {
    Piece piece = *this;
    for (const IndexId index : split.order) piece.box[index] = std::min(box.at(index), split.sizes.at(index));
    return piece;
  }
};

class FoldChooser {
public:
  FoldChooser(Program& program, const Target& target, ExprId reduction)
      : program_(program), target_(target), reduction_(reduction), results_(program.free_indices(reduction)) {}

  /// Reductions inside the terms are computed a chunk at a time, so that they are never stored whole.
  Steps with_inner_folds(const Piece& all) const {
    const Indices bound = bound_indices(program_, reduction_);
    const Lengths chunk = program_[reduction_].is_pinned
                              ? chunk_of(bound, all.box, standard_chunk, 1)
                              : tile_for_cache(program_, target_, {joined(results_, bound), all.term}, bound, all.box);
    return in_chunks(all, {bound, chunk}, [&](Piece piece) {
      Steps steps;
      std::map<ExprId, ExprId> inner;
      for (const ExprId reduction : outer_reductions(program_, piece.term)) {
        const FoldShape shape = shape_fold(program_, target_, {reduction}, piece.box, std::nullopt);
        inner[reduction] = result_in(program_, add_fold(program_, target_, shape, steps));
      }
      piece.term = replace(program_, piece.term, std::move(inner));
      const auto stored_along = contiguous_index(program_, piece.place[0], piece.box);
      const RegisterTile tile =
          choose_register_tile(program_, target_, reduction_, piece.term, piece.box, stored_along);
      steps.push_back(std::move(with_tile(piece, tile).front()));
      return steps;
    });
  }

  Steps with_tile(const Piece& all, const RegisterTile& tile) const {
    return in_chunks(all, {tile.term_order, tile.chunk}, [&](const Piece& chunk) { return one_chunk(chunk, tile); });
  }

  PartialPlace add_partials(const Lengths& box, std::optional<IndexId> axis, Steps& steps) const {
    PartialPlace place;
    for (const DType type : partial_types(program_, reduction_)) {
      place.push_back(add_scratch(program_, target_, "partial", type, results_, box, axis, steps));
    }
    return place;
  }

private:
  /// One loop over the chunks of the terms, or loops over subtotals around it if a float sum has many.
  Steps in_chunks(const Piece& all, const Split& chunks, const std::function<Steps(const Piece&)>& body) const {
    Lengths counts = lengths_of(program_, chunks.order, all.box);
    for (auto& [index, count] : counts) count = divide_up(count, chunks.sizes.at(index));
    const auto in_subtotal = steps_in_subtotal(program_, reduction_, points_in(counts), most_chunks_in_series);
    if (!in_subtotal) return only({chunks, body(all.inside(chunks))});

    Split subtotals{chunks.order, chunk_of(chunks.order, counts, *in_subtotal, 1)};
    for (auto& [index, size] : subtotals.sizes) size *= chunks.sizes.at(index);
    const auto axis = contiguous_index(program_, all.place[0], lengths_of(program_, results_, all.box));
    const int width = axis ? vector_width(program_, target_, all.place[0], *axis, all.box.at(*axis)) : 1;
    Steps steps;
    Piece piece = all.inside(subtotals);
    piece.place = add_partials(piece.box, axis, steps);
    steps.push_back({Fold{reduction_, false}, in_chunks(piece, chunks, body)});
    const Indices order = in_memory_order(program_, results_, piece.place);
    steps.push_back({Merge{piece.place, all.place, without(order, axis), axis, width}});
    return only({std::move(subtotals), std::move(steps)});
  }

  Steps one_chunk(const Piece& chunk, const RegisterTile& tile) const {
    Steps steps;
    std::map<ExprId, ExprId> packed;
    pack(chunk, tile, false, packed, steps);

    // A panel is packed outside the loops that it does not vary in, and all of them then share it.
    const Indices outer =
        without(without(in_memory_order(program_, results_, {chunk.place[0]}), tile.axis), tile.row_axis);
    Split panels{.is_peeled = true};
    for (const IndexId index : outer) {
      const auto varies = [&](const Packing& one) { return one.is_panel && program_.depends_on(one.operand, index); };
      if (std::ranges::none_of(tile.packings, varies)) continue;
      panels.order.push_back(index);
      panels.sizes[index] = 1;
    }
    if (tile.strips_are_outer) {
      panels.order.push_back(*tile.axis);
      panels.sizes[*tile.axis] = std::int64_t{tile.columns} * tile.width;
    }
    Steps each_panel;
    pack(chunk.inside(panels), tile, true, packed, each_panel);
    const ExprId term = replace(program_, chunk.term, std::move(packed));
    each_panel.push_back({Accumulate{term, chunk.place, tile, outer, prefetches(chunk.place[0], tile)}});
    steps.push_back({std::move(panels), std::move(each_panel)});
    return steps;
  }

  /// Copies the panels, or the other packed operands, to scratch memory, and notes the load that stands for each.
  void pack(const Piece& piece, const RegisterTile& tile, bool panels, std::map<ExprId, ExprId>& packed,
            Steps& steps) const {
    for (const auto& [operand, is_panel, along] : tile.packings) {
      if (is_panel != panels) continue;
      const Indices order = used_by(program_, operand, joined(results_, tile.term_order));
      const auto axis =
          along ? along : natural_axis(program_, target_, operand, lengths_of(program_, order, piece.box));
      const ExprId place =
          add_scratch(program_, target_, "packed", program_[operand].type, order, piece.box, axis, steps);
      add_map(program_, target_, {program_[place].array(), order, program_[place].operands, operand}, piece.box, steps);
      packed[operand] = place;
    }
  }

  /// Some processors do not foresee stores to many rows at once, so each tile asks for the memory of the one beside it.
  bool prefetches(ExprId place, const RegisterTile& tile) const {
    return target_.prefetch && tile.lanes_are_results && tile.rows > 1 && points_in(tile.chunk) <= few_terms &&
           is_beyond_cache(program_, target_, program_[place].array()) && step_of(program_, place, *tile.axis) == 1;
  }

  Program& program_;
  const Target& target_;
  ExprId reduction_;
  Indices results_;
};

}  // namespace

FoldShape shape_fold(const Program& program, const Target& target, Fold fold, const Lengths& box,
                     std::optional<IndexId> stored_along) {
  const Expr& reduction = program[fold.reduction];
  FoldShape shape{fold, {}, lengths_of(program, program.free_indices(fold.reduction), box), {}, stored_along};
  // An enclosing reduction may bind the same index as this one, and must not limit it.
  shape.box.merge(lengths_of(program, bound_indices(program, fold.reduction), fold.has_all_terms ? Lengths{} : box));
  if (!reduction.is_pinned) shape.stops = choose_stops(program, program.bindings(fold.reduction), shape.box);
  if (program.contains_reduction(reduction.operands[0])) return shape;
  shape.tile = choose_register_tile(program, target, fold.reduction, reduction.operands[0], shape.box, stored_along);
  if (shape.tile->axis && shape.tile->lanes_are_results) shape.axis = shape.tile->axis;
  return shape;
}

void add_fold(Program& program, const Target& target, const FoldShape& shape, const PartialPlace& place, Steps& steps) {
  const FoldChooser chooser(program, target, shape.fold.reduction);
  const Piece all{program[shape.fold.reduction].operands[0], shape.box, place};
  Steps terms = shape.tile ? chooser.with_tile(all, *shape.tile) : chooser.with_inner_folds(all);
  steps.push_back({shape.fold, within(shape.stops, std::move(terms))});
}

PartialPlace add_fold(Program& program, const Target& target, const FoldShape& shape, Steps& steps) {
  PartialPlace place = FoldChooser(program, target, shape.fold.reduction).add_partials(shape.box, shape.axis, steps);
  add_fold(program, target, shape, place, steps);
  return place;
}

}  // namespace arrayjit::compiler::cpu
