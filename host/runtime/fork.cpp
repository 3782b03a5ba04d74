#include "runtime/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>

#include "arrayjit/error.hpp"
#include "backends/handle.hpp"
#include "runtime/background.hpp"
#include "runtime/ordering.hpp"

namespace arrayjit::runtime {
namespace {

/// Longer than nearly all compiles and kernels take, and short enough not to be taken for a hang.
constexpr std::chrono::seconds longest_fork_delay{3};

// Both are sequentially consistent: either a fork sees a thread's delay, or the thread sees the fork.
std::atomic<int> delaying_threads = 0;
std::atomic<int> pending_forks = 0;

thread_local int own_fork_delays = 0;
thread_local bool own_fork_is_clean = false;

std::atomic<bool> has_claimed_driver = false;

// Only a new child, which has one thread, writes these.
unsigned forks = 0;
bool is_spoilt_child = false;
bool has_lost_drivers = false;

bool wait_for_fork_delays() {
  if (own_fork_delays > 0) return false;  // It is a plugin that forks, to run some other program.
  const auto deadline = std::chrono::steady_clock::now() + longest_fork_delay;
  while (delaying_threads > 0) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    nap();
  }
  return true;
}

void before_fork() {
  ++pending_forks;
  own_fork_is_clean = wait_for_fork_delays();
  order_mutex().lock();  // Streams take it under no delay.
}

void after_fork_in_parent() {
  order_mutex().unlock();
  --pending_forks;
}

void after_fork_in_child() {
  order_mutex().unlock();
  ++forks;
  pending_forks = 0;
  delaying_threads = own_fork_delays > 0 ? 1 : 0;
  is_spoilt_child = is_spoilt_child || !own_fork_is_clean;
  has_lost_drivers = has_claimed_driver;
  if (has_lost_drivers) backends::abandon_drivers();
  ExitDelay::forget_parent();
}

[[maybe_unused]] const int fork_handlers = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

unsigned fork_count() { return forks; }

ForkDelay::ForkDelay() {
  if (is_spoilt_child) {
    throw Error(
        "this process was forked while its parent was in the middle of a long call to arrayjit, so it cannot "
        "use arrayjit; fork between calls, or start a new process");
  }
  if (own_fork_delays++ > 0) return;
  for (++delaying_threads; pending_forks > 0; ++delaying_threads) {
    --delaying_threads;
    while (pending_forks > 0) nap();
  }
}

ForkDelay::~ForkDelay() {
  if (--own_fork_delays == 0) --delaying_threads;
}

bool ForkDelay::is_spoilt() { return is_spoilt_child; }

void claim_driver(const aj_plugin& table) {
  if (table.create_queue == nullptr) return;
  if (has_lost_drivers) {
    throw Error(
        "a device's driver was in use before this process was forked, and works only in the parent; use a CPU "
        "backend, or start a new process");
  }
  has_claimed_driver = true;
}

}  // namespace arrayjit::runtime
