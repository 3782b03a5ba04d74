#include "compiler/order/filters.hpp"

#include <bit>

#include "compiler/arithmetic.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::order {

using ir::Value;

namespace {

/// The least keys of a chunk's columns are kept in at most this many registers.
constexpr std::int64_t most_column_vectors = 16;
/// A rank in a sample of s has a deviation of at most half the root of s. This many roots are missed once in 2,000.
constexpr double margin_factor = 1.75;
/// Fewer blocks are sorted sooner than sampled.
constexpr int least_sampled_blocks = 8;
/// Keys for each turn of the loop that filters them all.
constexpr int filtered_at_once = 8;

Value highest_lane(Value vector) {
  const int lanes = vector.type().lanes;
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    std::vector<std::uint8_t> across(lanes);
    for (int lane = 0; lane < lanes; ++lane) across[lane] = static_cast<std::uint8_t>(lane ^ distance);
    vector = max(vector, vector.builder().shuffle(vector, vector, across));
  }
  return extract(vector, 0);
}

/// Sees a stretch as a table of at least `wanted` columns, so that many keys are no higher than the highest of the
/// columns' least. Whatever the order of the keys, few more are. Gives that bound, and whether any key is within the
/// old.
std::pair<Value, Value> bound_by_columns(Block block, const Stretch& stretch, std::int64_t wanted, Value bound) {
  ir::Builder& builder = bound.builder();
  const std::int64_t vectors = std::max<std::int64_t>(divide_up(wanted, block.lanes), 2);
  if (vectors > most_column_vectors) return {bound, builder.integer({DType::boolean}, 1)};
  const std::int64_t columns = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(vectors)) * block.lanes;
  std::vector<Value> least;
  for (std::int64_t first = 0; first < columns; first += block.lanes)
    least.push_back(builder.variable(broadcast(highest({bound}).key, block.lanes)));
  const Value whole = stretch.count & -columns;
  builder.loop(builder.index(0), whole, columns, [&](Value start) {
    for (int at = 0; at < std::ssize(least); ++at)
      builder.set(least[at], min(builder.get(least[at]), stretch.keys.load(start + at * block.lanes, block.lanes).key));
  });
  Value lowest = builder.get(least[0]);
  Value highest = lowest;
  for (const Value variable : std::span(least).subspan(1)) {
    lowest = min(lowest, builder.get(variable));
    highest = max(highest, builder.get(variable));
  }
  return {min(bound, highest_lane(highest)), any(lowest <= bound) | (whole < stretch.count)};
}

/// Keeps the keys from `low` to `high`, with no branch.
void filter_between(const Stretch& stretch, Value low, Value high, const Records& candidates, Value below, Value held) {
  ir::Builder& builder = low.builder();
  const DType bits = size_of(low.type().element) == 4 ? DType::u32 : DType::u64;
  builder.set(below, builder.index(0));
  builder.set(held, builder.index(0));
  const auto filter = [&](Value from, Value to, int step) {
    builder.loop(from, to, step, [&](Value start) {
      Value lower = builder.get(below);
      Value count = builder.get(held);
      for (int offset = 0; offset < step; ++offset) {
        const Record record = stretch.load(start + offset);
        candidates.store(count, record);
        lower = lower + convert(record.key < low, DType::i64);
        count = count + convert(bitcast(record.key - low, bits) <= bitcast(high - low, bits), DType::i64);
      }
      builder.set(below, lower);
      builder.set(held, count);
    });
  };
  const Value whole = stretch.count & -filtered_at_once;
  filter(builder.index(0), whole, filtered_at_once);
  filter(whole, stretch.count, 1);
}

Value root_times(Value count, double factor) {
  return convert(call(AJ_OP_SQRT, convert(count, DType::f32)) * factor, DType::i64);
}

/// Sets `low` and `high` to keys that are very likely to lie either side of the ranks.
void bracket_by_sample(Block block, const Stretch& stretch, Value first, std::int64_t wanted, const Records& spare,
                       const Sides& sides, Value low, Value high) {
  ir::Builder& builder = first.builder();
  const Value size = min(root_times(stretch.count, sample_factor), stretch.count);
  const Records sample{spare.buffer, spare.start};
  builder.loop(builder.index(0), size, 1,
               [&](Value at) { sample.store(at, stretch.keys.load(sampled_position(at, size, stretch.count))); });
  const Records sorted =
      merge_sort(block, [&](Value at) { return sample.load(at, block.lanes); }, size,
                 round_up(sides.most, block.size()), {{sides.records.buffer, sides.records.start}, sides.most});
  const Value margin = root_times(size, margin_factor);
  const Value from = first * size / stretch.count - margin;
  const Value to = (first + wanted) * size / stretch.count + margin;
  builder.branch(from >= 0, [&] { builder.set(low, sorted.load(from).key); });
  builder.branch(to < size, [&] { builder.set(high, sorted.load(to).key); });
}

}  // namespace

Record Stretch::load(Value offset, int lanes) const {
  const Value key = keys.load(offset, lanes).key;
  if (!position) return {key};
  return {key, convert(position + offset, key.type().element) + iota(key.builder(), key.type())};
}

Value keep_lowest(Block block, const Stretch& stretch, std::int64_t wanted, Value bound, const Records& candidates,
                  Value held) {
  ir::Builder& builder = bound.builder();
  const Value count = builder.variable(held);
  const std::pair<Value, Value> found = bound_by_columns(block, stretch, wanted, bound);
  const Value most = found.first;
  builder.branch(found.second, [&] {
    builder.loop(builder.index(0), stretch.count, block.lanes, [&](Value start) {
      builder.branch(any(stretch.keys.load(start, block.lanes).key <= most), [&] {
        builder.loop(start, min(start + block.lanes, stretch.count), 1, [&](Value at) {
          const Record record = stretch.load(at);
          const Value next = builder.get(count);
          candidates.store(next, record);
          builder.set(count, next + convert(record.key <= most, DType::i64));
        });
      });
    });
  });
  return builder.get(count);
}

Bracket keep_near(Block block, const Stretch& stretch, Value first, std::int64_t wanted, const Records& candidates,
                  const Sides& sides) {
  ir::Builder& builder = first.builder();
  const ir::Type type = stretch.keys.buffer.type();
  const Value lowest = builder.integer(type, language::range_of(type.element).low);
  const Value low = builder.variable(lowest);
  const Value high = builder.variable(~lowest);
  builder.branch(stretch.count >= least_sampled_blocks * block.size(),
                 [&] { bracket_by_sample(block, stretch, first, wanted, candidates, sides, low, high); });

  const Value below = builder.variable(stretch.count);
  const Value held = builder.variable(builder.index(0));
  builder.loop(builder.index(0), builder.index(2), 1, [&](Value attempt) {
    const Value start = builder.get(below);
    const Value starts_late = first < start;
    const Value ends_early = start + builder.get(held) < min(first + wanted, stretch.count);
    builder.branch(starts_late | ends_early, [&] {
      builder.set(low, select(starts_late & (attempt > 0), lowest, builder.get(low)));
      builder.set(high, select(ends_early, ~lowest, builder.get(high)));
      filter_between(stretch, builder.get(low), builder.get(high), candidates, below, held);
    });
  });
  return {builder.get(below), builder.get(held), equal(builder.get(low), builder.get(high))};
}

}  // namespace arrayjit::compiler::order
