#pragma once

#include <string>
#include <vector>

namespace arrayjit::stand_in {

/// What NVRTC and hiprtc call a program.
struct Program {
  std::string name;
  std::string source;
  std::string log = {};
  std::string image = {};  ///< A shared library for the CPU, where a cubin or a code object would be.

  /// Fills in `image`, or else `log`. Names that start with "sm_" are NVIDIA's. `definitions` are -D options.
  /// Kernels are found by reading the text, so each must spell out `__global__`.
  bool compile(const std::string& architecture, const std::vector<std::string>& definitions);
};

}  // namespace arrayjit::stand_in
