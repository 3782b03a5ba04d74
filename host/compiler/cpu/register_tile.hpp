#pragma once

#include "compiler/reductions.hpp"
#include "compiler/target.hpp"

namespace arrayjit::compiler::cpu {

/// A part of a reduction's body that is computed into scratch memory ahead of the innermost loops.
struct Packing {
  ExprId operand;
  bool is_panel;  ///< Packed a piece at a time, so as to stay in L1 for all the rows. Else once for each chunk.
  /// The index that is contiguous in the copy, if that matters to the loops.
  std::optional<IndexId> along = {};
};

/// The innermost loops of a reduction: `rows` by `columns` vectors of partial results that stay in registers while a
/// chunk of terms goes by.
struct RegisterTile {
  /// The vector axis. If it is an output, lanes are separate results; if it is bound, they are merged at the end.
  std::optional<IndexId> axis;
  bool lanes_are_results = true;
  int width = 1;
  int columns = 1;
  std::optional<IndexId> row_axis;
  int rows = 1;
  /// Whether a strip of vectors meets all rows before the next does, to reuse its panel. Else memory is swept in order.
  bool strips_are_outer = false;
  /// If not zero, the panels of this much of the vector axis are packed at once, to stay in L2. Each band of rows is
  /// then packed just before it sweeps them, and stays in L1.
  std::int64_t block = 0;

  Indices term_order;  ///< The bound indices, outermost first.
  Lengths chunk;       ///< For each of them.
  std::vector<Packing> packings;

  std::int64_t strip() const { return std::int64_t{columns} * width; }
};

/// Picks the tile with the least estimated time, for a reduction with `body` in place of its own. `body` holds no
/// reduction. `lengths` has every free and bound index, and `stored_along` is the axis that results are wanted along.
RegisterTile choose_register_tile(const Program& program, const Target& target, ExprId reduction, ExprId body,
                                  const Lengths& lengths, std::optional<IndexId> stored_along);

/// Cuts `order` into even chunks of at most `terms`, innermost indices whole, with lengths that `alignment` divides.
Lengths chunk_of(const Indices& order, const Lengths& lengths, std::int64_t terms, std::int64_t alignment);

/// The terms that a pinned reduction, and by default any other, adds up in registers before it merges them into memory.
/// A panel of that many terms, two vectors wide, fills half of a typical L1.
constexpr std::int64_t standard_chunk = 256;

}  // namespace arrayjit::compiler::cpu
