/* The few calls of cuBLAS and the CUDA runtime that the benchmark makes, on host memory, under the real headers.
 * With STAND_IN_TF32 set, factors keep only the 10 bits of fraction that TF32 has. */

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name) */

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : cudaErrorInvalidDevice; }

cudaError_t cudaDeviceSynchronize(void) { return cudaSuccess; }

cudaError_t cudaMalloc(void** address, size_t bytes) {
  *address = malloc(bytes);
  return *address != NULL ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* address) {
  free(address);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind) {
  if (kind != cudaMemcpyHostToDevice && kind != cudaMemcpyDeviceToHost) return cudaErrorInvalidMemcpyDirection;
  memcpy(to, from, bytes);
  return cudaSuccess;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = malloc(1);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  free(handle);
  return CUBLAS_STATUS_SUCCESS;
}

static float rounded(float value, int dropped_bits) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits = (bits + ((1U << dropped_bits) >> 1)) >> dropped_bits << dropped_bits;
  memcpy(&value, &bits, sizeof bits);
  return value;
}

/* Matrices are stored by columns. */
cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m, int n, int k,
                           const float* alpha, const float* a, int lda, const float* b, int ldb, const float* beta,
                           float* c, int ldc) {
  if (handle == NULL || on_a != CUBLAS_OP_N || on_b != CUBLAS_OP_N) return CUBLAS_STATUS_INVALID_VALUE;
  const int dropped = getenv("STAND_IN_TF32") != NULL ? 13 : 0;
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < m; ++i) {
      float sum = 0;
      for (int p = 0; p < k; ++p) sum += rounded(a[i + p * lda], dropped) * rounded(b[p + j * ldb], dropped);
      c[i + j * ldc] = *alpha * sum + *beta * c[i + j * ldc];
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}

/* NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name) */
