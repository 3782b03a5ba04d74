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
/// With no more rows than this, fetching a block from memory takes about as long as using it.
constexpr std::int64_t few_rows = 48;
/// The register tiles in a band whose rows lie side by side.
constexpr std::int64_t tiles_in_wide_band = 8;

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
  FoldChooser(Program& program, const Target& target, const FoldShape& shape)
      : program_(program),
        target_(target),
        reduction_(shape.fold.reduction),
        results_(program.free_indices(reduction_)),
        needed_(apart_from(program, shape.needed, bound_indices(program, reduction_))),
        margins_(margins_of_terms(program, reduction_)),
        skips_terms_(!margins_.empty()) {
    margins_.insert(needed_.begin(), needed_.end());
  }

  /// `fold`, whose body is `terms`, for the results that are needed.
  Steps folded(Fold fold, const Piece& all, Steps terms) const {
    Steps steps;
    fold.is_cleared = skips_terms_;
    for (std::size_t part = 0; part < all.place.size() && skips_terms_; ++part) {
      const ExprId place = all.place[part];
      const DType type = program_[place].type;
      const ExprId nothing =
          part == 0 ? identity_of(program_, program_[reduction_].reducer(), type) : program_.integer(0, type);
      const auto axis = contiguous_index(program_, place, lengths_of(program_, results_, all.box));
      const int width = axis ? vector_width(program_, target_, place, *axis, all.box.at(*axis)) : 1;
      steps.push_back({Map{Map::Kind::plain, place, nothing,
                           without(in_memory_order(program_, results_, {place}), axis), axis, width}});
    }
    steps.push_back({fold, std::move(terms)});
    return clipped(needed_, std::move(steps));
  }

  /// Reductions inside the terms are computed a chunk at a time, so that they are never stored whole.
  Steps with_inner_folds(const Piece& all) const {
    const Indices bound = bound_indices(program_, reduction_);
    const Lengths chunk = program_[reduction_].is_pinned
                              ? chunk_of(bound, all.box, standard_chunk, 1)
                              : tile_for_cache(program_, target_, {joined(results_, bound), all.term}, bound, all.box);
    return in_chunks(all, {bound, chunk}, [&](Piece piece) {
      Steps steps;
      std::map<ExprId, ExprId> inner;
      const std::map<ExprId, Margins> around = margins_around(program_, piece.term, needed_);
      for (const ExprId reduction : outer_reductions(program_, piece.term)) {
        FoldShape shape = shape_fold(program_, target_, {reduction}, piece.box, std::nullopt);
        shape.needed = around.at(reduction);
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
    if (!in_subtotal) {
      Steps each = body(all.inside(chunks));
      if (points_in(counts) > 1) each = clipped_by(chunks, std::move(each));
      if (const auto test = test_for_decided(all); test && points_in(counts) > 1) each = only({*test, std::move(each)});
      return only({chunks, std::move(each)});
    }

    Split subtotals{chunks.order, chunk_of(chunks.order, counts, *in_subtotal, 1)};
    for (auto& [index, size] : subtotals.sizes) size *= chunks.sizes.at(index);
    const auto axis = contiguous_index(program_, all.place[0], lengths_of(program_, results_, all.box));
    const int width = axis ? vector_width(program_, target_, all.place[0], *axis, all.box.at(*axis)) : 1;
    Steps steps;
    Piece piece = all.inside(subtotals);
    piece.place = add_partials(piece.box, axis, steps);
    std::ranges::move(folded({reduction_, false}, piece, in_chunks(piece, chunks, body)), std::back_inserter(steps));
    const Indices order = in_memory_order(program_, results_, piece.place);
    steps.push_back({Merge{piece.place, all.place, without(order, axis), axis, width}});
    return only({std::move(subtotals), std::move(steps)});
  }

  std::optional<UnlessDecided> test_for_decided(const Piece& piece) const {
    const Expr& expr = program_[reduction_];
    const bool seeks_extreme = expr.reducer() == Reducer::max || expr.reducer() == Reducer::min;
    if (!seeks_extreme || expr.type != DType::i32 || !program_.range(expr.operands[0]).within({0, 1}))
      return std::nullopt;
    const ExprId decided = program_.integer(expr.reducer() == Reducer::max ? 1 : 0, DType::i32);
    const ExprId so_far = previous_of(program_, program_[piece.place[0]].array(), program_[piece.place[0]].operands);
    const auto axis = contiguous_index(program_, so_far, lengths_of(program_, results_, piece.box));
    const int width = axis ? vector_width(program_, target_, so_far, *axis, piece.box.at(*axis)) : 1;
    return UnlessDecided{program_.apply(Op::not_equal, {so_far, decided}), without(results_, axis), axis, width};
  }

  Steps one_chunk(const Piece& chunk, const RegisterTile& tile) const {
    const Indices outer =
        without(without(in_memory_order(program_, results_, {chunk.place[0]}), tile.axis), tile.row_axis);
    Accumulate accumulate{{}, chunk.place, tile, outer, prefetches(chunk.place[0], tile)};
    accumulate.margins = margins_;
    accumulate.stretches = stretches_of_terms(program_, reduction_);
    // A panel is packed outside the loops that it does not vary in, and all of them then share it.
    Split panels{.tail = tile.block != 0 ? Split::Tail::shared : Split::Tail::peeled};
    Split bands{.tail = Split::Tail::evened};
    for (const IndexId index : outer) {
      const auto varies = [&](const Packing& one) { return one.is_panel && program_.depends_on(one.operand, index); };
      (std::ranges::any_of(tile.packings, varies) ? panels : bands).add(index, 1);
    }
    if (tile.block != 0) {
      panels.add(*tile.axis, tile.block);
      return only(
          {panels, clipped_by(panels, in_block(chunk.inside(panels), std::move(bands), std::move(accumulate)))});
    }
    if (tile.strips_are_outer) panels.add(*tile.axis, tile.strip());

    Steps steps;
    Steps each_panel;
    std::map<ExprId, ExprId> packed;
    pack(chunk, tile, false, packed, steps);
    pack(chunk.inside(panels), tile, true, packed, each_panel);
    accumulate.term = replace(program_, chunk.term, std::move(packed));
    accumulate.interior = interior_of(program_, accumulate.term);
    each_panel.push_back({std::move(accumulate)});
    steps.push_back({panels, clipped_by(panels, std::move(each_panel))});
    return steps;
  }

  Steps in_block(const Piece& block, Split bands, Accumulate accumulate) const {
    const RegisterTile& tile = accumulate.tile;
    // Rows that lie side by side in memory are packed many at a time, or most of each cache line would be wasted.
    const auto has_adjacent_rows = [&](const Packing& packing) {
      return !packing.is_panel && std::ranges::any_of(data_accesses(program_, packing.operand), [&](ExprId load) {
        return contiguous_index(program_, load, block.box) == tile.row_axis;
      });
    };
    const bool is_one_tile_high = std::ranges::none_of(tile.packings, has_adjacent_rows);
    bands.add(*tile.row_axis, tile.rows * (is_one_tile_high ? 1 : tiles_in_wide_band));
    if (!is_one_tile_high) bands.tail = Split::Tail::shared;

    Steps steps;
    Steps each_band;
    std::map<ExprId, ExprId> packed;
    pack(block, tile, true, packed, steps);
    pack(block.inside(bands), tile, false, packed, each_band);
    for (const Packing& packing : tile.packings) {
      const ExprId operand = packing.operand;
      if (!target_.prefetch) break;
      const auto runs_along = [&](IndexId index) {
        return is_access(program_[operand]) && loads_in(program_, operand).size() == 1 &&
               step_of(program_, operand, index) == 1;
      };
      if (!packing.is_panel) {
        if (is_one_tile_high && tile.term_order.size() == 1 && runs_along(tile.term_order[0]))
          accumulate.next_rows.push_back(operand);
      } else if (block.box.at(*tile.row_axis) <= few_rows && runs_along(*tile.axis) &&
                 is_beyond_cache(program_, target_, program_[operand].array())) {
        accumulate.next_block.push_back(operand);
      } else {
        accumulate.streamed.push_back(packed.at(operand));
      }
    }
    accumulate.term = replace(program_, block.term, std::move(packed));
    accumulate.interior = interior_of(program_, accumulate.term);
    each_band.push_back({accumulate});
    steps.push_back({bands, clipped_by(bands, std::move(each_band))});
    return steps;
  }

  /// Leaves out the tiles of a split that have nothing to do, and so their packing too.
  Steps clipped_by(const Split& split, Steps body) const {
    Margins margins = margins_;
    std::erase_if(margins, [&](ExprId margin) { return !depends_on_any(program_, margin, split.order); });
    return clipped(std::move(margins), std::move(body));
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
      if (is_panel && tile.block != 0) cut_into_panels(program_, place, piece.box, *tile.axis, tile.strip());
      add_map(program_, target_, {program_[place].array(), order, program_[place].operands, operand}, piece.box, steps);
      packed[operand] = place;
    }
  }

  /// Some processors do not foresee stores to many rows at once, so each tile asks for the memory of the one beside it.
  bool prefetches(ExprId place, const RegisterTile& tile) const {
    return target_.prefetch && tile.lanes_are_results && tile.rows > 1 && tile.block == 0 &&
           points_in(tile.chunk) <= few_terms && is_beyond_cache(program_, target_, program_[place].array()) &&
           step_of(program_, place, *tile.axis) == 1;
  }

  Program& program_;
  const Target& target_;
  ExprId reduction_;
  Indices results_;
  Margins needed_;
  Margins margins_;  ///< Those, and the terms' own.
  bool skips_terms_;
};

}  // namespace

