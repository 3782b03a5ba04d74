#include "runtime/threads/exit.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"
#include "core/fork.hpp"
#include "runtime/streams/stream.hpp"

namespace arrayjit::runtime {
namespace {

/// What the drain waits for. The child of a fork has none of its parent's.
struct Unfinished {
  std::atomic<int> delays = 0;
  WeakList<Stream> queued;
};

std::atomic<bool> exit_has_begun = false;

Mutex scheduled_drains_mutex;
/// Never destroyed, since destructors may open devices and compile too.
auto& scheduled_drains = *new std::set<std::pair<const void*, After>>;

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

/// A driver that compiles on threads of its own, as PoCL does, adds exit handlers at any time, and those run ahead of
/// ours. Only the destructors of the exiting thread's own variables come earlier still.
struct MainThreadExit {
  ~MainThreadExit() {
    // A host task may wait for ever, and hold up any stream, so the first one ends the wait for workers.
    const std::uint64_t ended = Timeline::host_tasks_ended();
    for (const std::shared_ptr<Stream>& stream : per_process<Unfinished>().queued.alive()) {
      const std::uint64_t last = stream->submitted();
      while (stream->timeline().issued().value() < last && Timeline::host_tasks_begun() == ended) nap();
      stream->timeline().finish_issued();
    }
  }
};

void drain() {
  exit_has_begun = true;
  const auto& [delays, queued] = per_process<Unfinished>();
  while (delays > 0) nap();
  for (const std::shared_ptr<Stream>& stream : queued.alive()) stream->timeline().drain_for_exit();
  backends::abandon_drivers();
}

}  // namespace

bool is_exiting() { return exit_has_begun; }

ExitDelay::ExitDelay() {
  ++per_process<Unfinished>().delays;
  if (!exit_has_begun) return;
  --per_process<Unfinished>().delays;
  throw Error("the process is exiting");
}

ExitDelay::~ExitDelay() { --per_process<Unfinished>().delays; }

void schedule_drain(const void* plugin, After moment) {
  const BriefLock lock(scheduled_drains_mutex);
  if (scheduled_drains.emplace(plugin, moment).second) std::atexit(drain);
}

void drain_at_exit(std::weak_ptr<Stream> stream) {
  if (gettid() == getpid()) {
    thread_local const MainThreadExit watcher;
  }
  per_process<Unfinished>().queued.add(std::move(stream));
}

}  // namespace arrayjit::runtime
