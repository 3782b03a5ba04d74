#pragma once

#include <cstdint>

#include "arrayjit/dtype.hpp"

namespace arrayjit {

/// The bits of the f8e5m2, f16 or bf16 nearest to `value`, with ties to even.
std::uint16_t narrow_float_bits(DType type, double value);

/// The exact value of the f8e5m2, f16 or bf16 with these bits.
double narrow_float_value(DType type, std::uint16_t bits);

}  // namespace arrayjit
