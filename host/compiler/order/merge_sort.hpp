#pragma once

#include "compiler/order/records.hpp"

/// A merge sort for one thread of a CPU. It has no branch on the keys, so all orders of them take the same time.
/// Runs start and end at multiples of half a block.
namespace arrayjit::compiler::order {

struct Run {
  Records records;
  ir::Value length;
};

/// Stores the records from rank `first` on, up to `count` of them, of two runs in one buffer. Neither number may reach
/// past those, and both are multiples of half a block. It looks at one record beyond each run.
void merge_runs(Block block, const Run& a, const Run& b, ir::Value first, ir::Value count, std::int64_t longest,
                const Records& to);

/// Room for two copies of `most` records.
struct Sides {
  Records records;
  std::int64_t most;

  /// From one to the other.
  static std::int64_t distance(Block block, std::int64_t most);
};

/// Gives a vector of records at an offset. It is asked for whole blocks, and what is past the count is ignored.
using Source = std::function<Record(ir::Value offset)>;

/// Sorts `count` records, and gives the side that has the first `wanted` of them, which is a multiple of half a block.
Records merge_sort(Block block, const Source& source, ir::Value count, std::int64_t wanted, const Sides& sides);

}  // namespace arrayjit::compiler::order
