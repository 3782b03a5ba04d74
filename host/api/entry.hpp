#pragma once

#include <new>

#include "arrayjit/error.hpp"
#include "core/float_mode.hpp"
#include "core/fork.hpp"
#include "core/stack.hpp"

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

/// The same for work that parses, checks or schedules a program, and so recurses as deep as its expressions.
template <typename Work>
auto enter_compiler(const Work& work) {
  return enter([&] { return on_long_stack(work); });
}

}  // namespace arrayjit::runtime
