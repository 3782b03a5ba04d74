#pragma once

#include <string>

#include "emitter.hpp"

namespace arrayjit::gccjit {

/// Adds a function with the signature `sdk::CpuKernel`, in one pass over a legalized kernel.
void emit_kernel(Emitter& emit, const std::string& name, const sdk::Body& body, bool has_avx2);

}  // namespace arrayjit::gccjit
