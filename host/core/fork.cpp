#include "core/fork.hpp"

#include <pthread.h>

#include <chrono>
#include <thread>
#include <utility>

namespace arrayjit {
namespace {

/// Only breaks a deadlock, as with a plugin that calls `pthread_atfork` while it starts: before 2.36, glibc makes that
/// wait for the fork.
constexpr std::chrono::seconds longest_fork_delay{3};

unsigned generation = 1;  ///< Only a new child, which has one thread, writes it.
std::atomic<int> delaying_threads = 0;
std::atomic<int> pending_forks = 0;
thread_local int own_fork_delays = 0;

void begin_delaying() {
  ++delaying_threads;
  while (const int pending = pending_forks) {
    --delaying_threads;
    pending_forks.wait(pending);
    ++delaying_threads;
  }
}

void before_fork() {
  ++pending_forks;
  const auto deadline = std::chrono::steady_clock::now() + longest_fork_delay;
  while (delaying_threads > int{ForkDelay::is_held()} && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

void after_fork_in_parent() {
  --pending_forks;
  pending_forks.notify_all();
}

void after_fork_in_child() {
  ++generation;
  pending_forks = 0;
  delaying_threads = int{ForkDelay::is_held()};
}

[[maybe_unused]] const int fork_handlers = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

unsigned fork_generation() { return generation; }

ForkDelay::ForkDelay() {
  if (own_fork_delays++ == 0) begin_delaying();
}

ForkDelay::~ForkDelay() {
  if (--own_fork_delays == 0) --delaying_threads;
}

bool ForkDelay::is_held() { return own_fork_delays > 0; }

ForkDelay::Lifted::Lifted() : depth_(std::exchange(own_fork_delays, 0)) {
  if (depth_ > 0) --delaying_threads;
}

ForkDelay::Lifted::~Lifted() {
  if (depth_ > 0) begin_delaying();
  own_fork_delays = depth_;
}

}  // namespace arrayjit
