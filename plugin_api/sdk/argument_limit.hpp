#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "arrayjit/plugin.h"

namespace arrayjit::sdk {

/// The room that a GPU has for a kernel's arguments.
struct ArgumentLimit {
  std::size_t bytes;
  std::size_t bytes_per_buffer;

  /// Throws for a kernel that needs more. Drivers find out only at its launch, or speak of their own internals.
  void check(const aj_module& module) const {
    for (const aj_kernel* kernel : std::span(module.kernels, module.kernel_count)) {
      const std::size_t needed = kernel->buffer_count * bytes_per_buffer + kernel->scalar_count * sizeof(std::int64_t);
      if (needed <= bytes) continue;
      throw std::runtime_error("a kernel uses " + std::to_string(kernel->buffer_count) +
                               " arrays, whose arguments take " + std::to_string(needed) +
                               " bytes, and this device allows " + std::to_string(bytes) +
                               "; stack arrays into one, or split the work among routines");
    }
  }
};

}  // namespace arrayjit::sdk
