// rocBLAS, as rocblas.h describes it. Debian 12 does not have that header, so its numbers are here.

#include <atomic>
#include <map>

#include "core/driver.hpp"
#include "core/gemm.hpp"

namespace {

struct RocblasHandle {
  void* stream = nullptr;
  bool allows_atomics = true;
};

constexpr int rocblas_memory_error = 5;
constexpr int rocblas_invalid_value = 11;

std::atomic<int> rocblas_handles = 0;

[[gnu::destructor]] void check_rocblas_at_exit() {
  if (rocblas_handles != 0) arrayjit::stand_in::Driver::fail_for_leaking("a rocBLAS handle");
}

}  // namespace

extern "C" {

const char* rocblas_status_to_string(int status) {
  return status == rocblas_memory_error ? "rocblas_status_memory_error" : "rocblas_status_invalid_value";
}

int rocblas_create_handle(void** handle) {
  ++rocblas_handles;
  *handle = new RocblasHandle;
  return 0;
}

int rocblas_destroy_handle(void* handle) {
  --rocblas_handles;
  delete static_cast<RocblasHandle*>(handle);
  return 0;
}

int rocblas_set_stream(void* handle, void* stream) {
  static_cast<RocblasHandle*>(handle)->stream = stream;
  return 0;
}

int rocblas_set_atomics_mode(void* handle, int mode) {
  static_cast<RocblasHandle*>(handle)->allows_atomics = mode != 0;
  return 0;
}

int rocblas_gemm_strided_batched_ex(void* handle, int on_a, int on_b, int m, int n, int k, const void* alpha,
                                    const void* a, int a_type, int lda, std::int64_t a_stride, const void* b,
                                    int b_type, int ldb, std::int64_t b_stride, const void* beta, const void* c,
                                    int c_type, int ldc, std::int64_t c_stride, void* d, int d_type, int ldd,
                                    std::int64_t d_stride, int batches, int sums, int algorithm, std::int32_t solution,
                                    std::uint32_t flags) {
  using arrayjit::stand_in::Status;
  const std::map<int, aj_factor_type> types{
      {150, AJ_FACTOR_F16}, {151, AJ_FACTOR_F32}, {152, AJ_FACTOR_F64}, {168, AJ_FACTOR_BF16}};
  const std::map<int, bool> turns{{111, false}, {112, true}};
  const auto& [stream, allows_atomics] = *static_cast<RocblasHandle*>(handle);
  const bool types_fit = types.contains(a_type) && b_type == a_type && sums == (a_type == 152 ? 152 : 151) &&
                         c_type == sums && d_type == sums;
  const bool is_plain = algorithm == 0 && solution == 0 && flags == 0 && !allows_atomics;
  if (!types_fit || !is_plain || !turns.contains(on_a) || !turns.contains(on_b) || c != d || ldc != ldd ||
      c_stride != d_stride)
    return rocblas_invalid_value;
  const Status status = arrayjit::stand_in::multiply_in_stream(stream, {types.at(a_type),
                                                                        m,
                                                                        n,
                                                                        k,
                                                                        batches,
                                                                        {a, turns.at(on_a), lda, a_stride},
                                                                        {b, turns.at(on_b), ldb, b_stride},
                                                                        {d, false, ldd, d_stride},
                                                                        alpha,
                                                                        beta});
  if (status == Status::out_of_memory) return rocblas_memory_error;
  return status == Status::success ? 0 : rocblas_invalid_value;
}

/// For the benchmark.
int rocblas_sgemm(void* handle, int on_a, int on_b, int m, int n, int k, const float* alpha, const float* a, int lda,
                  const float* b, int ldb, const float* beta, float* c, int ldc) {
  RocblasHandle plain{static_cast<RocblasHandle*>(handle)->stream, false};
  return rocblas_gemm_strided_batched_ex(&plain, on_a, on_b, m, n, k, alpha, a, 151, lda, 0, b, 151, ldb, 0, beta, c,
                                         151, ldc, 0, c, 151, ldc, 0, 1, 151, 0, 0, 0);
}

}  // extern "C"
