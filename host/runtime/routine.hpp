#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/context.hpp"

namespace arrayjit::runtime {

/// Stands for a run-time index that has been given no value.
inline constexpr std::int64_t unset_index = std::numeric_limits<std::int64_t>::min();

/// One routine of a module, tied to a context's stream and arrays. `indices` has all of the program's, in order.
class Routine {
public:
  Routine(const Context& context, std::shared_ptr<const Module> module, const compiler::LoweredRoutine& lowered,
          std::shared_ptr<const Status> status, const Buffer& workspace);

  const std::string& name() const { return lowered_->name; }

  /// Throws if an index that the routine uses is unset or out of range.
  void check(std::span<const std::int64_t> indices) const;

  /// Checks the indices, and submits the routine to its stream. Allocates nothing after the first time.
  void run(std::span<const std::int64_t> indices) const;

private:
  std::shared_ptr<Stream> stream_;
  std::shared_ptr<const Module> module_;
  const compiler::LoweredRoutine* lowered_;  ///< Part of `module_`.
  std::shared_ptr<const Status> status_;     ///< Null if the routine cannot fail.
  std::shared_ptr<const LaunchList> launches_;
};

struct Linked {
  Context context;
  std::vector<Routine> routines;
};

/// Ties a module's routines to a child of `prior`, which must have every `in` and `inout` of the program. An `out` that
/// it lacks starts as zeros in the child. An array that a routine writes must overlap no other.
Linked link(const Context& prior, const std::shared_ptr<const Module>& module);

}  // namespace arrayjit::runtime
