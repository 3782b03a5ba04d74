#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sdk/cblas.hpp"
#include "sdk/table.hpp"

namespace arrayjit::sdk {

/// The signature of a compiled kernel, which runs the groups from `begin` up to `end`.
using CpuKernel = void (*)(void* const* buffers, const std::int64_t* scalars, std::int64_t begin, std::int64_t end,
                           void* scratch);

/// Kernels in this process, in the order of their module.
struct CpuCode {
  struct Kernel {
    CpuKernel run;
    std::uint64_t own_scratch = 0;  ///< The bytes that it needs beyond those that a launch asks for.
  };

  std::shared_ptr<const void> owner;  ///< They last as long as this.
  std::vector<Kernel> kernels;
};

/// Machine code with symbols, for as long as the object lives.
class CpuLibrary {
public:
  virtual ~CpuLibrary() = default;
  /// Null if there is no such symbol.
  virtual void* find(const std::string& symbol) const = 0;
};

/// Those that `kernel_name` names.
CpuCode kernels_in(const std::shared_ptr<const CpuLibrary>& library);

/// A plugin that has one device: this machine's processors.
class CpuPlugin : public aj_instance {
public:
  using aj_instance::aj_instance;

  /// The one that this machine runs. It lasts as long as the plugin.
  virtual const char* architecture() const = 0;
  virtual CpuCode load(const aj_code& code) const = 0;

  std::uint32_t count_devices() final { return 1; }
  aj_device_info describe_device(std::uint32_t ordinal) final;
  std::unique_ptr<aj_device> open_device(std::uint32_t ordinal) final;

  const char* accept_product(const std::string& /*architecture*/, const aj_product& product) final {
    return blas_ ? blas_->accept(product) : nullptr;
  }
  const Cblas& blas() const { return blas_.value(); }

protected:
  /// For constructors: takes the option `blas`.
  void choose_blas(const std::string& file) {
    require_fixed_place("blas", file);
    if (!file.empty() && file != "none") blas_.emplace(file);
  }

private:
  std::optional<Cblas> blas_;
};

/// Every type, this machine's cache sizes, and no vectors.
aj_target scalar_cpu_target(const char* fingerprint);

}  // namespace arrayjit::sdk
