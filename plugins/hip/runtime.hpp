#pragma once

#include <string>

#include "api.hpp"
#include "sdk/driver/calls.hpp"

namespace arrayjit::hip {

/// One of ROCm's libraries, such as "libhiprtc", of the major version that the plugin was built for. If `directory` is
/// empty, the usual places are searched.
inline sdk::VendorLibrary open_rocm(const std::string& what, const std::string& name, const std::string& directory) {
  const std::string suffix = ".so." + std::to_string(HIP_VERSION_MAJOR);
  // The last is there for ROCm of any version.
  if (directory.empty()) sdk::require_installed("ROCm", {name + suffix, "libamdhip64" + suffix, "/opt/rocm/lib"});
  return {what, sdk::places_of(name + suffix, directory, "/opt/rocm/lib")};
}

class Runtime : public sdk::VendorCalls {
public:
  Runtime(const std::string& directory, const sdk::Hook* hook)
      : VendorCalls(open_rocm("the HIP runtime", "libamdhip64", directory), hook) {}

  ARRAYJIT_HIP_RUNTIME_CALLS(ARRAYJIT_VENDOR_CALL)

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
