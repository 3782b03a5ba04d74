#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <thread>

/// The library's own threads, and how they meet the process's exit.
namespace arrayjit::runtime {

class Stream;

/// A thread in the default floating-point mode, which takes no signals but its own faults: the rest are for the
/// application's threads. Throws `Error` if there can be no more.
std::thread start_thread(std::function<void()> body);

/// Whether the caller's thread came from `start_thread`.
bool is_library_thread();

/// A short sleep, for waits that are too rare to deserve being woken.
void nap();

/// While one lives, `exit` waits before it runs the destructors that plugins and their drivers depend on. Once `exit`
/// has got that far, making one throws.
class ExitDelay {
public:
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay();

  /// When a plugin may load a library that has a clean-up of its own.
  enum class After : std::uint8_t { starting, opening_a_device, compiling };

  /// Call at each of those, with the plugin's table. Handlers run last first, so the wait precedes that clean-up.
  static void arm(const void* plugin, After moment);
  /// The wait then covers this stream's native queue, where a driver works by itself.
  static void drain_at_exit(std::weak_ptr<Stream> stream);
  static bool is_exiting();
  /// For the child of a fork, which has none of the threads and queues that its parent would wait for.
  static void forget_parent();
};

}  // namespace arrayjit::runtime
