#pragma once

#include "compiler/emit/reduction.hpp"
#include "compiler/gpu/tiles.hpp"

namespace arrayjit::compiler::gpu {

/// A kernel in the making for one group of threads, and the memory that they share.
class Workgroup {
public:
  Workgroup(Program& program, const Target& target, int threads) : frame(program, target), size(threads) {}

  Frame frame;
  const int size;

  ir::Value thread();
  /// Which member of its team this thread is.
  ir::Value member(const Team& team);
  /// A split's tile, from this thread's place in it.
  Tile tile(const Split& split, ir::Value start) { return {split, start, member({split.threads, split.stride})}; }

  /// Merges the partial results of a team. All threads of the group must get here, and all members get the same bits.
  Partial merge_across(const Team& team, const Reduction& reduction, Partial partial);

private:
  Partial shuffled(const Partial& partial, ir::Value from);
  Partial merge_through_memory(const Team& some, const Reduction& reduction, const Partial& partial);
  ir::Value post(ir::Value value, std::size_t part);

  std::map<std::pair<std::size_t, std::size_t>, ir::Value> mailboxes_;  ///< By width and by part.
};

}  // namespace arrayjit::compiler::gpu
