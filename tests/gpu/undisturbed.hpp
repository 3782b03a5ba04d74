#pragma once

#include <doctest/doctest.h>

#include <atomic>
#include <chrono>
#include <clocale>
#include <csignal>
#include <functional>
#include <thread>

namespace arrayjit::testing {

/// Runs `compile` as an application with a handler for SIGTERM would, while that signal keeps coming.
inline void check_undisturbed_by(const std::function<void()>& compile) {
  static std::atomic<int> handled;
  handled = 0;
  struct sigaction ours {};
  ours.sa_sigaction = [](int, siginfo_t*, void*) { ++handled; };
  ours.sa_flags = SA_SIGINFO;
  struct sigaction usual {};
  sigaction(SIGTERM, &ours, &usual);
  const locale_t locale = uselocale(nullptr);  // NOLINT(misc-misplaced-const)

  int sent = 0;
  {
    const std::jthread sender([&](const std::stop_token& stop) {
      for (; sent == 0 || !stop.stop_requested(); ++sent) {
        (void)std::raise(SIGTERM);
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
    compile();
  }

  sigaction(SIGTERM, &usual, &ours);
  CHECK(handled.load() == sent);
  CHECK((ours.sa_flags & (SA_SIGINFO | SA_RESTART)) == SA_SIGINFO);
  CHECK(uselocale(nullptr) == locale);
}

}  // namespace arrayjit::testing
