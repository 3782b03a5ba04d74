#pragma once

#include <nvrtc.h>

#include <string>
#include <utility>

#include "sdk/driver/calls.hpp"

namespace arrayjit::cuda {

/// libnvrtc.so.N, where N is the major version of these headers.
class Nvrtc : public sdk::VendorCalls {
public:
  using VendorCalls::VendorCalls;

  ARRAYJIT_VENDOR_CALL(nvrtcCompileProgram);
  ARRAYJIT_VENDOR_CALL(nvrtcCreateProgram);
  ARRAYJIT_VENDOR_CALL(nvrtcDestroyProgram);
  ARRAYJIT_VENDOR_CALL(nvrtcGetCUBIN);
  ARRAYJIT_VENDOR_CALL(nvrtcGetCUBINSize);
  ARRAYJIT_VENDOR_CALL(nvrtcGetErrorString);
  ARRAYJIT_VENDOR_CALL(nvrtcGetNumSupportedArchs);
  ARRAYJIT_VENDOR_CALL(nvrtcGetPTX);
  ARRAYJIT_VENDOR_CALL(nvrtcGetPTXSize);
  ARRAYJIT_VENDOR_CALL(nvrtcGetProgramLog);
  ARRAYJIT_VENDOR_CALL(nvrtcGetProgramLogSize);
  ARRAYJIT_VENDOR_CALL(nvrtcGetSupportedArchs);
  ARRAYJIT_VENDOR_CALL(nvrtcVersion);

  /// 1000 * major + 10 * minor.
  int version() const {
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    return 1000 * major + 10 * minor;
  }

  /// As in "12.4".
  std::string release() const { return std::to_string(version() / 1000) + "." + std::to_string(version() % 1000 / 10); }

private:
  std::pair<std::string, std::string> explain(int status) const override {
    return {nvrtcGetErrorString.directly(static_cast<nvrtcResult>(status)), ""};
  }
};

}  // namespace arrayjit::cuda
