#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "compiler/compile.hpp"
#include "runtime/streams/storage.hpp"

namespace arrayjit::runtime {

using Clock = std::chrono::steady_clock;
using Storages = std::vector<std::shared_ptr<Storage>>;

/// Where the kernels of a linked module record the run-time checks that failed.
struct Status {
  std::shared_ptr<const language::Program> program;
  std::shared_ptr<Storage> words;  ///< A u64 for each check.
};

/// A routine's launches, with their buffers worked out ahead so that a run has only to issue them.
struct LaunchList {
  struct Launch {
    std::optional<backends::Image> image;  ///< None for a product.
    std::uint32_t kernel;
    std::string label;
  };

  std::shared_ptr<const compiler::KernelRoutine> routine;
  const backends::PluginDevice* driver;  ///< That of the routine's tier, on the stream's device.
  std::vector<Launch> launches = {};
  std::vector<aj_buffer> buffers = {};
  std::optional<std::size_t> merge_slot = {};  ///< The buffer that is known only at each run.
  Storages reads = {};
  Storages writes = {};
  std::shared_ptr<Storage> workspace = {};
  std::shared_ptr<const Status> status = {};  ///< Null if the routine cannot fail.
};

struct RunCommand {
  std::shared_ptr<const LaunchList> list;
  std::shared_ptr<Storage> merged = {};
};

/// A launch of a hand-written kernel.
struct CustomRun {
  backends::CustomImage image;
  backends::CustomLaunch launch;
  Storages reads = {};
  Storages writes = {};
};

struct CustomCommand {
  std::shared_ptr<const CustomRun> run;
};

struct CopyCommand {
  aj_copy_kind kind;
  std::shared_ptr<Storage> to;
  std::shared_ptr<Storage> from;
  std::uint64_t bytes;
  std::shared_ptr<const backends::PluginDevice> peer = {};  ///< The device that has `from`, if that is another.
};

struct HostCommand {
  std::function<void()> task;
};

/// Notes when the stream gets this far. The time is there once the command is finished.
struct MarkCommand {
  std::shared_ptr<Clock::time_point> time;
};

/// A command holds the memory and code that it uses, so it is kept until its work is finished. An empty one only waits.
using Command = std::variant<std::monostate, RunCommand, CustomCommand, CopyCommand, HostCommand, MarkCommand>;

/// A command of another stream, which must be finished first.
struct Dependency {
  Ticket ticket;
  bool must_succeed;
};

/// A command with all that was captured when it was submitted. Tasks are reused, so their vectors seldom allocate.
struct Task {
  Command command;
  std::vector<std::int64_t> scalars;
  std::vector<Dependency> dependencies;
  bool others_will_wait = false;  ///< A guess, from how its storage has been used so far.
};

}  // namespace arrayjit::runtime
