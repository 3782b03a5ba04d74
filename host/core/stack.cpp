#include "core/stack.hpp"

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <system_error>

#include "arrayjit/error.hpp"
#include "core/signals.hpp"

namespace arrayjit {
namespace {

/// Four times what the deepest expression takes in an unoptimized build.
constexpr std::size_t needed_stack_bytes = std::size_t{2} << 20;
/// As much as most threads have.
constexpr std::size_t long_stack_bytes = std::size_t{8} << 20;

/// Where the stack would overflow. Zero if the system does not say, as for the main thread where there is no /proc.
std::uintptr_t end_of_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* end = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &end, &bytes);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<std::uintptr_t>(end);
}

}  // namespace

bool stack_is_short() {
  thread_local const std::uintptr_t end = end_of_stack();
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - end < needed_stack_bytes;
}

void run_on_long_stack(const std::function<void()>& work) {
  struct Job {
    const std::function<void()>& work;
    std::exception_ptr failure;
  } job{work, nullptr};
  const auto start = [](void* argument) -> void* {
    Job& own = *static_cast<Job*>(argument);
    try {
      own.work();
    } catch (...) {
      own.failure = std::current_exception();
    }
    return nullptr;
  };

  // Not std::thread, which cannot set the size of a stack.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, long_stack_bytes);
  pthread_t thread{};
  const int code = [&] {
    const BlockedSignals blocked;
    return pthread_create(&thread, &attributes, start, &job);
  }();
  pthread_attr_destroy(&attributes);
  if (code != 0) {
    throw Error("this thread's stack is too small to compile on, and no other thread can be started: " +
                std::generic_category().message(code));
  }
  pthread_join(thread, nullptr);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace arrayjit
