#pragma once

#include <memory>
#include <string>

#include "sdk/driver/blas.hpp"

namespace arrayjit::cuda {

/// Opens `file`, or if that is empty, the toolkit's cuBLAS.
std::unique_ptr<sdk::GpuBlas> open_cublas(const std::string& directory, const std::string& file);

}  // namespace arrayjit::cuda
