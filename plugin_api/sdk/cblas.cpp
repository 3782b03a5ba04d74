#include "sdk/cblas.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace arrayjit::sdk {
namespace {

/// The copies of OpenBLAS that come with NumPy, SciPy and Julia add to each name.
std::string cblas_symbol(const VendorLibrary& library, const std::string& name) {
  for (const std::string& symbol : {name, name + "64_", "scipy_" + name, "scipy_" + name + "64_"}) {
    if (library.has(symbol.c_str())) return symbol;
  }
  throw std::runtime_error(library.path().string() + " is no CBLAS: it has no " + name);
}

template <typename Real, typename Gemm>
void multiply_each(Gemm* gemm, const aj_product& product, const void* a, const void* b, void* c) {
  constexpr int row_major = 101;
  const auto turn = [](const aj_matrix& matrix) { return matrix.is_transposed != 0 ? 112 : 111; };
  for (std::int64_t batch = 0; batch < product.batches; ++batch) {
    gemm(row_major, turn(product.a), turn(product.b), product.rows, product.columns, product.terms, 1,
         static_cast<const Real*>(a) + batch * product.a.batch_stride, product.a.leading,
         static_cast<const Real*>(b) + batch * product.b.batch_stride, product.b.leading, 0,
         static_cast<Real*>(c) + batch * product.c.batch_stride, product.c.leading);
  }
}

}  // namespace

bool fits_blas(const aj_product& product) {
  return std::in_range<int>(std::max({product.batches, product.rows, product.columns, product.terms, product.a.leading,
                                      product.b.leading, product.c.leading}));
}

Cblas::Cblas(const std::string& file)
    : name_(std::filesystem::path(file).filename()),
      library_("the library that the option 'blas' names", {file}),
      sgemm_(library_.find<Gemm<float>>(cblas_symbol(library_, "cblas_sgemm").c_str())),
      dgemm_(library_.find<Gemm<double>>(cblas_symbol(library_, "cblas_dgemm").c_str())) {}

const char* Cblas::accept(const aj_product& product) const {
  const bool has_type = product.factor_type == AJ_FACTOR_F32 || product.factor_type == AJ_FACTOR_F64;
  return has_type && fits_blas(product) ? name_.c_str() : nullptr;
}

void Cblas::multiply(const aj_product& product, const void* a, const void* b, void* c) const {
  if (product.factor_type == AJ_FACTOR_F32) return multiply_each<float>(sgemm_, product, a, b, c);
  multiply_each<double>(dgemm_, product, a, b, c);
}

}  // namespace arrayjit::sdk
