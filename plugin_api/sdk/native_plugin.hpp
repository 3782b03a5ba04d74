#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "sdk/architecture.hpp"
#include "sdk/cpu_plugin.hpp"

namespace arrayjit::sdk {

/// What gcc and clang need for kernels to be right.
inline constexpr const char* exact_flags =
    "-fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv -fno-strict-aliasing";

/// What suits kernels at -O2. The host has vectorized and unrolled already.
inline constexpr const char* lean_flags =
    "-fno-tree-vectorize -fno-tree-slp-vectorize -fno-unroll-loops -fno-stack-protector "
    "-fno-asynchronous-unwind-tables";

/// The libm of this process.
std::filesystem::path math_library();

/// A plugin whose code is a shared library for one of `architectures()`.
class NativePlugin : public CpuPlugin {
public:
  const char* architecture() const override { return device_.name.c_str(); }
  aj_target target(const std::string& architecture) override;
  CpuCode load(const aj_code& code) const override;

protected:
  /// `levels` are the first of `architectures()`, or all. `chosen` names the device's; empty means `native`.
  NativePlugin(const aj_host& host, std::span<const Architecture> levels, const std::string& chosen);

  const Architecture& level(std::string_view architecture) const { return find_architecture(levels_, architecture); }
  /// For constructors: notes something that decides the code, besides the architecture and the math library.
  void add_to_fingerprint(const std::string& identity);

private:
  std::span<const Architecture> levels_;
  const Architecture& device_;
  std::map<std::string, std::string> fingerprints_;  ///< By architecture.
};

}  // namespace arrayjit::sdk
