#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "arrayjit/plugin.h"

namespace arrayjit::ir {

/// A finished kernel: owns what an `aj_kernel` points at.
struct Kernel {
  std::string hint;
  std::vector<aj_instruction> instructions;
  std::vector<std::uint8_t> lane_table;
  std::uint32_t buffer_count = 0;
  std::uint32_t scalar_count = 0;
  std::uint64_t scratch_bytes = 0;
  std::uint32_t workgroup = 0;

  /// All of it but the hint, as bytes. Kernels that agree in this need only one copy of their code.
  std::string behaviour() const;
};

}  // namespace arrayjit::ir
