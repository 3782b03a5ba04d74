#pragma once

#include "compiler/order/merge_sort.hpp"

/// How one thread of a CPU spares most keys from being sorted. Those that pass a filter are *candidates*.
namespace arrayjit::compiler::order {

/// Consecutive keys of a row, in scratch memory. Whole vectors may be read past their end.
struct Stretch {
  Records keys;
  ir::Value count;
  ir::Value position;  ///< Of the first, if they are paired.

  Record load(ir::Value offset, int lanes = 1) const;
};

/// Appends to `held` candidates those that are no higher than `bound`, and may be among the `wanted` lowest. Gives how
/// many there are then. It may write one more.
ir::Value keep_lowest(Block block, const Stretch& stretch, std::int64_t wanted, ir::Value bound,
                      const Records& candidates, ir::Value held);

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

/// Candidates that include some ranks.
struct Bracket {
  ir::Value below;  ///< How many keys precede them.
  ir::Value count;
  ir::Value is_sorted;
};

/// Keeps the keys near `wanted` ranks from `first`, or all of them if a sample misleads. It may write one more.
Bracket keep_near(Block block, const Stretch& stretch, ir::Value first, std::int64_t wanted, const Records& candidates,
                  const Sides& sides);

}  // namespace arrayjit::compiler::order
