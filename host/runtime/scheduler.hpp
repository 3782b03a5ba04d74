#pragma once

#include <memory>
#include <string_view>

#include "runtime/command.hpp"

namespace arrayjit::runtime {

/// Decides who issues one stream's commands, and when. Its destructor waits for them.
class Scheduler {
public:
  virtual ~Scheduler() = default;

  virtual void submit(Command command) = 0;
  /// Returns when all that was submitted is finished.
  virtual void await() = 0;
  /// True only if `await` would have nothing to do.
  virtual bool is_drained() const = 0;
};

using MakeScheduler = std::unique_ptr<Scheduler> (*)(std::shared_ptr<const Device> device);

/// Throws for an unknown name, and lists the known ones.
MakeScheduler scheduler_named(std::string_view name);

}  // namespace arrayjit::runtime
