#include "runtime/threads/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "arrayjit/interruption.hpp"
#include "arrayjit/options.hpp"
#include "core/float_mode.hpp"
#include "core/fork.hpp"
#include "core/machine.hpp"
#include "core/memory.hpp"
#include "core/signals.hpp"

namespace arrayjit::runtime {
namespace {

/// Waking a sleeper costs about 16 µs. After spinning ten times as long, that is a small part of the time waited.
constexpr std::chrono::microseconds spin_time{160};

struct Scratch {
  std::shared_ptr<void> memory;
  std::uint64_t bytes = 0;
};

/// A key, because a thread_local object would be gone by the time that static destructors run their kernels. It is made
/// as the library loads, since a fork in the middle of a first use would leave its child waiting for that.
const pthread_key_t scratch_key = [] {
  pthread_key_t made{};
  pthread_key_create(&made, [](void* scratch) { delete static_cast<Scratch*>(scratch); });
  return made;
}();

/// The calling thread's scratch memory, which it keeps from one kernel to the next.
void* thread_scratch(std::uint64_t bytes) {
  auto* scratch = static_cast<Scratch*>(pthread_getspecific(scratch_key));
  if (scratch == nullptr) {
    scratch = new Scratch{allocate_zeroed(bytes), bytes};
    pthread_setspecific(scratch_key, scratch);
  }
  if (scratch->bytes < bytes) *scratch = {allocate_zeroed(bytes), bytes};
  return scratch->memory.get();
}

void relax_processor() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Where threads wait for a change in an atomic: spinning at first, then asleep.
class SpinThenSleep {
public:
  template <typename Condition>
  void wait_until(Condition ready) {
    if (ready()) return;
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
    while (std::chrono::steady_clock::now() < deadline) {
      relax_processor();
      if (ready()) return;
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, ready);
    --sleepers_;
  }

  /// Call after the change. Both it and `sleepers_` are sequentially consistent, so one side always sees the other.
  void wake(int count) {
    if (count <= 0 || sleepers_ == 0) return;
    { const std::lock_guard no_one_is_half_asleep(mutex_); }
    if (count >= sleepers_) return changed_.notify_all();
    while (count-- > 0) changed_.notify_one();
  }

  int sleepers() const { return sleepers_; }

private:
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

/// Threads claim one group at a time. The compiler makes each long enough for that to be free, and short enough to
/// wait for.
struct Job {
  aj_range_task task;
  void* closure;
  std::uint64_t scratch_bytes;
  std::int64_t count;
  alignas(memory_alignment) std::atomic<std::int64_t> next = 0;

  /// Runs a group. False if none is left, as is so once the caller is interrupted.
  bool advance() {
    // Found for each group, since what the thread runs when it is asked about stopping may have replaced it.
    void* const scratch = thread_scratch(scratch_bytes);
    const std::int64_t group = next.fetch_add(1, std::memory_order_relaxed);
    if (group >= count) return false;
    task(closure, group, group + 1, scratch);
    if (internal::Interruption::is_requested()) next.store(count, std::memory_order_relaxed);
    return true;
  }

  void finish() {
    while (advance()) {
    }
  }
};

/// Workers that help one caller at a time. The caller offers seats, and waits only for workers that took one, so a
/// worker that is slow to wake holds up no one.
class Pool {
public:
  /// Finishes the job with up to `helpers` workers. False, having done nothing, if they are helping another caller.
  bool try_finish(Job& job, int helpers) {
    if (in_use_.exchange(true, std::memory_order_acquire)) return false;
    add_workers(helpers);
    job_ = &job;
    const int offered = std::min(helpers, workers_);
    seats_ = static_cast<std::uint32_t>(offered) * one_free;
    idle_.wake(offered - (workers_ - idle_.sleepers()));
    job.finish();
    withdraw_free_seats();
    finishing_.wait_until([this] { return seats_ == 0; });
    in_use_.store(false, std::memory_order_release);
    return true;
  }

private:
  /// `seats_` counts free seats in its high half and taken ones in its low half, so that both change in one step.
  static constexpr std::uint32_t one_free = 1 << 16;
  static_assert(internal::max_threads < one_free);

  void withdraw_free_seats() { seats_ &= one_free - 1; }

  bool take_seat() {
    std::uint32_t seats = seats_;
    while (seats >= one_free) {
      if (seats_.compare_exchange_weak(seats, seats - one_free + 1)) return true;
    }
    return false;
  }

  void add_workers(int wanted) noexcept {
    try {
      for (; workers_ < wanted; ++workers_) start_thread([this] { serve(); }).detach();
    } catch (const std::exception&) {  // Fewer workers give the same results.
    }
  }

  [[noreturn]] void serve() {
    add_main_threads_processors();  // It serves every caller, though the one that started it may be pinned.
    while (true) {
      idle_.wait_until([this] { return take_seat(); });
      help(*job_);
      withdraw_free_seats();
      if (--seats_ == 0) finishing_.wake(1);
    }
  }

  static void help(Job& job) noexcept {
    try {
      job.finish();
    } catch (const std::exception&) {  // The caller has scratch, and does the work.
    }
  }

  std::atomic<bool> in_use_ = false;
  int workers_ = 0;     ///< Guarded by `in_use_`.
  Job* job_ = nullptr;  ///< Valid for a worker while it has a seat.
  alignas(memory_alignment) std::atomic<std::uint32_t> seats_ = 0;
  SpinThenSleep idle_;
  SpinThenSleep finishing_;
};

}  // namespace

std::thread start_thread(std::function<void()> body) {
  const BlockedSignals blocked;
  try {
    return std::thread([body = std::move(body)] {
      pthread_setname_np(pthread_self(), "arrayjit");
      const DefaultFloatMode mode;
      body();
    });
  } catch (const std::system_error& error) {
    throw Error(std::string("cannot start a thread: there are too many, or no memory for its stack: ") + error.what());
  }
}

void parallel_for(int threads, std::int64_t count, std::uint64_t scratch_bytes, aj_range_task task, void* closure) {
  if (count <= 0) return;
  void* const scratch = thread_scratch(scratch_bytes);  // So that it cannot fail once workers have joined.
  if (count == 1) return task(closure, 0, 1, scratch);

  Job job{task, closure, scratch_bytes, count};
  const auto helpers = static_cast<int>(std::min<std::int64_t>(threads, count) - 1);
  // While the workers are taken, the caller gets on with the job alone.
  while ((helpers == 0 || !per_process<Pool>().try_finish(job, helpers)) && job.advance()) {
  }
  internal::Interruption::check();
}

}  // namespace arrayjit::runtime
