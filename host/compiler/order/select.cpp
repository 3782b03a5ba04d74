#include "compiler/order/network.hpp"
#include "compiler/order/tile.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::order {
namespace {

using ir::Value;

/// The words of a row's state. Its candidates are the keys from the low one to the high one.
constexpr int low_key = 0;
constexpr int high_key = 1;
constexpr int keys_below = 2;
constexpr int keys_between = 3;
constexpr int is_unfinished = 4;

/// A rank in a sample of s has a deviation of at most half the root of s. This many roots are missed once in 2,000.
constexpr double margin_factor = 1.75;
/// Fewer blocks are sorted sooner than sampled.
constexpr int least_sampled_blocks = 8;
/// The vectors that are thinned together, and the fewest lanes for which that is quicker than a filter alone.
constexpr int thinned_vectors = 8;
constexpr int least_thinned_lanes = 8;

Value root_times(Value count, double factor) {
  return convert(call(AJ_OP_SQRT, convert(count, DType::f32)) * factor, DType::i64);
}

/// How far a key is above `low`. Those below it seem the furthest.
Value height_of(Value key, Value low) {
  return bitcast(key - low, size_of(key.type().element) == 4 ? DType::u32 : DType::u64);
}

/// Sets a row's low and high keys to some that are very likely to lie either side of its window.
void bracket_by_sample(Tile& tile, const TileRow& row, Value count) {
  ir::Builder& builder = tile.builder;
  const Value size = min(root_times(count, sample_factor), count);
  const Records sample{row.candidates.buffer, row.candidates.start};
  builder.loop(builder.index(0), size, 1,
               [&](Value at) { sample.store(at, {tile.key_at(row, sampled_position(at, size, count))}); });
  const Records sorted = tile.sorted_sample(sample, size);
  const Value margin = root_times(size, margin_factor);
  const Value from = row.first() * size / count - margin;
  const Value to = (row.first() + tile.ordering.window.count) * size / count + margin;
  builder.branch(from >= 0, [&] { row.set(low_key, sorted.load(from).key); });
  builder.branch(to < size, [&] { row.set(high_key, sorted.load(to).key); });
}

/// Counts the keys of a stretch that are below `low`, and drops most of those that are not candidates. Each lane of a
/// few vectors is sorted by height, which brings its candidates into the first ones. Gives how many keys are left.
Value thin_out(int lanes, const Records& keys, Value count, Value low, Value span, Value below) {
  ir::Builder& builder = low.builder();
  const DType type = low.type().element;
  const Value left = builder.variable(builder.index(0));
  const Value lower = builder.variable(builder.integer({type, lanes}, 0));
  builder.loop(builder.index(0), count, thinned_vectors * lanes, [&](Value start) {
    std::vector<Value> heights;
    Value more = builder.get(lower);
    for (int vector = 0; vector < thinned_vectors; ++vector) {
      const Value key = keys.load(start + vector * lanes, lanes).key;
      more = select(key < low, more + 1, more);
      heights.push_back(height_of(key, low));
    }
    builder.set(lower, more);
    for (const auto& [first, second] : odd_even_network(thinned_vectors))
      std::tie(heights[first], heights[second]) =
          std::pair(min(heights[first], heights[second]), max(heights[first], heights[second]));
    const Value end = builder.get(left);
    Value useful = builder.index(0);
    for (int vector = 0; vector < thinned_vectors; ++vector) {
      keys.store(end + vector * lanes, {bitcast(heights[vector], type) + low});
      useful = useful + convert(any(heights[vector] <= span), DType::i64);
    }
    builder.set(left, end + useful * lanes);
  });
  builder.set(below, builder.get(below) + convert(across_lanes(AJ_OP_ADD, builder.get(lower)), DType::i64));
  return builder.get(left);
}

/// Adds the candidates of a stretch to its row's, with no branch on the keys.
void keep_between(const Tile& tile, const TileRow& row, const Stretch& stretch) {
  ir::Builder& builder = tile.builder;
  const Value low = row.get(low_key);
  const Value span = height_of(row.get(high_key), low);
  const Value below = builder.variable(row.get_count(keys_below));
  const Value between = builder.variable(row.get_count(keys_between));
  const auto filter = [&](Value from, Value to, bool counts_below) {
    builder.loop(from, to, 1, [&](Value at) {
      const Record record = stretch.load(at);
      const Value next = builder.get(between);
      row.candidates.store(next, record);
      builder.set(between, next + convert(height_of(record.key, low) <= span, DType::i64));
      if (counts_below) builder.set(below, builder.get(below) + convert(record.key < low, DType::i64));
    });
  };
  const int lanes = tile.ordering.block.lanes;
  Value thinned = builder.index(0);
  if (!stretch.position && lanes >= least_thinned_lanes) {
    thinned = stretch.count & -(thinned_vectors * lanes);
    filter(builder.index(0), thin_out(lanes, stretch.keys, thinned, low, span, below), false);
  }
  filter(thinned, stretch.count, true);
  row.set(keys_below, builder.get(below));
  row.set(keys_between, builder.get(between));
}

/// Delivers a row if its candidates have the window, and otherwise widens them. `must_repeat` is then set.
void finish_row(const Tile& tile, const TileRow& row, Value must_repeat) {
  ir::Builder& builder = tile.builder;
  const Value below = row.get_count(keys_below);
  const Value count = row.get_count(keys_between);
  const Value starts_late = row.first() < below;
  const Value ends_early = below + count < min(row.first() + tile.ordering.window.count, row.keys_in(tile.part()));
  const auto widen = [&] {
    row.set(low_key, select(starts_late, tile.lowest, row.get(low_key)));
    row.set(high_key, select(ends_early, ~tile.lowest, row.get(high_key)));
    for (const int word : {keys_below, keys_between}) row.set(word, builder.index(0));
    builder.set(must_repeat, builder.integer({DType::boolean}, 1));
  };
  builder.branch(starts_late | ends_early, widen, [&] {
    const Value are_equal = equal(row.get(low_key), row.get(high_key));
    Records result = tile.sorted(row.candidates, select(are_equal, builder.index(0), count));
    result.start = select(are_equal, row.candidates.start, result.start);
    tile.deliver(row, result.from(0 - below));
    row.set(is_unfinished, builder.index(0));
  });
}

}  // namespace

