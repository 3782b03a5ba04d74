// The cuda plugin: CUDA C++, compiled by NVRTC and run through NVIDIA's driver API.

#include "plugin.hpp"

#include <array>
#include <stdexcept>

#include "gpu.hpp"

namespace arrayjit::cuda {

const Driver& CudaPlugin::started() {
  const Driver& calls = driver();
  calls.cuInit(0);
  return calls;
}

int CudaPlugin::count_gpus() {
  const Driver& calls = started();
  const int newest = result_of(calls.cuDriverGetVersion) / 1000;
  if (const int needed = compiler_.version() / 1000; newest < needed) {
    throw std::runtime_error("the driver is for CUDA " + std::to_string(newest) +
                             ", and cannot load the code of NVRTC " + std::to_string(needed));
  }
  return result_of(calls.cuDeviceGetCount);
}

sdk::GpuDescription CudaPlugin::describe_gpu(int ordinal) {
  const Driver& calls = driver();
  const CUdevice device = result_of(calls.cuDeviceGet, ordinal);
  const auto attribute = [&](CUdevice_attribute which) { return result_of(calls.cuDeviceGetAttribute, which, device); };
  std::array<char, 256> name{};
  calls.cuDeviceGetName(name.data(), name.size() - 1, device);
  const int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const int minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  return {.name = name.data(),
          .architecture = compiler_.architecture_for(major, minor),
          .other_architectures = compiler_.architectures_running_on(major, minor, result_of(calls.cuDriverGetVersion)),
          .memory_bytes = result_of(calls.cuDeviceTotalMem, device),
          .processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .copy_engines = attribute(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT)};
}

std::unique_ptr<sdk::Gpu> CudaPlugin::open_gpu(int ordinal) {
  return std::make_unique<CudaGpu>(driver(), ordinal, context_);
}

}  // namespace arrayjit::cuda

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  return arrayjit::sdk::plugin_table<arrayjit::cuda::CudaPlugin>({arrayjit::sdk::add_driver_slots});
}
