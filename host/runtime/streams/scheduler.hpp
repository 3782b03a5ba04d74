#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "runtime/streams/command.hpp"

namespace arrayjit::runtime {

/// How many commands may wait for a worker, and how many may be in a native queue. It bounds the memory that they hold.
constexpr std::uint64_t queue_capacity = 1024;

/// Decides who calls `Timeline::issue` for one stream's commands. Its destructor waits until they are finished.
class Scheduler {
public:
  virtual ~Scheduler() = default;

  /// Takes the task, and leaves an empty one in its place. One thread at a time calls this.
  virtual void submit(Task& task) = 0;
  virtual std::optional<int> completion_descriptor() const { return std::nullopt; }
};

struct SchedulerKind {
  std::string_view name;
  bool uses_queue;  ///< Where the plugin has one.
  bool has_worker;
  std::unique_ptr<Scheduler> (*make)(std::shared_ptr<Timeline> timeline);
};

/// Throws for an unknown name, and lists the known ones.
const SchedulerKind& scheduler_named(std::string_view name);

}  // namespace arrayjit::runtime
