#include <bit>

#include "compiler/arithmetic.hpp"
#include "compiler/order/network.hpp"
#include "compiler/order/tile.hpp"

namespace arrayjit::compiler::order {
namespace {

using ir::Value;

/// The words of a row's state: the last of the best so far, and the number of candidates.
constexpr int worst_key = 0;
constexpr int worst_position = 1;
constexpr int kept = 2;

/// The least keys of a chunk's columns are kept in at most this many registers.
constexpr std::int64_t most_column_vectors = 16;
/// One chunk in so many is taken first. Otherwise, falling keys would each be better than all before.
constexpr int scouting_stride = 32;

Value chunk_for(Value step, Value chunks) {
  const Value later = step - (chunks + (scouting_stride - 1)) / scouting_stride;
  return select(later < 0, step * scouting_stride, later + later / (scouting_stride - 1) + 1);
}

/// Sees a stretch as a table of at least `wanted` columns, so that as many keys are no higher than the highest of the
/// columns' least. As a rule, few more are. Gives that bound, and whether any key may be within the old one.
std::pair<Value, Value> bound_by_columns(int lanes, const Stretch& stretch, std::int64_t wanted, Value bound) {
  ir::Builder& builder = bound.builder();
  const std::int64_t vectors = std::max<std::int64_t>(divide_up(wanted, lanes), 2);
  if (vectors > most_column_vectors) return {bound, builder.integer({DType::boolean}, 1)};
  const std::int64_t columns = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(vectors))) * lanes;
  std::vector<Value> least;
  for (std::int64_t first = 0; first < columns; first += lanes)
    least.push_back(builder.variable(broadcast(highest({bound}).key, lanes)));
  const Value whole = stretch.count & -columns;
  builder.loop(builder.index(0), whole, columns, [&](Value start) {
    for (int at = 0; at < std::ssize(least); ++at)
      builder.set(least[at], min(builder.get(least[at]), stretch.keys.load(start + at * lanes, lanes).key));
  });
  Value low = builder.get(least[0]);
  Value high = low;
  for (const Value variable : std::span(least).subspan(1)) {
    low = min(low, builder.get(variable));
    high = max(high, builder.get(variable));
  }
  return {min(bound, across_lanes(AJ_OP_MAX, high)), any(low <= bound) | (whole < stretch.count)};
}

/// Adds to a row's candidates the keys of a stretch that may be wanted.
void keep_lowest(const Tile& tile, const TileRow& row, const Stretch& stretch) {
  ir::Builder& builder = tile.builder;
  const int lanes = tile.ordering.block.lanes;
  // A key that ties with the worst is no better, unless it has an earlier position. Nothing ties until there is one.
  const Value worst = row.get(worst_key);
  const Value position = row.get_count(worst_position);
  const Value loses_ties = position < (stretch.position ? stretch.position : builder.index(0));
  const Value old_bound = select(loses_ties & (tile.lowest < worst), worst - 1, worst);
  const std::pair<Value, Value> found = bound_by_columns(lanes, stretch, tile.ordering.window.end, old_bound);
  const Value bound = found.first;
  builder.branch(found.second, [&] {
    const Value count = builder.variable(row.get_count(kept));
    builder.loop(builder.index(0), stretch.count, lanes, [&](Value start) {
      builder.branch(any(stretch.keys.load(start, lanes).key <= bound), [&] {
        builder.loop(start, min(start + lanes, stretch.count), 1, [&](Value at) {
          const Record record = stretch.load(at);
          const Value next = builder.get(count);
          row.candidates.store(next, record);
          builder.set(count, next + convert(record.key <= bound, DType::i64));
        });
      });
    });
    row.set(kept, builder.get(count));
  });
}

void keep_only_best(const Tile& tile, const TileRow& row, const Records& best) {
  const std::int64_t wanted = tile.ordering.window.end;
  tile.copy(best, row.candidates, tile.builder.index(round_up(wanted, tile.ordering.block.lanes)));
  const Record worst = best.load(wanted - 1);
  row.set(worst_key, worst.key);
  row.set(worst_position, worst.position ? worst.position : tile.builder.index(-1));
  row.set(kept, tile.builder.index(wanted));
}

}  // namespace

void emit_stream(Tile& tile) {
  ir::Builder& builder = tile.builder;
  tile.for_each_row([&](const TileRow& row) {
    row.set(worst_key, ~tile.lowest);
    row.set(worst_position, ~tile.lowest);
    row.set(kept, builder.index(0));
  });
  const Value chunks = tile.chunks();
  builder.loop(builder.index(0), chunks, 1, [&](Value step) {
    const Value chunk = chunk_for(step, chunks);
    const Value is_last = equal(step, chunks - 1);
    tile.compute(chunk);
    tile.for_each_row([&](const TileRow& row) {
      const Stretch stretch = tile.stretch_of(row, chunk);
      builder.branch(stretch.count > 0, [&] { keep_lowest(tile, row, stretch); });
      const Value count = row.get_count(kept);
      builder.branch(is_last | (count >= 2 * tile.ordering.window.end), [&] {
        const Records best = tile.sorted(row.candidates, count);
        builder.branch(
            is_last, [&] { tile.deliver(row, best); }, [&] { keep_only_best(tile, row, best); });
      });
    });
  });
}

}  // namespace arrayjit::compiler::order