void emit_selection(Tile& tile) {
  ir::Builder& builder = tile.builder;
  tile.for_each_row([&](const TileRow& row) {
    const Value count = row.keys_in(tile.part());
    row.set(low_key, tile.lowest);
    row.set(high_key, ~tile.lowest);
    for (const int word : {keys_below, keys_between}) row.set(word, builder.index(0));
    row.set(is_unfinished, row.first() < count);
    builder.branch((row.first() < count) & (count >= least_sampled_blocks * tile.ordering.block.size()),
                   [&] { bracket_by_sample(tile, row, count); });
  });
  const auto for_each_unfinished = [&](const std::function<void(const TileRow&)>& body) {
    tile.for_each_row(
        [&](const TileRow& row) { builder.branch(not_equal(row.get(is_unfinished), 0), [&] { body(row); }); });
  };
  const Value chunks = tile.chunks();
  const Value must_pass = builder.variable(builder.integer({DType::boolean}, 1));
  builder.loop(builder.index(0), builder.index(2), 1, [&](Value) {
    builder.branch(builder.get(must_pass), [&] {
      builder.set(must_pass, builder.integer({DType::boolean}, 0));
      builder.loop(builder.index(0), chunks, 1, [&](Value chunk) {
        tile.compute(chunk);
        for_each_unfinished([&](const TileRow& row) {
          const Stretch stretch = tile.stretch_of(row, chunk);
          builder.branch(stretch.count > 0, [&] { keep_between(tile, row, stretch); });
        });
      });
      for_each_unfinished([&](const TileRow& row) { finish_row(tile, row, must_pass); });
    });
  });
}

}  // namespace arrayjit::compiler::order
