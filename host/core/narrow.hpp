#pragma once

#include <cstdint>

#include "arrayjit/dtype.hpp"

namespace arrayjit {

/// The bits of the 8- or 16-bit float nearest to `value`, with ties to even. f8e4m3 has no infinity, so what
/// overflows it becomes NaN.
std::uint16_t narrow_float_bits(DType type, double value);

/// The exact value of the 8- or 16-bit float with these bits.
double narrow_float_value(DType type, std::uint16_t bits);

}  // namespace arrayjit
