// The hip plugin: HIP C++, compiled by hiprtc and run through AMD's HIP runtime.

#include "sdk/driver/plugin.hpp"

#include "arrayjit/hip.h"
#include "compiler.hpp"
#include "device.hpp"
#include "sdk/boundary.hpp"

namespace arrayjit::hip {
namespace {

class Vendor : public sdk::GpuVendor {
public:
  explicit Vendor(const sdk::Options& options)
      : directory_(options.at("directory")), compiler_(directory_, options.at("flags")) {}

  const Runtime& runtime() { return runtime_.get(directory_, &hook); }

  const Compiler& compiler() const override { return compiler_; }

  int count_devices() override {
    // Counting starts the runtime too, and unlike hipInit says plainly that there is no device.
    const int count = result_of(runtime().hipGetDeviceCount);
    runtime().hipInit(0);
    return count;
  }

  sdk::GpuDescription describe(int ordinal) override {
    const hipDeviceProp_t device = result_of(runtime().hipGetDeviceProperties, ordinal);
    // Code for gfx90a runs on gfx90a:sramecc+:xnack-, and in every other mode.
    const std::string architecture = device.gcnArchName;
    return {.name = device.name,
            .architecture = architecture.substr(0, architecture.find(':')),
            .memory_bytes = device.totalGlobalMem,
            .processors = device.multiProcessorCount,
            .copy_engines = 1};  // HIP has no attribute for it on AMD's GPUs, which have at least one.
  }

  std::unique_ptr<sdk::GpuDevice> open(int ordinal) override { return std::make_unique<Device>(runtime(), ordinal); }

private:
  std::string directory_;
  Compiler compiler_;
  sdk::OnFirstUse<Runtime> runtime_;
};

std::unique_ptr<sdk::GpuVendor> start(std::span<const aj_option> options) {
  return std::make_unique<Vendor>(sdk::read_options(options, {"directory", "flags"}));
}

const Runtime& runtime_of(aj_instance* instance) { return static_cast<Vendor&>(sdk::vendor_of(instance)).runtime(); }

aj_error* driver_version(aj_instance* instance, int* version) {
  return sdk::guarded([&] { runtime_of(instance).hipDriverGetVersion(version); });
}

aj_error* runtime_version(aj_instance* instance, int* version) {
  return sdk::guarded([&] { runtime_of(instance).hipRuntimeGetVersion(version); });
}

constexpr aj_hip extension_table = {
    .size = sizeof(aj_hip),
    .set_hook = sdk::extension::set_hook,
    .driver_version = driver_version,
    .runtime_version = runtime_version,
    .count_devices = sdk::extension::count_devices,
    .attribute = sdk::extension::attribute,
    .capability = sdk::extension::capability,
    .memory = sdk::extension::memory,
    .synchronize = sdk::extension::synchronize,
};

}  // namespace
}  // namespace arrayjit::hip

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  static const aj_plugin table =
      arrayjit::sdk::driver_plugin(arrayjit::hip::start, AJ_HIP_EXTENSION, &arrayjit::hip::extension_table);
  return &table;
}
