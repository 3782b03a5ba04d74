#pragma once

#include "api.hpp"
#include "sdk/driver/calls.hpp"

namespace arrayjit::cuda {

/// NVIDIA's driver, opened but perhaps not yet started with `cuInit`.
class Driver : public sdk::VendorCalls {
public:
  explicit Driver(const sdk::Hook* hook);

  ARRAYJIT_CUDA_DRIVER_CALLS(ARRAYJIT_VENDOR_CALL)

private:
  std::pair<std::string, std::string> explain(int status) const override;
  bool means_no_device(int status) const override {
    return status == CUDA_ERROR_NO_DEVICE || status == CUDA_ERROR_STUB_LIBRARY;
  }
};

}  // namespace arrayjit::cuda
