#pragma once

#include <cstdint>

#include "arrayjit/plugin.h"
#include "core/status.hpp"

namespace arrayjit::stand_in {

/// c = a b, as a BLAS is told of it: matrices lie by columns.
struct Gemm {
  struct Matrix {
    const void* address;
    bool is_transposed;
    std::int64_t leading;
    std::int64_t stride;
  };

  aj_factor_type type;
  std::int64_t m, n, k, batches;
  Matrix a, b, c;
  const void* alpha;
  const void* beta;
  bool rounds_to_tf32 = false;
};

/// Each vendor's driver has this, for its BLAS.
Status multiply_in_stream(void* stream, const Gemm& gemm);

}  // namespace arrayjit::stand_in
