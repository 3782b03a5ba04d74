#pragma once

#include <cstdint>
#include <string>

#include "arrayjit/plugin.h"
#include "sdk/vendor_library.hpp"

namespace arrayjit::sdk {

/// Whether a product's sizes fit the `int` of a BLAS.
bool fits_blas(const aj_product& product);

/// Any library with `cblas_sgemm` and `cblas_dgemm`.
class Cblas {
public:
  /// Throws if the file, a path or a soname, is no such library.
  explicit Cblas(const std::string& file);

  /// As `aj_plugin.accept_product`.
  const char* accept(const aj_product& product) const;
  void multiply(const aj_product& product, const void* a, const void* b, void* c) const;

private:
  /// A library's integers have 32 bits or 64. Each is passed in 64 either way, so these serve both.
  using Int = std::int64_t;
  template <typename Real>
  using Gemm = void(int order, int turn_a, int turn_b, Int rows, Int columns, Int terms, Real alpha, const Real* a,
                    Int lda, const Real* b, Int ldb, Real beta, Real* c, Int ldc);

  std::string name_;
  VendorLibrary library_;
  Gemm<float>* sgemm_;
  Gemm<double>* dgemm_;
};

}  // namespace arrayjit::sdk