FoldShape shape_fold(Program& program, const Target& target, Fold fold, const Lengths& box,
                     std::optional<IndexId> stored_along) {
  const Expr& reduction = program[fold.reduction];
  FoldShape shape{fold, {}, lengths_of(program, program.free_indices(fold.reduction), box), {}, stored_along};
  // An enclosing reduction may bind the same index as this one, and must not limit it.
  shape.box.merge(lengths_of(program, bound_indices(program, fold.reduction), fold.has_all_terms ? Lengths{} : box));
  shape.pieces = choose_pieces(program, fold.reduction, shape.box);
  if (program.contains_reduction(reduction.operands[0])) return shape;
  shape.tile = choose_register_tile(program, target, fold.reduction, reduction.operands[0], shape.box, stored_along);
  if (shape.tile->axis && shape.tile->lanes_are_results) shape.axis = shape.tile->axis;
  return shape;
}

void add_fold(Program& program, const Target& target, const FoldShape& shape, const PartialPlace& place, Steps& steps) {
  const FoldChooser chooser(program, target, shape);
  const Piece all{program[shape.fold.reduction].operands[0], shape.box, place};
  Steps terms = shape.tile ? chooser.with_tile(all, *shape.tile) : chooser.with_inner_folds(all);
  std::ranges::move(chooser.folded(shape.fold, all, within(shape.pieces, std::move(terms))), std::back_inserter(steps));
}

PartialPlace add_fold(Program& program, const Target& target, const FoldShape& shape, Steps& steps) {
  PartialPlace place = FoldChooser(program, target, shape).add_partials(shape.box, shape.axis, steps);
  add_fold(program, target, shape, place, steps);
  return place;
}

}  // namespace arrayjit::compiler::cpu
