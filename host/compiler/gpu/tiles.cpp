#include "compiler/gpu/tiles.hpp"

#include <limits>

#include "compiler/arithmetic.hpp"

namespace arrayjit::compiler::gpu {
namespace {

using ir::Value;

void add_coordinates(const Program& program, const Tile& tile, int item, Point& point) {
  const auto [base, offset, unused] = tile.place_of(item);
  const Value inside = tile.is_inside(item);
  if (tile.axis.indices.size() == 1) {
    point.coordinates[tile.axis.indices[0]] = {tile.start + base, offset, inside};
    return;
  }
  const std::int64_t bound = round_up(tile.axis.extent, tile.tile());
  std::int64_t stride = tile.axis.extent;
  for (const IndexId index : tile.axis.indices) {
    const std::int64_t extent = program.indices[index].extent;
    stride /= extent;
    point.coordinates[index] = {digit_of(tile.start + base + offset, bound, stride, extent), 0, inside};
  }
}

}  // namespace

Coordinate Tile::place_of(int item) const { return {thread * run, item / run * run * threads + item % run}; }

Value Tile::is_inside(int item) const {
  if (axis.extent % tile() == 0) return {};
  const Coordinate place = place_of(item);
  return start + place.base < axis.extent - place.offset;
}

std::vector<Item> items_of(const Program& program, const Tiles& tiles, ExprId expr) {
  std::vector<Item> items{{}};
  for (const Tile& tile : tiles) {
    std::vector<Item> longer;
    for (int number = 0; number < (varies_along(program, expr, tile.axis) ? tile.items : 1); ++number) {
      for (const Item& item : items) longer.emplace_back(item).push_back(number);
    }
    items = std::move(longer);
  }
  return items;
}

Item item_for(const Program& program, const Tiles& tiles, ExprId expr, Item item) {
  for (std::size_t at = 0; at < tiles.size(); ++at) {
    if (!varies_along(program, expr, tiles[at].axis)) item[at] = 0;
  }
  return item;
}

Evaluator evaluator_at(Frame& frame, const Tiles& tiles, const Item& item, const std::vector<Cached>& cached) {
  Point point;
  for (std::size_t at = 0; at < tiles.size(); ++at) add_coordinates(frame.program, tiles[at], item[at], point);
  Evaluator evaluator(frame, std::move(point));
  for (const Cached& one : cached) evaluator.assume(one.expr, one.value(tiles, item));
  return evaluator;
}

Hull hull_of(Frame& frame, const Tiles& tiles) {
  Hull hull(frame);
  for (const Tile& tile : tiles) {
    const std::int64_t bound = tile.axis.extent;
    const Value last = min(tile.start + (tile.tile() - 1), bound - 1);
    std::int64_t stride = bound;
    for (const IndexId index : tile.axis.indices) {
      const std::int64_t extent = frame.program.indices[index].extent;
      // Where an index further out moves on, this one starts again.
      const Value is_one_run =
          equal(digit_of(tile.start, bound, stride, bound / stride), digit_of(last, bound, stride, bound / stride));
      stride /= extent;
      hull.set(index, select(is_one_run, digit_of(tile.start, bound, stride, extent), 0),
               select(is_one_run, digit_of(last, bound, stride, extent), extent - 1));
    }
  }
  return hull;
}

Value digit_of(Value number, std::int64_t bound, std::int64_t stride, std::int64_t radix) {
  if (radix == 1) return number.builder().index(0);
  if (stride == 1 && radix >= bound) return number;
  // GPUs divide 64 bits in software.
  const bool is_narrow = bound <= std::numeric_limits<std::uint32_t>::max();
  const Value steps = convert(number, is_narrow ? DType::u32 : DType::u64) / stride;
  return convert(stride * radix >= bound ? steps : steps % radix, DType::i64);
}

}  // namespace arrayjit::compiler::gpu
