#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "arrayjit/interruption.hpp"

namespace arrayjit::python {

/// Does `work`, which may ask for the GIL, as any Python code may. Before 3.14, an exiting interpreter ends a daemon
/// thread that does so by unwinding its stack, which crashes in C++. The thread stops here instead, as it does in later
/// versions.
template <typename Work>
auto stopping_at_exit(Work work) {
  try {
    return work();
  } catch (...) {
    if (std::current_exception()) throw;  // That unwinding is no C++ exception, so has none.
    for (;;) pause();
  }
}

/// Lets other Python threads run while it lives.
class WithoutGil {
public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    stopping_at_exit([this] { PyEval_RestoreThread(state_); });
  }

  /// Runs the handlers of signals that have come, and gives what one raised, if any.
  std::exception_ptr handle_signals() const {
    if (gettid() != getpid()) return nullptr;  // Python runs them only on the main thread.
    stopping_at_exit([this] { PyEval_RestoreThread(state_); });
    std::exception_ptr raised;
    {
      const nanobind::error_scope earlier;  // The work may be a destructor's, while an exception is on its way.
      if (PyErr_CheckSignals() != 0) raised = std::make_exception_ptr(nanobind::python_error());
    }
    PyEval_SaveThread();
    return raised;
  }

private:
  PyThreadState* state_;
};

/// `work` must touch no Python object. If it is long, the handlers of signals run meanwhile. One that raises, as that
/// of Ctrl-C does, stops the work, and its exception is thrown here.
template <typename Work>
auto without_gil(Work work) {
  std::exception_ptr raised;
  const auto throw_any_raised = [&] {
    if (raised) std::rethrow_exception(raised);
  };
  const WithoutGil released;
  const internal::Interruption by_a_signal([&] { return (raised = released.handle_signals()) != nullptr; });
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      throw_any_raised();
    } else {
      auto result = work();
      throw_any_raised();
      return result;
    }
  } catch (const std::exception&) {
    throw_any_raised();
    throw;
  }
}

/// For a destructor, which cannot raise: the interpreter does so as soon as it goes on.
inline void raise_later(nanobind::python_error error) {
  const auto raise = [](void* held) {
    std::unique_ptr<nanobind::python_error>(static_cast<nanobind::python_error*>(held))->restore();
    return -1;
  };
  Py_AddPendingCall(raise, new nanobind::python_error(std::move(error)));
}

/// Whether the interpreter is exiting because of a `KeyboardInterrupt`. Guarded by the GIL.
inline bool is_ending_by_ctrl_c = false;

inline void note_cause_of_exit() {
  const bool is_interactive = PySys_GetObject("ps1") != nullptr;
  is_ending_by_ctrl_c =
      !is_interactive && PyErr_GivenExceptionMatches(PySys_GetObject("last_value"), PyExc_KeyboardInterrupt);
}

/// Holds what `make` gives, and both makes and drops it without the GIL, since either may wait for a compiler or a
/// kernel.
template <typename Make>
auto held_without_gil(Make make) {
  using Held = decltype(make());
  return std::shared_ptr<Held>(new Held(without_gil(make)), [](const Held* held) {
    try {
      without_gil([held, stops_at_once = is_ending_by_ctrl_c] {
        std::optional<internal::Interruption> at_once;
        if (stops_at_once) at_once.emplace([] { return true; });
        delete held;
      });
    } catch (nanobind::python_error& raised) {
      raise_later(std::move(raised));
    }
  });
}

}  // namespace arrayjit::python
