#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "backends/device.hpp"
#include "compiler/ir/kernel.hpp"
#include "core/fork.hpp"

namespace arrayjit::runtime {

class OpenDevice;

/// Kernels that were compiled together. Any thread may use it.
class Library {
public:
  explicit Library(backends::Code code) : code_(std::move(code)) {}

  /// Loads it, the first time for each device.
  const backends::Image& image(const std::shared_ptr<OpenDevice>& device, std::size_t tier) const;

private:
  backends::Code code_;
  mutable Mutex mutex_;
  mutable std::map<std::shared_ptr<OpenDevice>, backends::Image> images_;
};

struct CompiledKernel {
  std::shared_ptr<const Library> library;
  std::uint32_t position;
};

/// The kernels that a plugin has compiled for modules that still exist. Any thread may use it.
class KernelIndex {
public:
  using Compile = std::function<std::optional<backends::Code>(std::span<const ir::Kernel>)>;

  /// Where each of `kernels` is. Those that are new go to `compile` together, while other callers go on. Nothing
  /// if that gives nothing.
  std::optional<std::vector<CompiledKernel>> find_or_compile(std::span<const ir::Kernel> kernels,
                                                             const Compile& compile);

private:
  struct Entry {
    std::weak_ptr<const Library> library;
    std::uint32_t position;
  };

  Mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;  ///< By the digest of a kernel's behaviour.
  std::size_t live_entries_ = 0;                    ///< When the others were last removed.
};

}  // namespace arrayjit::runtime
