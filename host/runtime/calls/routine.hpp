#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/calls/arguments.hpp"
#include "runtime/calls/context.hpp"
#include "runtime/compiling/module.hpp"

namespace arrayjit::runtime {

/// `indices` has all of the program's, in order. Throws if one that the routine uses is unset or out of range.
void check_indices(const language::Program& program, const compiler::KernelRoutine& routine,
                   std::span<const std::int64_t> indices);

/// One routine of a module, tied to a context's stream and arrays. Any thread may use it.
class LinkedRoutine {
public:
  /// The context has all that the routine uses.
  LinkedRoutine(std::shared_ptr<const Context> context, std::shared_ptr<Module> module, std::size_t position,
                std::shared_ptr<const Status> status);

  const std::shared_ptr<const Context>& context() const { return context_; }
  const language::Program& program() const { return module_->lowered()->program(); }
  /// What it reads and writes is the same in every tier.
  const compiler::KernelRoutine& lowered(std::size_t tier = 0) const {
    return module_->lowered()->tiers[tier].routines[position_];
  }
  const std::string& name() const { return lowered().name; }
  bool writes(language::ArrayId array) const { return std::ranges::count(lowered().writes, array) > 0; }
  bool uses(language::ArrayId array) const { return writes(array) || std::ranges::count(lowered().reads, array) > 0; }

  void check(std::span<const std::int64_t> indices) const { check_indices(program(), lowered(), indices); }
  /// Checks the indices, and submits the routine to its stream. Allocates nothing once warm.
  void run(std::span<const std::int64_t> indices) const;

private:
  std::shared_ptr<const LaunchList> launches_for(std::size_t tier) const;
  const std::shared_ptr<const LaunchList>& best_launches() const;

  std::shared_ptr<const Context> context_;
  std::shared_ptr<Module> module_;
  std::size_t position_;
  std::shared_ptr<const Status> status_;
  std::optional<MergedArray> merged_;
  std::shared_ptr<const LaunchList> first_launches_;

  mutable Mutex settling_;
  mutable std::atomic<bool> is_settled_ = false;
  mutable std::shared_ptr<const LaunchList> final_launches_;  ///< Fixed once settled.
};

struct LinkedModule {
  std::shared_ptr<const Context> context;
  std::vector<std::shared_ptr<const LinkedRoutine>> routines;
};

/// As `arrayjit::Module::link`.
LinkedModule link(std::shared_ptr<const Context> prior, const std::shared_ptr<Module>& module);

}  // namespace arrayjit::runtime
