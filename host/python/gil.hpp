#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <exception>
#include <memory>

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

private:
  PyThreadState* state_;
};

/// `work` must touch no Python object.
template <typename Work>
auto without_gil(Work work) {
  const WithoutGil released;
  return work();
}

/// Holds what `make` gives, and both makes and drops it without the GIL, since either may wait for a compiler.
template <typename Make>
auto held_without_gil(Make make) {
  using Held = decltype(make());
  return std::shared_ptr<Held>(new Held(without_gil(make)),
                               [](const Held* held) { without_gil([&] { delete held; }); });
}

}  // namespace arrayjit::python
