#include "runtime/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>

#include "arrayjit/error.hpp"
#include "backends/handle.hpp"
#include "runtime/background.hpp"

namespace arrayjit::runtime {
namespace {

/// Longer than nearly all compiles and kernels take, and short enough not to be taken for a hang.
constexpr std::chrono::seconds longest_fork_delay{3};

/// Added to `delaying_threads` by a fork that found none, which keeps that negative until the fork is over.
constexpr int fork_under_way = -(1 << 30);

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
  for (int none = 0; !delaying_threads.compare_exchange_strong(none, fork_under_way); none = 0) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    nap();
  }
  return true;
}

void before_fork() {
  ++pending_forks;
  own_fork_is_clean = wait_for_fork_delays();
}

void after_fork_in_parent() {
  if (own_fork_is_clean) delaying_threads -= fork_under_way;
  --pending_forks;
}

void after_fork_in_child() {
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

void ForkDelay::begin() {
  refuse_if_spoilt();
  if (own_fork_delays++ > 0) return;
  // Callers give way to a fork. The library's threads cannot, since a caller who delays it may be waiting for them.
  while (pending_forks > 0 && !is_library_thread()) nap();
  while (delaying_threads++ < 0) {
    --delaying_threads;
    nap();
  }
}

void ForkDelay::end() {
  if (--own_fork_delays == 0) --delaying_threads;
}

void ForkDelay::refuse_if_spoilt() {
  if (!is_spoilt_child) return;
  throw Error(
      "this process was forked while its parent was in the middle of a long call to arrayjit, or a long compile in "
      "the background, so it cannot use arrayjit; fork between calls, or start a new process");
}

bool ForkDelay::is_spoilt() { return is_spoilt_child; }

void claim_driver(const aj_plugin& table) {
  if (!backends::has_driver(table)) return;
  if (has_lost_drivers) {
    throw Error(
        "a device's driver was in use before this process was forked, and works only in the parent; use a CPU "
        "backend, or start a new process");
  }
  has_claimed_driver = true;
}

}  // namespace arrayjit::runtime
