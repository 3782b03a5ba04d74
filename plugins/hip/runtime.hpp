#pragma once

#include <string>

#include "api.hpp"
#include "sdk/driver/calls.hpp"
#include "sdk/driver/toolkit.hpp"

namespace arrayjit::hip {

inline sdk::Toolkit rocm() {
  return {.name = "ROCm",
          .variables = {"ROCM_PATH", "HIP_PATH"},
          .wheels = {},
          .usual = "/opt/rocm/lib",
          // The second is there for ROCm of any version.
          .signs = {"libamdhip64.so." + std::to_string(HIP_VERSION_MAJOR), "/opt/rocm/lib"}};
}

/// One of ROCm's libraries, such as "libhiprtc", of the major version that the plugin was built for. If `directory` is
/// empty, the usual places are searched.
inline sdk::VendorLibrary open_rocm(const std::string& what, const std::string& name, const std::string& directory) {
  const std::string suffix = ".so." + std::to_string(HIP_VERSION_MAJOR);
  return rocm().open(what, name + suffix, directory);
}

/// Structs and attribute numbers differ between major versions, so it must be that of the headers.
class Runtime : public sdk::VendorCalls {
public:
  Runtime(const std::string& directory, const sdk::Hook* hook)
      : VendorCalls(open_rocm("the HIP runtime", "libamdhip64", directory), hook) {}

  ARRAYJIT_VENDOR_CALL(hipDeviceGetAttribute);
  ARRAYJIT_VENDOR_CALL(hipDeviceSynchronize);
  ARRAYJIT_VENDOR_CALL(hipDriverGetVersion);
  ARRAYJIT_VENDOR_CALL(hipEventCreateWithFlags);
  ARRAYJIT_VENDOR_CALL(hipEventDestroy);
  ARRAYJIT_VENDOR_CALL(hipEventElapsedTime);
  ARRAYJIT_VENDOR_CALL(hipEventQuery);
  ARRAYJIT_VENDOR_CALL(hipEventRecord);
  ARRAYJIT_VENDOR_CALL(hipEventSynchronize);
  ARRAYJIT_VENDOR_CALL(hipFree);
  ARRAYJIT_VENDOR_CALL(hipGetDevice);
  ARRAYJIT_VENDOR_CALL(hipGetDeviceCount);
  ARRAYJIT_VENDOR_CALL(hipGetDeviceProperties);
  ARRAYJIT_VENDOR_CALL(hipGetErrorName);
  ARRAYJIT_VENDOR_CALL(hipGetErrorString);
  ARRAYJIT_VENDOR_CALL(hipGetLastError);
  ARRAYJIT_VENDOR_CALL(hipInit);
  ARRAYJIT_VENDOR_CALL(hipMalloc);
  ARRAYJIT_VENDOR_CALL(hipMemGetInfo);
  ARRAYJIT_VENDOR_CALL(hipMemcpyDtoDAsync);
  ARRAYJIT_VENDOR_CALL(hipMemcpyDtoHAsync);
  ARRAYJIT_VENDOR_CALL(hipMemcpyHtoDAsync);
  ARRAYJIT_VENDOR_CALL(hipMemcpyPeerAsync);
  ARRAYJIT_VENDOR_CALL(hipMemsetD8Async);
  ARRAYJIT_VENDOR_CALL(hipModuleGetFunction);
  ARRAYJIT_VENDOR_CALL(hipModuleLaunchKernel);
  ARRAYJIT_VENDOR_CALL(hipModuleLoad);
  ARRAYJIT_VENDOR_CALL(hipModuleLoadData);
  ARRAYJIT_VENDOR_CALL(hipModuleUnload);
  ARRAYJIT_VENDOR_CALL(hipPeekAtLastError);
  ARRAYJIT_VENDOR_CALL(hipRuntimeGetVersion);
  ARRAYJIT_VENDOR_CALL(hipSetDevice);
  ARRAYJIT_VENDOR_CALL(hipStreamCreateWithFlags);
  ARRAYJIT_VENDOR_CALL(hipStreamDestroy);
  ARRAYJIT_VENDOR_CALL(hipStreamSynchronize);
  ARRAYJIT_VENDOR_CALL(hipStreamWaitEvent);

private:
  std::pair<std::string, std::string> explain(int status) const override {
    const auto error = static_cast<hipError_t>(status);
    return {hipGetErrorName.directly(error), hipGetErrorString.directly(error)};
  }

  bool means_no_device(int status) const override { return status == hipErrorNoDevice; }

  /// The runtime keeps a failure for the thread's next hipGetLastError, where the application would take it as its own.
  /// ROCm 5 keeps hipErrorNotReady too. ROCm 7 does not, and what it holds then is the application's.
  void forget(int status) const override {
    if (hipPeekAtLastError.directly() == status) static_cast<void>(hipGetLastError.directly());
  }
};

}  // namespace arrayjit::hip
