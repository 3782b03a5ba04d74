#pragma once

#include <new>

#include "arrayjit/error.hpp"
#include "core/float_mode.hpp"
#include "core/fork.hpp"

namespace arrayjit::runtime {

/// Does the work of a public call that may compile or compute, out of reach of the caller's floating-point mode. Memory
/// that runs out is an `Error` like any other fault.
template <typename Work>
auto enter(const Work& work) {
  const DefaultFloatMode mode;
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error("out of memory");
  }
}

}  // namespace arrayjit::runtime
