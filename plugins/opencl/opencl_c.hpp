#pragma once

#include "sdk/dialect.hpp"

namespace arrayjit::opencl {

/// OpenCL C 1.2. A kernel takes a memory object and an offset in bytes for each buffer, and then each scalar.
/// With `divide_in_f64`, the quotients and square roots of f32 are made exact by way of f64.
sdk::Dialect opencl_c(bool divide_in_f64);

}  // namespace arrayjit::opencl
