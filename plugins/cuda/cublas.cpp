#include "cublas.hpp"

#include <array>

#include "toolkit.hpp"

namespace arrayjit::cuda {
namespace {

/// The calls and numbers are those of cublas_api.h, which a build need not have.
class Cublas final : public sdk::GpuBlas {
public:
  using GpuBlas::GpuBlas;

  const char* accept(const std::string& architecture, const aj_product& product) const override {
    const int capability = std::stoi(architecture.substr(architecture.find('_') + 1));
    return capability >= (product.factor_type == AJ_FACTOR_BF16 ? 80 : 50) ? "cuBLAS" : nullptr;
  }

  std::shared_ptr<void> handle_for(sdk::Gpu::Opaque stream) const override {
    std::shared_ptr<void> handle(result_of(create_), [this](void* last) { destroy_.status(last); });
    set_stream_(handle.get(), stream);
    return handle;
  }

  void multiply(void* handle, const aj_product& product, const void* a, const void* b, void* c) const override {
    const auto [factors, results, sums] = types.at(product.factor_type);
    const auto& [left, right] = std::pair(product.a, product.b);
    const auto count = [](std::int64_t size) { return static_cast<int>(size); };
    gemm_(handle, count(right.is_transposed), count(left.is_transposed), count(product.columns), count(product.rows),
          count(product.terms), scalar_for<1>(product), b, factors, count(right.leading), right.batch_stride, a,
          factors, count(left.leading), left.batch_stride, scalar_for<0>(product), c, results, count(product.c.leading),
          product.c.batch_stride, count(product.batches), sums, default_algorithm);
  }

private:
  enum DataType : std::uint8_t { real_f32 = 0, real_f64 = 1, real_f16 = 2, real_bf16 = 14 };
  enum ComputeType : std::uint8_t { compute_f32 = 68, compute_f32_pedantic = 69, compute_f64 = 70 };
  struct Types {
    DataType factors;
    DataType results;
    ComputeType sums;
  };

  /// By `aj_factor_type`. Pedantic sums are never TF32, whatever the environment says.
  static constexpr std::array<Types, 4> types{{{real_f32, real_f32, compute_f32_pedantic},
                                               {real_f64, real_f64, compute_f64},
                                               {real_f16, real_f32, compute_f32},
                                               {real_bf16, real_f32, compute_f32}}};
  static constexpr int default_algorithm = -1;

  std::pair<std::string, std::string> explain(int status) const override {
    return {library().find<const char*(int)>("cublasGetStatusName")(status),
            library().find<const char*(int)>("cublasGetStatusString")(status)};
  }

  sdk::VendorCall<int(void**)> create_{*this, "cublasCreate", "cublasCreate_v2"};
  sdk::VendorCall<int(void*)> destroy_{*this, "cublasDestroy", "cublasDestroy_v2"};
  sdk::VendorCall<int(void*, CUstream)> set_stream_{*this, "cublasSetStream", "cublasSetStream_v2"};
  sdk::VendorCall<int(void* handle, int turn_a, int turn_b, int m, int n, int k, const void* alpha, const void* a,
                      int a_type, int lda, long long a_stride, const void* b, int b_type, int ldb, long long b_stride,
                      const void* beta, void* c, int c_type, int ldc, long long c_stride, int batches, int compute_type,
                      int algorithm)>
      gemm_{*this, "cublasGemmStridedBatchedEx", "cublasGemmStridedBatchedEx"};
};

}  // namespace

std::unique_ptr<sdk::GpuBlas> open_cublas(const std::string& directory, const std::string& file) {
  return std::make_unique<Cublas>(file.empty() ? open_cuda("cuBLAS", "libcublas", directory)
                                               : sdk::VendorLibrary("cuBLAS", {file}));
}

}  // namespace arrayjit::cuda
