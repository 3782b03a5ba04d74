#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "arrayjit/plugin.h"

/// How the library meets a `fork`, whose child has the memory of every thread, locks included, but only one thread.
namespace arrayjit::runtime {

/// Grows in the child of each fork, where the threads started under an earlier value do not exist.
unsigned fork_count();

/// While one lives, a `fork` waits, so that its child finds no lock taken and nothing half made. It waits only a few
/// seconds, since the delay's thread may itself be waiting for the one that forks. If that is not enough, the child is
/// *spoilt*: making a delay there throws.
class ForkDelay {
public:
  ForkDelay() { begin(); }
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay() { end(); }

  static bool is_spoilt();
  static void refuse_if_spoilt();

private:
  friend class Mutex;
  static void begin();
  static void end();
};

/// A mutex that is held under a delay, and so is never found taken by a thread that a fork left behind.
class Mutex {
public:
  void lock() {
    ForkDelay::begin();
    mutex_.lock();
  }

  bool try_lock() {
    ForkDelay::begin();
    if (mutex_.try_lock()) return true;
    ForkDelay::end();
    return false;
  }

  void unlock() {
    mutex_.unlock();
    ForkDelay::end();
  }

private:
  std::mutex mutex_;
};

/// As `make_shared`, with a delay around the making and the destroying. A spoilt child destroys nothing.
template <typename T, typename... Arguments>
std::shared_ptr<T> make_between_forks(Arguments&&... arguments) {
  const ForkDelay delay;
  return {new T(std::forward<Arguments>(arguments)...), [](const T* made) {
            if (ForkDelay::is_spoilt()) return;
            const ForkDelay destroying;
            delete made;
          }};
}

/// Comes before using a plugin. Throws for one that has a driver, if a parent of this process has used any.
void claim_driver(const aj_plugin& table);

}  // namespace arrayjit::runtime
