#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <limits>
#include <thread>

#include "arrayjit/interruption.hpp"
#include "core/memory.hpp"

namespace arrayjit::runtime {

/// A number that one thread raises and any number wait for. Raising it makes no system call unless a sleeper wants the
/// very value reached, so a stream with a waiter at its far end runs as fast as one with none. Sleepers use a futex,
/// which unlike a condition variable leaves nothing of them in the child of a fork.
class Counter {
public:
  std::uint64_t value() const { return value_; }

  void raise_to(std::uint64_t value) {
    value_ = value;
    if (value >= least_wanted_) wake();
  }

  /// Makes sleepers ask `gives_up` again.
  void wake() {
    least_wanted_ = nothing;
    ++wakings_;
    syscall(SYS_futex, &wakings_, FUTEX_WAKE_PRIVATE, std::numeric_limits<int>::max());
  }

  /// A thread that can be interrupted also asks `gives_up` at short intervals.
  template <typename GivesUp>
  void wait_for(std::uint64_t wanted, GivesUp gives_up) {
    const auto is_over = [&] { return value_ >= wanted || gives_up(); };
    if (is_over()) return;
    for (const auto deadline = Clock::now() + polling_time; Clock::now() < deadline;) {
      std::this_thread::yield();
      if (is_over()) return;
    }
    const timespec* const timeout = internal::Interruption::is_possible() ? &interruptible_sleep : nullptr;
    while (true) {
      // All three atomics are sequentially consistent: either `raise_to` sees this, or the test below sees its value.
      const std::uint32_t wakings = wakings_;
      for (std::uint64_t least = least_wanted_; wanted < least;) {
        if (least_wanted_.compare_exchange_weak(least, wanted)) break;
      }
      if (is_over()) return;
      syscall(SYS_futex, &wakings_, FUTEX_WAIT_PRIVATE, wakings, timeout);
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
  static constexpr timespec interruptible_sleep{.tv_sec = 0, .tv_nsec = 25'000'000};

  alignas(memory_alignment) std::atomic<std::uint64_t> value_ = 0;
  std::atomic<std::uint64_t> least_wanted_ = nothing;
  std::atomic<std::uint32_t> wakings_ = 0;
};

}  // namespace arrayjit::runtime
