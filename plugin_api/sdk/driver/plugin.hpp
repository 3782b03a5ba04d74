#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "sdk/driver/blas.hpp"
#include "sdk/driver/vendor.hpp"
#include "sdk/table.hpp"

namespace arrayjit::sdk {

/// A plugin over a driver like CUDA's or HIP's. It opens the driver only when it is first asked about devices.
class DriverPlugin : public aj_instance {
public:
  using aj_instance::aj_instance;

  virtual const GpuCompiler& compiler() const = 0;
  /// Starts the driver. The next two come after it, with an ordinal below its result.
  virtual int count_gpus() = 0;
  virtual GpuDescription describe_gpu(int ordinal) = 0;
  virtual std::unique_ptr<Gpu> open_gpu(int ordinal) = 0;
  /// The vendor's table of that name, or null.
  virtual const void* extension(std::string_view name) const = 0;

  aj_target target(const std::string& architecture) final;
  std::string source(const std::string& architecture, const aj_module& module) final;
  std::unique_ptr<aj_code> compile(const std::string& architecture, const aj_module& module) final;
  std::uint32_t count_devices() final;
  aj_device_info describe_device(std::uint32_t ordinal) final;
  std::unique_ptr<aj_device> open_device(std::uint32_t ordinal) final;

  /// As `aj_gpu` gives them.
  const char* other_architectures(std::uint32_t ordinal);

  /// Compiles, and logs what the compiler said.
  std::string code_of(const std::string& architecture, const std::string& source, Author author) const;

  const char* accept_product(const std::string& architecture, const aj_product& product) final;
  /// Once a product has been accepted.
  const GpuBlas& blas() const { return *blas_; }

  Hook hook;

protected:
  /// For constructors: takes the option `blas`. A file that it names must open now. If it is empty, `open` gets that,
  /// and not until a product is offered, since these libraries are slow to load.
  void choose_blas(const std::string& option, const std::function<std::unique_ptr<GpuBlas>(const std::string&)>& open);

private:
  GpuDescription description_of(std::uint32_t ordinal);
  /// A copy that lasts as long as the plugin.
  const char* keep(const std::string& text);

  std::mutex mutex_;
  std::set<std::string> texts_;
  std::mutex blas_mutex_;
  std::function<std::unique_ptr<GpuBlas>()> find_blas_;  ///< Until it has been tried.
  std::unique_ptr<GpuBlas> blas_;
};

/// All the optional slots, for the `plugin_table` of a `DriverPlugin`.
void add_driver_slots(aj_plugin& table);

}  // namespace arrayjit::sdk
