#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace arrayjit::python {

/// Lets other Python threads run while it lives.
class WithoutGil {
public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  /// Before 3.14, an exiting interpreter ends a daemon thread that asks for the GIL by unwinding its stack, which would
  /// abort the process at the first destructor. The thread stops here instead, as it does in later versions.
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) pause();
    }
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

}  // namespace arrayjit::python
