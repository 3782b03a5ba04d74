// The cuda plugin: CUDA C++, compiled by NVRTC and run through NVIDIA's driver API.

#include "plugin.hpp"

#include <array>
#include <stdexcept>

#include "device.hpp"
#include "sdk/driver/plugin.hpp"

namespace arrayjit::cuda {
namespace {

std::unique_ptr<sdk::GpuVendor> start(std::span<const aj_option> options) {
  return std::make_unique<Vendor>(sdk::read_options(
      options,
      {"directory", "flags", "context", "context_flags", "stack_size", "printf_fifo_size", "malloc_heap_size",
       "device_runtime_sync_depth", "device_runtime_pending_launches", "l2_fetch_granularity", "persisting_l2_size"}));
}

}  // namespace

const Driver& Vendor::started() {
  const Driver& calls = driver();
  calls.cuInit(0);
  return calls;
}

int Vendor::count_devices() {
  const Driver& calls = started();
  const int newest = result_of(calls.cuDriverGetVersion) / 1000;
  if (const int needed = compiler_.version() / 1000; newest < needed) {
    throw std::runtime_error("the driver is for CUDA " + std::to_string(newest) +
                             ", and cannot load the code of NVRTC " + std::to_string(needed));
  }
  return result_of(calls.cuDeviceGetCount);
}

sdk::GpuDescription Vendor::describe(int ordinal) {
  const Driver& calls = driver();
  const CUdevice device = result_of(calls.cuDeviceGet, ordinal);
  const auto attribute = [&](CUdevice_attribute which) { return result_of(calls.cuDeviceGetAttribute, which, device); };
  std::array<char, 256> name{};
  calls.cuDeviceGetName(name.data(), name.size() - 1, device);
  return {.name = name.data(),
          .architecture = compiler_.architecture_for(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                                                     attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
          .memory_bytes = result_of(calls.cuDeviceTotalMem, device),
          .processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .copy_engines = attribute(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT)};
}

std::unique_ptr<sdk::GpuDevice> Vendor::open(int ordinal) {
  return std::make_unique<Device>(driver(), result_of(driver().cuDeviceGet, ordinal), context_);
}

}  // namespace arrayjit::cuda

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  static const aj_plugin table =
      arrayjit::sdk::driver_plugin(arrayjit::cuda::start, AJ_CUDA_EXTENSION, &arrayjit::cuda::extension_table);
  return &table;
}
