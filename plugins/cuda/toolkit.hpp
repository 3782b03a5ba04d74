#pragma once

#include <string>

#include "driver.hpp"
#include "sdk/driver/toolkit.hpp"

namespace arrayjit::cuda {

/// Opens a library of the toolkit, such as "libnvrtc", of the major version that the plugin was built for.
inline sdk::VendorLibrary open_cuda(const std::string& what, const std::string& name, const std::string& directory) {
  const std::string major = std::to_string(CUDA_VERSION / 1000);
  const sdk::Toolkit toolkit{
      .name = "CUDA",
      .variables = {"CUDA_PATH", "CUDA_HOME"},
      // The wheels share one folder from CUDA 13 on.
      .wheels = {"nvidia/cu" + major + "/lib", "nvidia/cuda_nvrtc/lib", "nvidia/cublas/lib"},
      .usual = "/usr/local/cuda/lib64",
      .signs = {driver_soname},
  };
  return toolkit.open(what, name + ".so." + major, directory);
}

}  // namespace arrayjit::cuda
