#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__  // Its overloads would leave `hipMalloc` without one type.
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

/// What the plugin binds in libamdhip64.so.N, each under the name that the header expands it to. N is the major
/// version of these headers: structs and attribute numbers differ between major versions.
#define ARRAYJIT_HIP_RUNTIME_CALLS(X) \
  X(hipDeviceGetAttribute)            \
  X(hipDeviceSynchronize)             \
  X(hipDriverGetVersion)              \
  X(hipEventCreateWithFlags)          \
  X(hipEventDestroy)                  \
  X(hipEventElapsedTime)              \
  X(hipEventQuery)                    \
  X(hipEventRecord)                   \
  X(hipEventSynchronize)              \
  X(hipFree)                          \
  X(hipGetDevice)                     \
  X(hipGetDeviceCount)                \
  X(hipGetDeviceProperties)           \
  X(hipGetErrorName)                  \
  X(hipGetErrorString)                \
  X(hipGetLastError)                  \
  X(hipInit)                          \
  X(hipMalloc)                        \
  X(hipMemGetInfo)                    \
  X(hipMemcpyDtoDAsync)               \
  X(hipMemcpyDtoHAsync)               \
  X(hipMemcpyHtoDAsync)               \
  X(hipMemcpyPeerAsync)               \
  X(hipMemsetD8Async)                 \
  X(hipModuleGetFunction)             \
  X(hipModuleLaunchKernel)            \
  X(hipModuleLoad)                    \
  X(hipModuleLoadData)                \
  X(hipModuleUnload)                  \
  X(hipPeekAtLastError)               \
  X(hipRuntimeGetVersion)             \
  X(hipSetDevice)                     \
  X(hipStreamCreateWithFlags)         \
  X(hipStreamDestroy)                 \
  X(hipStreamSynchronize)             \
  X(hipStreamWaitEvent)

/// What it binds in libhiprtc.so.N, or before ROCm 6 in libamdhip64.so.5. Compiling is done in a process of its own.
#define ARRAYJIT_HIPRTC_CALLS(X) \
  X(hiprtcCompileProgram)        \
  X(hiprtcCreateProgram)         \
  X(hiprtcDestroyProgram)        \
  X(hiprtcGetCode)               \
  X(hiprtcGetCodeSize)           \
  X(hiprtcGetErrorString)        \
  X(hiprtcGetProgramLog)         \
  X(hiprtcGetProgramLogSize)     \
  X(hiprtcVersion)
