#pragma once

#include <string>
#include <vector>

#include "nvrtc.hpp"
#include "sdk/driver/vendor.hpp"

namespace arrayjit::cuda {

/// NVRTC, which the program arrayjit-nvrtc runs. For `sm_90` it gives a cubin, which unlike PTX loads on an older
/// driver too. For `compute_90` it gives PTX.
class Compiler : public sdk::GpuCompiler {
public:
  /// `directory` holds the library. If it is empty, the usual places are searched.
  Compiler(const std::string& directory, std::string flags);

  /// 1000 * major + 10 * minor.
  int version() const { return nvrtc_.version(); }
  /// A device that NVRTC does not know gets the PTX of an older one, which the driver compiles.
  std::string architecture_for(int major, int minor) const;
  /// All whose code that device runs, best first.
  std::vector<std::string> architectures_running_on(int major, int minor, int driver_version) const;

  std::string identity() const override;
  aj_target target(const std::string& architecture) const override;
  const sdk::Dialect& dialect() const override { return dialect_; }
  sdk::Compiled compile(const std::string& architecture, const std::string& source, sdk::Author author) const override;

private:
  void require_known(const std::string& architecture) const;
  std::vector<std::string> flags_for(const std::string& architecture, sdk::Author author) const;

  Nvrtc nvrtc_;  ///< Here it is only asked what it knows.
  sdk::Helper helper_;
  std::string flags_;
  sdk::Dialect dialect_;
  std::vector<int> known_;  ///< Each is 10 * major + minor. Lowest first.
};

}  // namespace arrayjit::cuda
