#pragma once

#include <functional>
#include <optional>
#include <utility>

namespace arrayjit {

/// Whether this thread may lack the room for the deepest expression that the language allows.
bool stack_is_short();

/// Waits while a new thread, which has that room, does the work. What the work throws is thrown here.
void run_on_long_stack(const std::function<void()>& work);

/// The passes over a program recurse as deep as its expressions, and some callers' threads have only 128 KiB of stack.
/// So a public call does them through this, which moves to another thread if it must.
template <typename Work>
auto on_long_stack(const Work& work) -> decltype(work()) {
  if (!stack_is_short()) return work();
  std::optional<decltype(work())> result;
  run_on_long_stack([&] { result.emplace(work()); });
  return std::move(*result);
}

}  // namespace arrayjit
