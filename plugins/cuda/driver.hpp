#pragma once

#include <cuda.h>

#include "sdk/driver/calls.hpp"

namespace arrayjit::cuda {

inline constexpr const char* driver_soname = "libcuda.so.1";

/// NVIDIA's driver, opened but perhaps not yet started with `cuInit`.
class Driver : public sdk::VendorCalls {
public:
  explicit Driver(const sdk::Hook* hook);

  ARRAYJIT_VENDOR_CALL(cuCtxCreate);
  ARRAYJIT_VENDOR_CALL(cuCtxDestroy);
  ARRAYJIT_VENDOR_CALL(cuCtxDisablePeerAccess);
  ARRAYJIT_VENDOR_CALL(cuCtxEnablePeerAccess);
  ARRAYJIT_VENDOR_CALL(cuCtxGetCurrent);
  ARRAYJIT_VENDOR_CALL(cuCtxGetDevice);
  ARRAYJIT_VENDOR_CALL(cuCtxGetFlags);
  ARRAYJIT_VENDOR_CALL(cuCtxGetLimit);
  ARRAYJIT_VENDOR_CALL(cuCtxPopCurrent);
  ARRAYJIT_VENDOR_CALL(cuCtxPushCurrent);
  ARRAYJIT_VENDOR_CALL(cuCtxSetCurrent);
  ARRAYJIT_VENDOR_CALL(cuCtxSetLimit);
  ARRAYJIT_VENDOR_CALL(cuCtxSynchronize);
  ARRAYJIT_VENDOR_CALL(cuDeviceCanAccessPeer);
  ARRAYJIT_VENDOR_CALL(cuDeviceGet);
  ARRAYJIT_VENDOR_CALL(cuDeviceGetAttribute);
  ARRAYJIT_VENDOR_CALL(cuDeviceGetCount);
  ARRAYJIT_VENDOR_CALL(cuDeviceGetName);
  ARRAYJIT_VENDOR_CALL(cuDevicePrimaryCtxRelease);
  ARRAYJIT_VENDOR_CALL(cuDevicePrimaryCtxRetain);
  ARRAYJIT_VENDOR_CALL(cuDeviceTotalMem);
  ARRAYJIT_VENDOR_CALL(cuDriverGetVersion);
  ARRAYJIT_VENDOR_CALL(cuEventCreate);
  ARRAYJIT_VENDOR_CALL(cuEventDestroy);
  ARRAYJIT_VENDOR_CALL(cuEventElapsedTime);
  ARRAYJIT_VENDOR_CALL(cuEventQuery);
  ARRAYJIT_VENDOR_CALL(cuEventRecord);
  ARRAYJIT_VENDOR_CALL(cuEventSynchronize);
  ARRAYJIT_VENDOR_CALL(cuFuncSetAttribute);
  ARRAYJIT_VENDOR_CALL(cuGetErrorName);
  ARRAYJIT_VENDOR_CALL(cuGetErrorString);
  ARRAYJIT_VENDOR_CALL(cuInit);
  ARRAYJIT_VENDOR_CALL(cuLaunchKernel);
  ARRAYJIT_VENDOR_CALL(cuMemAlloc);
  ARRAYJIT_VENDOR_CALL(cuMemFree);
  ARRAYJIT_VENDOR_CALL(cuMemGetInfo);
  ARRAYJIT_VENDOR_CALL(cuMemcpyDtoDAsync);
  ARRAYJIT_VENDOR_CALL(cuMemcpyDtoHAsync);
  ARRAYJIT_VENDOR_CALL(cuMemcpyHtoDAsync);
  ARRAYJIT_VENDOR_CALL(cuMemcpyPeerAsync);
  ARRAYJIT_VENDOR_CALL(cuMemsetD8Async);
  ARRAYJIT_VENDOR_CALL(cuModuleGetFunction);
  ARRAYJIT_VENDOR_CALL(cuModuleLoad);
  ARRAYJIT_VENDOR_CALL(cuModuleLoadData);
  ARRAYJIT_VENDOR_CALL(cuModuleUnload);
  ARRAYJIT_VENDOR_CALL(cuStreamCreate);
  ARRAYJIT_VENDOR_CALL(cuStreamDestroy);
  ARRAYJIT_VENDOR_CALL(cuStreamSynchronize);
  ARRAYJIT_VENDOR_CALL(cuStreamWaitEvent);

private:
  std::pair<std::string, std::string> explain(int status) const override;
  bool means_no_device(int status) const override {
    return status == CUDA_ERROR_NO_DEVICE || status == CUDA_ERROR_STUB_LIBRARY;
  }
};

}  // namespace arrayjit::cuda
