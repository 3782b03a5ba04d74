#pragma once

#include <cstdint>

#include "arrayjit/plugin.h"

namespace arrayjit {

/// What plugin.h asks of `multiply`, by plain loops. `a` and `b` give the element at an offset.
template <typename Real, typename Left, typename Right>
void multiply_plainly(const aj_product& product, const Left& a, const Right& b, Real* c) {
  const auto offset = [](const aj_matrix& matrix, std::int64_t batch, std::int64_t row, std::int64_t column) {
    return batch * matrix.batch_stride +
           (matrix.is_transposed != 0 ? column * matrix.leading + row : row * matrix.leading + column);
  };
  for (std::int64_t n = 0; n < product.batches; ++n) {
    for (std::int64_t i = 0; i < product.rows; ++i) {
      for (std::int64_t j = 0; j < product.columns; ++j) {
        double sum = 0;
        for (std::int64_t k = 0; k < product.terms; ++k)
          sum += a(offset(product.a, n, i, k)) * b(offset(product.b, n, k, j));
        c[offset(product.c, n, i, j)] = static_cast<Real>(sum);
      }
    }
  }
}

}  // namespace arrayjit
