#pragma once

#include <optional>

#include "emitter.hpp"

namespace arrayjit::gccjit {

/// The instruction of AVX2 or FMA for a vector operation that libgccjit cannot express, if there is one.
///
/// LOAD and STORE are the masked ones: the inputs are what is read, then the mask. SHUFFLE lays two vectors end to end.
std::optional<Assembly> avx2_instruction(int op, Shape result, const Values& inputs);

}  // namespace arrayjit::gccjit
