#include "compiler/gpu/layout.hpp"

#include <limits>

#include "compiler/arithmetic.hpp"
#include "compiler/print.hpp"

namespace arrayjit::compiler::gpu {
namespace {

using ir::Value;

/// Leaves room to round a position up to a whole tile or block.
constexpr double most_positions = 0x1p61;

void add_coordinates(const Program& program, const Spread& spread, int item, Point& point) {
  const auto [base, offset, unused] = spread.place_of(item);
  const Value inside = spread.is_inside(item);
  if (spread.axis.indices.size() == 1) {
    point.coordinates[spread.axis.indices[0]] = {spread.start + base, offset, inside};
    return;
  }
  const std::int64_t bound = round_up(spread.axis.extent, spread.tile());
  std::int64_t stride = spread.axis.extent;
  for (const IndexId index : spread.axis.indices) {
    const std::int64_t extent = program.indices[index].extent;
    stride /= extent;
    point.coordinates[index] = {digit_of(spread.start + base + offset, bound, stride, extent), 0, inside};
  }
}

}  // namespace

Axis axis_of(const Program& program, Indices indices) {
  if (iterations(program, indices) > most_positions) {
    throw Error("the loops over " + print(program, indices) + " would never end: they take over 2^61 steps");
  }
  Axis axis{std::move(indices)};
  for (const IndexId index : axis.indices) axis.extent *= program.indices[index].extent;
  return axis;
}

bool varies_along(const Program& program, ExprId expr, const Axis& axis) {
  return depends_on_any(program, expr, axis.indices);
}

Coordinate Spread::place_of(int item) const { return {thread * run, item / run * run * threads + item % run}; }

Value Spread::is_inside(int item) const {
  if (axis.extent % tile() == 0) return {};
  const Coordinate place = place_of(item);
  return start + place.base < axis.extent - place.offset;
}

std::vector<Item> items_of(const Program& program, const Layout& layout, ExprId expr) {
  std::vector<Item> items{{}};
  for (const Spread& spread : layout) {
    std::vector<Item> longer;
    for (int number = 0; number < (varies_along(program, expr, spread.axis) ? spread.items : 1); ++number) {
      for (const Item& item : items) longer.emplace_back(item).push_back(number);
    }
    items = std::move(longer);
  }
  return items;
}

Item item_for(const Program& program, const Layout& layout, ExprId expr, Item item) {
  for (std::size_t at = 0; at < layout.size(); ++at) {
    if (!varies_along(program, expr, layout[at].axis)) item[at] = 0;
  }
  return item;
}

Evaluator evaluator_at(Frame& frame, const Layout& layout, const Item& item, const std::vector<Supply>& supplies) {
  Point point;
  for (std::size_t at = 0; at < layout.size(); ++at) add_coordinates(frame.program, layout[at], item[at], point);
  Evaluator evaluator(frame, std::move(point));
  for (const Supply& supply : supplies) evaluator.assume(supply.expr, supply.value(layout, item));
  return evaluator;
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
