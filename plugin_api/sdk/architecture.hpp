#pragma once

#include <span>
#include <string>
#include <string_view>

#include "arrayjit/plugin.h"

namespace arrayjit::sdk {

/// A level of an instruction set. Code is built for one of these and never for `native`, so that the same name means
/// the same code on every machine that shares a cache.
struct Architecture {
  std::string name;
  std::string flags;  ///< As gcc spells them.
  int vector_bytes;
  int vector_registers;
  bool fast_fma;
  bool runs_here;
};

/// Lowest first. The first always runs here.
std::span<const Architecture> architectures();

/// `native` is the highest of `levels` that runs here. Throws for an unknown name.
const Architecture& find_architecture(std::span<const Architecture> levels, std::string_view name);
/// Likewise for a device, so it also throws for one that does not run here. An empty name means `native`.
const Architecture& runnable_architecture(std::span<const Architecture> levels, std::string_view name);

aj_target vector_cpu_target(const Architecture& level, const char* fingerprint);

}  // namespace arrayjit::sdk
