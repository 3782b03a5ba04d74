#pragma once

#include <cuda.h>
#include <nvrtc.h>

namespace arrayjit::cuda {
inline constexpr const char* driver_soname = "libcuda.so.1";
}

/// What the plugin binds in libcuda.so.1, each under the name that cuda.h expands it to.
#define ARRAYJIT_CUDA_DRIVER_CALLS(X) \
  X(cuCtxCreate)                      \
  X(cuCtxDestroy)                     \
  X(cuCtxDisablePeerAccess)           \
  X(cuCtxEnablePeerAccess)            \
  X(cuCtxGetCurrent)                  \
  X(cuCtxGetDevice)                   \
  X(cuCtxGetFlags)                    \
  X(cuCtxGetLimit)                    \
  X(cuCtxPopCurrent)                  \
  X(cuCtxPushCurrent)                 \
  X(cuCtxSetCurrent)                  \
  X(cuCtxSetLimit)                    \
  X(cuCtxSynchronize)                 \
  X(cuDeviceCanAccessPeer)            \
  X(cuDeviceGet)                      \
  X(cuDeviceGetAttribute)             \
  X(cuDeviceGetCount)                 \
  X(cuDeviceGetName)                  \
  X(cuDevicePrimaryCtxRelease)        \
  X(cuDevicePrimaryCtxRetain)         \
  X(cuDeviceTotalMem)                 \
  X(cuDriverGetVersion)               \
  X(cuEventCreate)                    \
  X(cuEventDestroy)                   \
  X(cuEventElapsedTime)               \
  X(cuEventQuery)                     \
  X(cuEventRecord)                    \
  X(cuEventSynchronize)               \
  X(cuFuncSetAttribute)               \
  X(cuGetErrorName)                   \
  X(cuGetErrorString)                 \
  X(cuInit)                           \
  X(cuLaunchKernel)                   \
  X(cuMemAlloc)                       \
  X(cuMemFree)                        \
  X(cuMemGetInfo)                     \
  X(cuMemcpyDtoDAsync)                \
  X(cuMemcpyDtoHAsync)                \
  X(cuMemcpyHtoDAsync)                \
  X(cuMemcpyPeerAsync)                \
  X(cuMemsetD8Async)                  \
  X(cuModuleGetFunction)              \
  X(cuModuleLoad)                     \
  X(cuModuleLoadData)                 \
  X(cuModuleUnload)                   \
  X(cuStreamCreate)                   \
  X(cuStreamDestroy)                  \
  X(cuStreamSynchronize)              \
  X(cuStreamWaitEvent)

/// What it binds in libnvrtc.so.N, where N is the major version of these headers. Compiling is done in a process
/// of its own.
#define ARRAYJIT_NVRTC_CALLS(X) \
  X(nvrtcCompileProgram)        \
  X(nvrtcCreateProgram)         \
  X(nvrtcDestroyProgram)        \
  X(nvrtcGetCUBIN)              \
  X(nvrtcGetCUBINSize)          \
  X(nvrtcGetErrorString)        \
  X(nvrtcGetNumSupportedArchs)  \
  X(nvrtcGetPTX)                \
  X(nvrtcGetPTXSize)            \
  X(nvrtcGetProgramLog)         \
  X(nvrtcGetProgramLogSize)     \
  X(nvrtcGetSupportedArchs)     \
  X(nvrtcVersion)
