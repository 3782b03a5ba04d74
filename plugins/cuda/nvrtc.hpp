#pragma once

#include <string>
#include <utility>

#include "api.hpp"
#include "sdk/driver/calls.hpp"

namespace arrayjit::cuda {

class Nvrtc : public sdk::VendorCalls {
public:
  using VendorCalls::VendorCalls;

  ARRAYJIT_NVRTC_CALLS(ARRAYJIT_VENDOR_CALL)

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
