// The hip plugin: HIP C++, compiled by hiprtc and run through AMD's HIP runtime.

#include <sstream>

#include "arrayjit/hip.h"
#include "compiler.hpp"
#include "gpu.hpp"
#include "rocblas.hpp"
#include "sdk/driver/extension.hpp"

namespace arrayjit::hip {
namespace {

/// The processor of a name like gfx90a:sramecc+:xnack-, and then that with each choice of its features. Code that does
/// not name a feature runs with it on or off.
std::vector<std::string> architectures_within(const std::string& name) {
  std::istringstream parts(name);
  std::vector<std::string> names(1);
  std::getline(parts, names[0], ':');
  for (std::string feature; std::getline(parts, feature, ':');) {
    for (std::string fewer : std::vector(names)) names.push_back(fewer.append(":").append(feature));
  }
  return names;
}

class HipPlugin : public sdk::DriverPlugin {
public:
  static constexpr std::array option_names = {"blas", "directory", "flags"};

  HipPlugin(const aj_host& host, const sdk::Options& options)
      : DriverPlugin(host), directory_(options.at("directory")), compiler_(directory_, options.at("flags")) {
    choose_blas(options.at("blas"), std::bind_front(open_rocblas, directory_));
  }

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
    const std::vector<std::string> architectures = architectures_within(device.gcnArchName);
    return {.name = device.name,
            .architecture = architectures.front(),
            .other_architectures = {architectures.rbegin(), architectures.rend()},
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
