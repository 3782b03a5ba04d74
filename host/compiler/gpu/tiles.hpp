#pragma once

#include <functional>
#include <vector>

#include "compiler/emit/hull.hpp"
#include "compiler/gpu/mapping.hpp"

/// How the threads of a group cover a tile of index values.
namespace arrayjit::compiler::gpu {

/// A split in a running kernel.
struct Tile : Split {
  ir::Value start;   ///< The same for the whole group.
  ir::Value thread;  ///< Which of the split's threads this is.

  /// Where one of this thread's items lies in the tile.
  Coordinate place_of(int item) const;
  /// Whether the item exists; empty where tiles divide the axis.
  ir::Value is_inside(int item) const;
};

/// The tiles of the axes in scope, outermost scope first.
using Tiles = std::vector<Tile>;

/// One of a thread's points: an item of each tile.
using Item = std::vector<int>;

/// The items at which `expr` may differ. They have zero along the axes that it does not vary on.
std::vector<Item> items_of(const Program& program, const Tiles& tiles, ExprId expr);
/// The one of `items_of` that stands for `item`.
Item item_for(const Program& program, const Tiles& tiles, ExprId expr, Item item);

/// A subexpression whose values are at hand, in registers or in workgroup memory.
struct Cached {
  ExprId expr;
  std::function<ir::Value(const Tiles&, const Item&)> value;
};

/// An evaluator whose accesses do nothing where the item is past the end of an axis.
Evaluator evaluator_at(Frame& frame, const Tiles& tiles, const Item& item, const std::vector<Cached>& cached);

/// Around the points of all the group's threads.
Hull hull_of(Frame& frame, const Tiles& tiles);

/// The digit of `number` that counts `radix` values in steps of `stride`. `number` is natural, and below `bound`.
ir::Value digit_of(ir::Value number, std::int64_t bound, std::int64_t stride, std::int64_t radix);

}  // namespace arrayjit::compiler::gpu
