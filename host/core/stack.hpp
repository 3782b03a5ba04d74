#pragma once

#include <functional>
#include <optional>
#include <utility>

// The passes over a program recurse as deep as its expressions, and some callers' threads have only 128 KiB of stack.
// So each way into them starts with `if (stack_is_short()) return on_long_stack(the same call)`.

namespace arrayjit {

/// Whether this thread may lack the room for the deepest expression that the language allows.
bool stack_is_short();

/// Waits while a new thread, which has that room, does the work. What the work throws is thrown here.
void run_on_long_stack(const std::function<void()>& work);

template <typename Work>
auto on_long_stack(const Work& work) -> decltype(work()) {
  std::optional<decltype(work())> result;
  run_on_long_stack([&] { result.emplace(work()); });
  return std::move(*result);
}

}  // namespace arrayjit
