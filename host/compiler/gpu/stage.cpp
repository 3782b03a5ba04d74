#include "compiler/gpu/stage.hpp"

#include "compiler/arithmetic.hpp"
#include "compiler/elementwise/elementwise.hpp"
#include "compiler/gpu/access.hpp"
#include "compiler/gpu/fold.hpp"

namespace arrayjit::compiler::gpu {
namespace {

using ir::Value;

/// Where an operand's elements lie in workgroup memory. The first spread that it varies along is contiguous.
struct Tile {
  Strides strides;  ///< For each spread; zero where the operand does not vary within the tile.
  std::int64_t size = 1;

  Tile(const Program& program, const Layout& layout, ExprId operand) {
    std::int64_t padding = 0;
    for (const Spread& spread : layout) {
      if (spread.tile() == 1 || !varies_along(program, operand, spread.axis)) {
        strides.push_back(0);
        continue;
      }
      // Padding spreads a column over the memory banks. A run of it keeps each run aligned, to be read as one vector.
      strides.push_back(size + padding);
      padding = size == 1 ? spread.run : 0;
      size = strides.back() * spread.tile();
    }
  }

  Value offset_of(const Layout& layout, const Item& item) const {
    Value base = layout.front().start.builder().index(0);
    std::int64_t constant = 0;
    for (std::size_t at = 0; at < strides.size(); ++at) {
      const Coordinate place = layout[at].place_of(item[at]);
      base = base + place.base * strides[at];
      constant += place.offset * strides[at];
    }
    return base + constant;
  }
};

/// The spreads that a tile extends along, starting with one that its operand's first load is contiguous on.
std::vector<std::size_t> copy_order(const Program& program, const Layout& layout, const Tile& tile, ExprId operand) {
  const auto finest = finest_index(program, loads_in(program, operand).front());
  std::vector<std::size_t> order;
  for (std::size_t at = 0; at < layout.size(); ++at) {
    if (tile.strides[at] == 0) continue;
    order.insert(finest && contains(layout[at].axis.indices, *finest) ? order.begin() : order.end(), at);
  }
  return order;
}

/// The same tile, shared out among as many threads as it has elements for; and how many those are.
std::pair<Layout, int> copy_layout(Workgroup& group, Layout layout, const Tile& tile, ExprId operand) {
  const Program& program = group.frame.program;
  const std::vector<std::size_t> order = copy_order(program, layout, tile, operand);
  for (std::size_t at = 0; at < layout.size(); ++at) {
    Spread& spread = layout[at];
    spread = {{spread.axis, 1, contains(order, at) ? static_cast<int>(spread.tile()) : 1}, spread.start, {}};
    spread.thread = group.frame.builder.index(0);
  }

  // An operand with a reduction in it has operands of its own, which a square tile of items reuses best.
  const bool is_square = program.contains_reduction(operand);
  const auto has_less_need = [&](std::size_t a, std::size_t b) {
    return is_square ? layout[a].items < layout[b].items : layout[a].items == 1 && layout[b].items > 1;
  };
  int threads = 1;
  for (; threads < group.size && !order.empty(); threads *= 2) {
    Spread& neediest = layout[*std::max_element(order.begin(), order.end(), has_less_need)];
    if (neediest.items == 1) break;
    neediest.threads *= 2;
    neediest.items /= 2;
  }
  int stride = 1;
  for (const std::size_t at : order) {
    layout[at].thread = group.member({layout[at].threads, stride});
    stride *= layout[at].threads;
  }
  return {layout, threads};
}

/// What one thread has computed of a tile, and will store.
struct Share {
  Value buffer;
  Value takes_part;
  std::vector<std::pair<Value, Value>> offsets_and_values;
};

}  // namespace

std::int64_t staged_bytes(const Program& program, const Layout& layout, ExprId operand) {
  const auto element_bytes = static_cast<std::int64_t>(size_of(program[operand].type));
  return round_up(Tile(program, layout, operand).size * element_bytes, cache_line_bytes);
}

std::vector<Supply> stage(Workgroup& group, const Layout& layout, const std::vector<ExprId>& operands) {
  Frame& frame = group.frame;
  std::vector<Supply> supplies;
  std::vector<Share> shares;
  for (const ExprId operand : operands) {
    const Tile tile(frame.program, layout, operand);
    const bool is_condition = frame.program[operand].type == DType::boolean;
    const Value buffer = group.allocate(storage_type(frame.program[operand].type), tile.size);
    shares.push_back({buffer, {}, {}});
    supplies.push_back({operand, [=](const Layout& reader, const Item& item) {
                          const Value stored = buffer.builder().read(buffer, tile.offset_of(reader, item), 1);
                          return is_condition ? not_equal(convert(stored, DType::i32), 0) : stored;
                        }});
  }

  // Loads are issued ahead of the first barrier, so that they travel while other threads finish with the last tiles.
  for (std::size_t at = 0; at < operands.size(); ++at) {
    const ExprId operand = operands[at];
    const Tile tile(frame.program, layout, operand);
    const auto [copy, threads] = copy_layout(group, layout, tile, operand);
    const std::vector<Supply> reductions = fold_all(group, copy, operand, {});
    if (threads < group.size) shares[at].takes_part = group.thread() < threads;
    for (const Item& item : items_of(frame.program, copy, operand)) {
      const Value value = evaluator_at(frame, copy, item, reductions)(operand);
      shares[at].offsets_and_values.emplace_back(tile.offset_of(copy, item),
                                                 value.type().is_condition() ? convert(value, DType::u8) : value);
    }
  }
  frame.builder.barrier();
  for (const Share& share : shares) {
    for (const auto& [offset, value] : share.offsets_and_values) {
      frame.builder.store(share.buffer, offset, value, share.takes_part);
    }
  }
  frame.builder.barrier();
  return supplies;
}

}  // namespace arrayjit::compiler::gpu
