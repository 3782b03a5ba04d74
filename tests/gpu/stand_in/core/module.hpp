#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/interface.hpp"
#include "sdk/cpu_plugin.hpp"

namespace arrayjit::stand_in {

using Bytes = std::span<std::byte>;

struct Kernel {
  const Entry* entry;
  State* state;
  std::vector<Bytes> shared = {};   ///< Its __shared__ variables, and those of all device functions.
  std::vector<Bytes> globals = {};  ///< The module's constants and other variables.

  std::size_t shared_bytes() const;
};

/// A loaded image.
class Module {
public:
  /// As with the vendors' calls, the image itself says how long it is.
  explicit Module(const void* image);

  std::string architecture() const { return static_cast<const char*>(library_->find("stand_in_architecture")); }
  /// Those that are `extern "C"`.
  const std::map<std::string, Kernel>& kernels() const { return kernels_; }

private:
  std::unique_ptr<sdk::CpuLibrary> library_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace arrayjit::stand_in
