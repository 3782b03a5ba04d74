#include "driver.hpp"

namespace arrayjit::cuda {
namespace {

/// Whether a kernel has faulted. Every later call in its context then fails in the same way.
bool is_sticky(CUresult status) {
  switch (status) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED: return true;
    default: return false;
  }
}

sdk::VendorLibrary open_driver() {
  sdk::require_installed("NVIDIA's driver", {driver_soname});
  return {"NVIDIA's driver", {driver_soname}};
}

}  // namespace

Driver::Driver(const sdk::Hook* hook) : VendorCalls(open_driver(), hook) {}

std::pair<std::string, std::string> Driver::explain(int status) const {
  const auto result = static_cast<CUresult>(status);
  // The toolkit's stub fails these two calls as well.
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    return {"CUDA_ERROR_STUB_LIBRARY", library().path().string() + " is the toolkit's stub, not a driver"};
  }
  const char* name = nullptr;
  const char* meaning = nullptr;
  cuGetErrorName.directly(result, &name);
  cuGetErrorString.directly(result, &meaning);
  if (name == nullptr || meaning == nullptr) return {};
  const char* advice = is_sticky(result) ? "; a kernel has faulted, and CUDA needs the process to be restarted" : "";
  return {name, std::string(meaning) + advice};
}

}  // namespace arrayjit::cuda
