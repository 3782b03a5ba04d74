#pragma once

#include <memory>
#include <string>

#include "sdk/driver/blas.hpp"

namespace arrayjit::hip {

/// Opens `file`, or if that is empty, the rocBLAS that goes with the runtime.
std::unique_ptr<sdk::GpuBlas> open_rocblas(const std::string& directory, const std::string& file);

}  // namespace arrayjit::hip
