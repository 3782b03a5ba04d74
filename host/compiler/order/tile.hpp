#pragma once

#include "compiler/cpu/box.hpp"
#include "compiler/order/merge_sort.hpp"
#include "compiler/order/schedule.hpp"

namespace arrayjit::compiler::order {

/// Consecutive keys of a row, in scratch memory. A whole block may be read past their end.
struct Stretch {
  Records keys;
  ir::Value count;
  ir::Value position;  ///< Of the first, if they are paired.

  Record load(ir::Value offset, int lanes = 1) const;
};

/// A row of a tile, and its scratch memory.
struct TileRow : Row {
  ir::Value keys;      ///< Where they start.
  Records candidates;  ///< The records that have passed a filter, with room for one more.
  Records state;       ///< A few numbers of the keys' type, which last from one chunk to the next.

  static constexpr int state_size = 5;
  ir::Value get(int word) const { return state.load(word).key; }
  ir::Value get_count(int word) const { return convert(get(word), DType::i64); }
  void set(int word, ir::Value value) const { state.store(word, {convert(value, state.buffer.type().element)}); }
};

/// What one of a CPU's groups has: a part of a few rows, and the means to compute and sort their keys.
class Tile {
public:
  Tile(Frame& frame, const CpuSchedule& schedule);

  ir::Builder& builder;
  const Ordering& ordering;
  const ir::Value round;
  const ir::Value lowest;  ///< Of all keys.

  ir::Value part() const { return part_; }
  void for_each_row(const std::function<void(const TileRow&)>& body);
  /// As many as the longest row needs.
  ir::Value chunks();
  /// Computes a chunk of each row's keys.
  void compute(ir::Value chunk);
  /// A row's keys in the chunk that was just computed. Their count is not positive if it has ended.
  Stretch stretch_of(const TileRow& row, ir::Value chunk) const;
  /// All of them, in a sort.
  Stretch stretch_of(const TileRow& row) const;
  /// Computes one key, for a selection.
  ir::Value key_at(const Row& row, ir::Value position);

  /// The result lasts until the next sort.
  Records sorted(const Source& source, ir::Value count) const;
  Records sorted(const Records& records, ir::Value count) const;
  /// Keys alone, and all of them.
  Records sorted_sample(const Records& keys, ir::Value count) const;
  void copy(const Records& from, const Records& to, ir::Value count) const;
  /// Stores what is wanted of a row's part, whose records are at their ranks in `records`.
  void deliver(const Row& row, const Records& records) const;

  EmittedKernel finish() const;

private:
  void take_box();
  void lay_out_scratch();
  /// Runs steps that store keys, with the box at the start of scratch memory but for its keys from `origin` on.
  void emit(const cpu::Steps& steps, const cpu::Box& box, ir::Value origin);

  Frame& frame_;
  const CpuSchedule& schedule_;
  ir::Value part_;
  cpu::Box box_;
  std::int64_t groups_ = 1;
  std::int64_t room_ = 0;  ///< For the candidates of one row.
  Records candidates_;
  Sides sides_{};
  Records states_;
  std::int64_t own_bytes_ = 0;
  std::int64_t scratch_bytes_ = 0;
};

/// Delivers the lowest ranks of each row, in one pass that holds only the best so far.
void emit_stream(Tile& tile);

/// Delivers any few ranks of each row. A sample says between which keys they are likely to be, and a pass keeps just
/// those. If the sample has misled, a second pass keeps more.
void emit_selection(Tile& tile);

/// A sample of n keys has this many times the root of n, which about evens the costs of sorting it and the candidates.
constexpr double sample_factor = 6;

/// A sample has a key from each equal share of them all, at a place in it that no period is likely to follow.
template <typename Integer>
Integer sampled_position(Integer number, Integer size, Integer count) {
  constexpr int fraction = 16;
  constexpr std::int64_t golden = 40503;
  const Integer share = (count << fraction) / size;
  const Integer inside = ((number * number * golden) & ((1 << fraction) - 1)) * share >> fraction;
  return (number * share + inside) >> fraction;
}

}  // namespace arrayjit::compiler::order
