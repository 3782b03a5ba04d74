#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "arrayjit/dtype.hpp"

namespace arrayjit {

constexpr bool is_float(DType type) { return type >= DType::f8e5m2; }
constexpr bool is_signed_integer(DType type) { return type >= DType::i8 && type <= DType::i64; }
constexpr bool is_unsigned_integer(DType type) { return type >= DType::u8 && type <= DType::u64; }
constexpr bool is_integer(DType type) { return is_signed_integer(type) || is_unsigned_integer(type); }

/// The type that arithmetic on `type` is done in: narrow types are for storage only.
DType compute_type(DType type);

/// The type that programs spell as `name`.
std::optional<DType> dtype_named(std::string_view name);

/// As a declaration spells it: "f32[2, 3]", or "f32" for a scalar.
std::string describe(DType type, std::span<const std::int64_t> shape);

}  // namespace arrayjit
