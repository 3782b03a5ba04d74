#pragma once

#include "compiler/emit/reduction.hpp"

namespace arrayjit::compiler::gpu {

/// The threads that share the work of one row, or the terms of one result.
struct Team {
  int threads = 1;
  int stride = 1;  ///< From one member to the next, in thread numbers.
};

/// A kernel in the making for one group of threads, and the memory that they share.
class Workgroup {
public:
  Workgroup(Program& program, const Target& target, int threads);

  Frame frame;
  const int size;
  /// Whether operands may go through workgroup memory. Any thread computes those, so none may hold values of its own.
  bool may_stage = true;

  ir::Value thread();
  /// Which member of its team this thread is.
  ir::Value member(const Team& team);

  std::int64_t bytes_left() const { return bytes_left_; }
  ir::Value allocate(DType element, std::int64_t count);

  /// Merges the partial results of a team. All threads of the group must get here, and all members get the same bits.
  Partial merge_across(const Team& team, const Reduction& reduction, Partial partial);

  ScheduledKernel finish(std::string hint, std::int64_t groups) const;

  /// What `allocate` can give out in a group of that many threads.
  static std::int64_t capacity(const Target& target, int threads);

private:
  Partial shuffled(const Partial& partial, ir::Value from);
  Partial merge_through_memory(const Team& part, const Reduction& reduction, const Partial& partial);
  ir::Value post(ir::Value value, bool is_position);

  std::int64_t bytes_left_;
  std::map<std::pair<std::size_t, bool>, ir::Value> mailboxes_;  ///< By width, for values and for positions.
};

}  // namespace arrayjit::compiler::gpu
