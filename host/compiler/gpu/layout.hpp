#pragma once

#include <functional>
#include <vector>

#include "compiler/emit/evaluate.hpp"

/// How the threads of a group cover a tile of index values.
namespace arrayjit::compiler::gpu {

/// Indices counted as one, the last fastest, so that short and odd extents leave no threads idle.
struct Axis {
  Indices indices = {};
  std::int64_t extent = 1;
};

Axis axis_of(const Program& program, Indices indices);
bool varies_along(const Program& program, ExprId expr, const Axis& axis);

/// A tile of an axis, as shared out. Threads take turns of `run` consecutive positions, until each has `items`.
/// All three are powers of two.
struct Cut {
  Axis axis;
  int threads = 1;
  int items = 1;
  int run = 1;

  std::int64_t tile() const { return std::int64_t{threads} * items; }
};

/// A cut in a running kernel.
struct Spread : Cut {
  ir::Value start;   ///< Of the tile. The same for the whole group.
  ir::Value thread;  ///< Which of the cut's threads this is.

  /// Where one of this thread's items lies in the tile.
  Coordinate place_of(int item) const;
  /// Whether the item exists; empty where tiles divide the axis.
  ir::Value is_inside(int item) const;
};

/// The spreads of the axes in scope, outermost scope first.
using Layout = std::vector<Spread>;

/// One of a thread's points: an item of each spread.
using Item = std::vector<int>;

/// The items at which `expr` may differ. They have zero along the axes that it does not vary on.
std::vector<Item> items_of(const Program& program, const Layout& layout, ExprId expr);
/// The one of `items_of` that stands for `item`.
Item item_for(const Program& program, const Layout& layout, ExprId expr, Item item);

/// A subexpression whose values a schedule has at hand, in registers or in workgroup memory.
struct Supply {
  ExprId expr;
  std::function<ir::Value(const Layout&, const Item&)> value;
};

/// An evaluator whose accesses do nothing where the item is past the end of an axis.
Evaluator evaluator_at(Frame& frame, const Layout& layout, const Item& item, const std::vector<Supply>& supplies);

/// The digit of `number` that counts `radix` values in steps of `stride`. `number` is natural, and below `bound`.
ir::Value digit_of(ir::Value number, std::int64_t bound, std::int64_t stride, std::int64_t radix);

}  // namespace arrayjit::compiler::gpu
