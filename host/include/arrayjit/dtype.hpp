#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "arrayjit/export.hpp"

namespace arrayjit {

/// The type of an array's elements. In memory, a `boolean` is one byte, and true unless it is zero. A complex number is
/// its real part and then its imaginary part, as a `std::complex` is.
enum class DType : std::uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f8e5m2,
  f16,
  bf16,
  f32,
  f64,
  f8e4m3,
  c64,
  c128
};

/// The type as programs spell it: "bool", "f32".
ARRAYJIT_API std::string_view name_of(DType type);

/// The bytes in one element.
ARRAYJIT_API std::size_t size_of(DType type);

}  // namespace arrayjit
