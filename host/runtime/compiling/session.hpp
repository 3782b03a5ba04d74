#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "backends/plugin.hpp"
#include "runtime/compiling/library.hpp"
#include "runtime/streams/scheduler.hpp"
#include "runtime/streams/trace.hpp"

namespace arrayjit::runtime {

/// A plugin, and what it compiles for.
struct Tier {
  backends::Plugin plugin;
  std::string architecture;
  compiler::Target target;
  std::vector<std::string> substitutes = {};  ///< Architectures whose cached code serves as well, best first.
  std::shared_ptr<KernelIndex> compiled = std::make_shared<KernelIndex>();
};

/// One start of a backend: what its devices, streams and modules have in common.
struct Session {
  std::string name;
  const SchedulerKind& scheduler;
  std::vector<Tier> tiers;  ///< One; or for `tiered`, the quick compiler and then the good one.
  backends::Log log;
  std::shared_ptr<Recorder> recorder;  ///< Null unless tracing.
  std::atomic<bool> is_closed = false;
};

}  // namespace arrayjit::runtime
