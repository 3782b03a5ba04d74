#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace arrayjit::cc {

/// A level of an instruction set. Code is built for one of these and never for `native`, so that the same name means
/// the same code on every machine that shares a cache.
struct Architecture {
  std::string name;
  std::string flags;
  int vector_bytes;
  int vector_registers;
  bool fast_fma;
  bool runs_here;
};

/// Lowest first. The first always runs here.
const std::vector<Architecture>& architectures();

/// `native` is the highest that runs here. Throws for an unknown name.
const Architecture& architecture_named(std::string_view name);

}  // namespace arrayjit::cc
