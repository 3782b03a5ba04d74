#pragma once

#include <functional>
#include <thread>

/// The library's own threads, and how they meet the process's exit and forks.
namespace arrayjit::runtime {

/// A thread that takes no signals, which are for the application's threads. Throws `Error` if there can be no more.
std::thread start_thread(std::function<void()> body);

/// While one lives, `exit` waits before it runs the destructors that plugins and their drivers depend on. Once `exit`
/// has got that far, making one throws.
class ExitDelay {
public:
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay();

  /// Call after starting a plugin, with its table. Handlers run last first, so the wait precedes its clean-up.
  static void arm(const void* plugin);
  static bool is_exiting();
};

/// Grows in the child of each fork, where the threads started under an earlier value do not exist.
unsigned fork_count();

}  // namespace arrayjit::runtime
