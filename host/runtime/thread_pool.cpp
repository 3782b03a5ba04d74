#include "runtime/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include "arrayjit/internal.hpp"
#include "arrayjit/options.hpp"
#include "core/machine.hpp"
#include "core/memory.hpp"
#include "runtime/background.hpp"

namespace arrayjit::runtime {
namespace {

/// Waking a sleeper costs about 16 µs. After spinning ten times as long, that is a small part of the time waited.
constexpr std::chrono::microseconds spin_time{160};

/// Enough that threads finish together when groups differ in cost, and few enough that claiming is free.
constexpr std::int64_t most_claims_per_thread = 256;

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
class WaitingRoom {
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

struct Job {
  aj_range_task task;
  void* closure;
  std::uint64_t scratch_bytes;
  std::int64_t count;
  std::int64_t step;
  alignas(memory_alignment) std::atomic<std::int64_t> next = 0;

  /// Claims some groups and runs them. False if there were none left.
  bool advance(void* scratch) {
    const std::int64_t begin = next.fetch_add(step, std::memory_order_relaxed);
    if (begin >= count) return false;
    task(closure, begin, std::min(begin + step, count), scratch);
    return true;
  }
};

/// Workers that help one caller at a time. The caller offers seats, and waits only for workers that took one, so a
/// worker that is slow to wake holds up no one.
class Pool {
public:
  /// Finishes the job with up to `helpers` workers. False, having done nothing, if they are helping another caller.
  bool try_finish(Job& job, int helpers, void* scratch) {
    if (in_use_.exchange(true, std::memory_order_acquire)) return false;
    hire(helpers);
    job_ = &job;
    const int offered = std::min(helpers, workers_);
    seats_ = static_cast<std::uint32_t>(offered) * one_free;
    idle_.wake(offered - (workers_ - idle_.sleepers()));
    while (job.advance(scratch)) {
    }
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

  void hire(int wanted) noexcept {
    try {
      for (; workers_ < wanted; ++workers_) start_thread([this] { serve(); }).detach();
    } catch (const std::exception&) {  // Fewer workers give the same results.
    }
  }

  [[noreturn]] void serve() {
    add_main_threads_processors();  // It serves every caller, though the one that hired it may be pinned.
    while (true) {
      idle_.wait_until([this] { return take_seat(); });
      help(*job_);
      withdraw_free_seats();
      if (--seats_ == 0) finishing_.wake(1);
    }
  }

  static void help(Job& job) noexcept {
    try {
      void* const scratch = thread_scratch(job.scratch_bytes);
      while (job.advance(scratch)) {
      }
    } catch (const std::exception&) {  // The caller has scratch, and does the work.
    }
  }

  std::atomic<bool> in_use_ = false;
  int workers_ = 0;     ///< Guarded by `in_use_`.
  Job* job_ = nullptr;  ///< Valid for a worker while it has a seat.
  alignas(memory_alignment) std::atomic<std::uint32_t> seats_ = 0;
  WaitingRoom idle_;
  WaitingRoom finishing_;
};

/// Never destroyed, so exit joins nothing. The child of a fork has none of its threads, and starts another.
std::atomic<Pool*> current_pool = nullptr;
[[maybe_unused]] const int pool_fork_handler = pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool& shared_pool() {
  if (Pool* const pool = current_pool) return *pool;
  auto fresh = std::make_unique<Pool>();
  Pool* rival = nullptr;
  return current_pool.compare_exchange_strong(rival, fresh.get()) ? *fresh.release() : *rival;
}

}  // namespace

void parallel_for(int threads, std::int64_t count, std::uint64_t scratch_bytes, aj_range_task task, void* closure) {
  if (count <= 0) return;
  void* const scratch = thread_scratch(scratch_bytes);
  const auto helpers = static_cast<int>(std::min<std::int64_t>(threads, count) - 1);
  if (helpers == 0) return task(closure, 0, count, scratch);

  Job job{task, closure, scratch_bytes, count, (count - 1) / (threads * most_claims_per_thread) + 1};
  // While the workers are taken, the caller gets on with the job alone.
  while (!shared_pool().try_finish(job, helpers, scratch) && job.advance(scratch)) {
  }
}

}  // namespace arrayjit::runtime
