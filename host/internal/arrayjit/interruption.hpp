#pragma once

#include <chrono>
#include <functional>

#include "arrayjit/export.hpp"

namespace arrayjit::internal {

/// While one lives, the thread's long work asks `should_stop` about ten times a second: between the groups of a CPU
/// kernel, between launches, and while it waits for a worker. Work that is done sooner never asks.
///
/// Once the answer is yes, the work throws. A stream that it was running or waiting for fails, and its worker stops.
class ARRAYJIT_API Interruption {
public:
  /// `should_stop` must not throw. It may call the library.
  explicit Interruption(std::function<bool()> should_stop);
  Interruption(const Interruption&) = delete;
  ~Interruption();

  // Of the calling thread's innermost one.
  static bool is_possible();
  static bool is_requested();
  /// Throws `Error` if it is requested.
  static void check();

private:
  std::function<bool()> should_stop_;
  Interruption* outer_;
  std::chrono::nanoseconds next_asking_;
  bool is_requested_ = false;
};

}  // namespace arrayjit::internal
