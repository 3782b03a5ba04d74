#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <limits>
#include <mutex>
#include <thread>

#include "core/memory.hpp"

namespace arrayjit::runtime {

/// A number that one thread raises and any number wait for. Raising it makes no system call unless a sleeper wants the
/// very value reached, so a stream with a waiter at its far end runs as fast as one with none.
class Counter {
public:
  std::uint64_t value() const { return value_; }

  void raise_to(std::uint64_t value) {
    value_ = value;
    if (value >= least_wanted_) interrupt();
  }

  /// Makes sleepers ask `gives_up` again.
  void interrupt() {
    {
      const std::lock_guard lock(mutex_);
      least_wanted_ = nothing;
    }
    changed_.notify_all();
  }

  template <typename GivesUp>
  void wait_for(std::uint64_t wanted, GivesUp gives_up) {
    const auto is_over = [&] { return value_ >= wanted || gives_up(); };
    if (is_over()) return;
    for (const auto deadline = Clock::now() + polling_time; Clock::now() < deadline;) {
      std::this_thread::yield();
      if (is_over()) return;
    }
    std::unique_lock lock(mutex_);
    while (true) {
      // Both atomics are sequentially consistent: either `raise_to` sees this, or the test below sees its value.
      least_wanted_ = std::min(least_wanted_.load(), wanted);
      if (is_over()) return;
      changed_.wait(lock);
    }
  }

  void wait_for(std::uint64_t wanted) {
    wait_for(wanted, [] { return false; });
  }

private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::uint64_t nothing = std::numeric_limits<std::uint64_t>::max();
  /// A few times the 16 µs that waking a sleeper costs. It yields meanwhile, since streams may outnumber cores.
  static constexpr std::chrono::microseconds polling_time{50};

  alignas(memory_alignment) std::atomic<std::uint64_t> value_ = 0;
  std::atomic<std::uint64_t> least_wanted_ = nothing;
  alignas(memory_alignment) std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace arrayjit::runtime
