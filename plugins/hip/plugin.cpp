// The hip plugin: HIP C++, compiled by hiprtc and run through AMD's HIP runtime.

#include "arrayjit/hip.h"
#include "compiler.hpp"
#include "gpu.hpp"
#include "sdk/driver/extension.hpp"

namespace arrayjit::hip {
namespace {

class HipPlugin : public sdk::DriverPlugin {
public:
  static constexpr std::array option_names = {"directory", "flags"};

  HipPlugin(const aj_host& host, const sdk::Options& options)
      : DriverPlugin(host), directory_(options.at("directory")), compiler_(directory_, options.at("flags")) {}

  const Runtime& runtime() { return runtime_.get(directory_, &hook); }

  const Compiler& compiler() const override { return compiler_; }

  int count_gpus() override {
    // Counting starts the runtime too, and unlike hipInit says plainly that there is no device.
    const int count = result_of(runtime().hipGetDeviceCount);
    runtime().hipInit(0);
    return count;
  }

  sdk::GpuDescription describe_gpu(int ordinal) override {
    const hipDeviceProp_t device = result_of(runtime().hipGetDeviceProperties, ordinal);
    // Code for gfx90a runs on gfx90a:sramecc+:xnack-, and in every other mode.
    const std::string architecture = device.gcnArchName;
    return {.name = device.name,
            .architecture = architecture.substr(0, architecture.find(':')),
            .memory_bytes = device.totalGlobalMem,
            .processors = device.multiProcessorCount,
            .copy_engines = 1};  // HIP has no attribute for it on AMD's GPUs, which have at least one.
  }

  std::unique_ptr<sdk::Gpu> open_gpu(int ordinal) override { return std::make_unique<HipGpu>(runtime(), ordinal); }

  const void* extension(std::string_view name) const override {
    static const aj_hip filled = [] {
      auto table = sdk::extension_table<aj_hip>();
      table.driver_version =
          sdk::slot([](aj_instance* self, int* version) { runtime_of(self).hipDriverGetVersion(version); });
      table.runtime_version =
          sdk::slot([](aj_instance* self, int* version) { runtime_of(self).hipRuntimeGetVersion(version); });
      return table;
    }();
    return name == AJ_HIP_EXTENSION ? &filled : nullptr;
  }

private:
  static const Runtime& runtime_of(aj_instance* self) { return static_cast<HipPlugin*>(self)->runtime(); }

  std::string directory_;
  Compiler compiler_;
  sdk::OnFirstUse<Runtime> runtime_;
};

}  // namespace
}  // namespace arrayjit::hip

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  return arrayjit::sdk::plugin_table<arrayjit::hip::HipPlugin>({arrayjit::sdk::add_driver_slots});
}
