#pragma once

#include <atomic>
#include <memory>
#include <mutex>

/// How the library meets a `fork`, whose child has the memory of every thread, but only one thread. The child
/// disregards what the others held, and the fork waits only for changes that take a moment.
namespace arrayjit {

/// Starts at 1, and grows in the child of each fork.
unsigned fork_generation();

/// A mutex that the child of a fork finds free. What it guards must change only under a `ForkDelay`.
class Mutex {
public:
  bool try_lock() { return holder_.exchange(fork_generation()) != fork_generation(); }

  void lock() {
    while (!try_lock()) holder_.wait(fork_generation());
  }

  void unlock() {
    holder_ = 0;
    holder_.notify_one();
  }

private:
  std::atomic<unsigned> holder_ = 0;  ///< The generation in which it was locked.
};

/// While one lives, a fork waits, so that its child finds nothing half changed. A new one waits for a fork, so do not
/// make one while holding a mutex that is ever locked under another.
class ForkDelay {
public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ~ForkDelay();

  static bool is_held();

  /// Lets forks through while it lives, for long work under the thread's delays.
  class Lifted {
  public:
    Lifted();
    Lifted(const Lifted&) = delete;
    ~Lifted();

  private:
    int depth_;
  };
};

/// Holds a mutex for a change that takes a moment.
class BriefLock {
public:
  explicit BriefLock(Mutex& mutex) : lock_(mutex) {}

private:
  ForkDelay delay_;
  std::lock_guard<Mutex> lock_;
};

/// The process's one `T`, which is never destroyed. The child of a fork gets a fresh one.
template <typename T>
T& per_process() {
  struct Instance {
    const Instance* parents;  ///< Only so that leak checkers can reach it.
    unsigned generation = fork_generation();
    T value = {};
  };
  static constinit std::atomic<Instance*> current = nullptr;
  Instance* found = current;
  if (found != nullptr && found->generation == fork_generation()) return found->value;
  std::unique_ptr<Instance> fresh(new Instance{found});
  return (current.compare_exchange_strong(found, fresh.get()) ? fresh.release() : found)->value;
}

}  // namespace arrayjit
