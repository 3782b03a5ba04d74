#include "runtime/background.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"
#include "core/float_mode.hpp"
#include "core/signals.hpp"
#include "runtime/stream.hpp"

namespace arrayjit::runtime {
namespace {

thread_local bool thread_is_ours = false;

std::atomic<int> exit_delays = 0;
std::atomic<bool> exit_has_begun = false;

struct QueuedStreams {
  explicit QueuedStreams(const QueuedStreams* replaced = nullptr) : before_fork(replaced) {}

  const QueuedStreams* before_fork;  ///< Only so that leak checkers can still reach it.
  std::mutex mutex;
  std::vector<std::weak_ptr<Stream>> all;
};

/// Never destroyed. The child of a fork gets a new one, since the lock of the old may have been held.
QueuedStreams* queued_streams = new QueuedStreams;

void for_each_queued(const std::function<void(const Stream&)>& action) {
  const std::lock_guard lock(queued_streams->mutex);
  for (const std::weak_ptr<Stream>& stream : queued_streams->all) {
    if (const auto alive = stream.lock()) action(*alive);
  }
}

/// A driver that compiles on threads of its own, as PoCL does, adds exit handlers at any time, and those run ahead of
/// ours. Only the destructors of the exiting thread's own variables come earlier still.
struct MainThreadExit {
  ~MainThreadExit() {
    // A host task may wait for ever, and hold up any stream, so the first one ends the wait for workers.
    const std::uint64_t ended = Timeline::host_tasks_ended();
    for_each_queued([&](const Stream& stream) {
      const std::uint64_t last = stream.submitted();
      while (stream.timeline().issued().value() < last && Timeline::host_tasks_begun() == ended) nap();
      stream.timeline().finish_issued();
    });
  }
};

void wait_for_delays() {
  exit_has_begun = true;
  while (exit_delays > 0) nap();
  for_each_queued([](const Stream& stream) { stream.timeline().drain_for_exit(); });
  backends::abandon_drivers();
}

}  // namespace

std::thread start_thread(std::function<void()> body) {
  const BlockedSignals blocked;
  try {
    return std::thread([body = std::move(body)] {
      pthread_setname_np(pthread_self(), "arrayjit");
      thread_is_ours = true;
      const DefaultFloatMode mode;
      body();
    });
  } catch (const std::system_error& error) {
    throw Error(std::string("cannot start a thread: there are too many, or no memory for its stack: ") + error.what());
  }
}

bool is_library_thread() { return thread_is_ours; }

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

ExitDelay::ExitDelay() {
  ++exit_delays;
  if (!exit_has_begun) return;
  --exit_delays;
  throw Error("the process is exiting");
}

ExitDelay::~ExitDelay() { --exit_delays; }

bool ExitDelay::is_exiting() { return exit_has_begun; }

void ExitDelay::arm(const void* plugin, After moment) {
  static Mutex mutex;
  // Never destroyed, since destructors may open devices and compile too.
  static auto& armed = *new std::set<std::pair<const void*, After>>;
  const std::lock_guard lock(mutex);
  if (armed.emplace(plugin, moment).second) std::atexit(wait_for_delays);
}

void ExitDelay::drain_at_exit(std::weak_ptr<Stream> stream) {
  if (gettid() == getpid()) {
    thread_local const MainThreadExit watcher;
  }
  const std::lock_guard lock(queued_streams->mutex);
  std::erase_if(queued_streams->all, [](const std::weak_ptr<Stream>& old) { return old.expired(); });
  queued_streams->all.push_back(std::move(stream));
}

void ExitDelay::forget_parent() {
  exit_delays = 0;
  queued_streams = new QueuedStreams(queued_streams);
}

}  // namespace arrayjit::runtime
