// cuBLAS, as cublas_api.h describes it. It uses TF32 unless that is ruled out.

#include <cublas_v2.h>

#include <atomic>
#include <map>

#include "core/driver.hpp"
#include "core/gemm.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): the names are
// NVIDIA's.

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace {

std::atomic<int> cublas_handles = 0;

[[gnu::destructor]] void check_cublas_at_exit() {
  if (cublas_handles != 0) arrayjit::stand_in::Driver::fail_for_leaking("a cuBLAS handle");
}

}  // namespace

const char* cublasGetStatusName(cublasStatus_t status) {
  return status == CUBLAS_STATUS_ALLOC_FAILED ? "CUBLAS_STATUS_ALLOC_FAILED" : "CUBLAS_STATUS_INVALID_VALUE";
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_ALLOC_FAILED ? "the resource allocation failed" : "a value is not supported";
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  ++cublas_handles;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  --cublas_handles;
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m,
                                          int n, int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                                          long long a_stride, const void* b, cudaDataType b_type, int ldb,
                                          long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int batches, cublasComputeType_t sums,
                                          cublasGemmAlgo_t algorithm) {
  using arrayjit::stand_in::Status;
  const std::map<cudaDataType, aj_factor_type> types{{CUDA_R_32F, AJ_FACTOR_F32},
                                                     {CUDA_R_64F, AJ_FACTOR_F64},
                                                     {CUDA_R_16F, AJ_FACTOR_F16},
                                                     {CUDA_R_16BF, AJ_FACTOR_BF16}};
  const bool sums_fit = a_type == CUDA_R_64F ? c_type == CUDA_R_64F && sums == CUBLAS_COMPUTE_64F
                                             : c_type == CUDA_R_32F &&
                                                   (sums == CUBLAS_COMPUTE_32F || sums == CUBLAS_COMPUTE_32F_PEDANTIC);
  if (!types.contains(a_type) || b_type != a_type || !sums_fit || algorithm != CUBLAS_GEMM_DEFAULT)
    return CUBLAS_STATUS_INVALID_VALUE;
  const Status status = arrayjit::stand_in::multiply_in_stream(handle->stream, {types.at(a_type),
                                                                                m,
                                                                                n,
                                                                                k,
                                                                                batches,
                                                                                {a, on_a == CUBLAS_OP_T, lda, a_stride},
                                                                                {b, on_b == CUBLAS_OP_T, ldb, b_stride},
                                                                                {c, false, ldc, c_stride},
                                                                                alpha,
                                                                                beta,
                                                                                sums != CUBLAS_COMPUTE_32F_PEDANTIC});
  if (status == Status::out_of_memory) return CUBLAS_STATUS_ALLOC_FAILED;
  return status == Status::success ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
