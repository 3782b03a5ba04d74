#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "arrayjit/dtype.hpp"

namespace arrayjit {

enum class TypeKind : std::uint8_t { boolean, signed_integer, unsigned_integer, floating, complex };

struct TypeTraits {
  DType type;
  std::string_view name;
  std::size_t bytes;
  TypeKind kind;
  int exponent_bits = 0;  ///< Of a float.
};

/// Every type, each at the position of its value.
inline constexpr auto type_traits = std::to_array<TypeTraits>({
    {DType::boolean, "bool", 1, TypeKind::boolean},
    {DType::i8, "i8", 1, TypeKind::signed_integer},
    {DType::i16, "i16", 2, TypeKind::signed_integer},
    {DType::i32, "i32", 4, TypeKind::signed_integer},
    {DType::i64, "i64", 8, TypeKind::signed_integer},
    {DType::u8, "u8", 1, TypeKind::unsigned_integer},
    {DType::u16, "u16", 2, TypeKind::unsigned_integer},
    {DType::u32, "u32", 4, TypeKind::unsigned_integer},
    {DType::u64, "u64", 8, TypeKind::unsigned_integer},
    {DType::f8e5m2, "f8e5m2", 1, TypeKind::floating, 5},
    {DType::f16, "f16", 2, TypeKind::floating, 5},
    {DType::bf16, "bf16", 2, TypeKind::floating, 8},
    {DType::f32, "f32", 4, TypeKind::floating, 8},
    {DType::f64, "f64", 8, TypeKind::floating, 11},
    {DType::f8e4m3, "f8e4m3", 1, TypeKind::floating, 4},
    {DType::c64, "c64", 8, TypeKind::complex},
    {DType::c128, "c128", 16, TypeKind::complex},
});

constexpr const TypeTraits& traits_of(DType type) { return type_traits.at(static_cast<std::size_t>(type)); }

constexpr bool is_float(DType type) { return traits_of(type).kind == TypeKind::floating; }
constexpr bool is_signed_integer(DType type) { return traits_of(type).kind == TypeKind::signed_integer; }
constexpr bool is_unsigned_integer(DType type) { return traits_of(type).kind == TypeKind::unsigned_integer; }
constexpr bool is_integer(DType type) { return is_signed_integer(type) || is_unsigned_integer(type); }
constexpr bool is_complex(DType type) { return traits_of(type).kind == TypeKind::complex; }
/// A float or a complex type.
constexpr bool is_inexact(DType type) { return is_float(type) || is_complex(type); }

/// The type of a number's real part.
constexpr DType part_type(DType type) {
  return type == DType::c64 ? DType::f32 : type == DType::c128 ? DType::f64 : type;
}
/// The narrowest complex type whose parts hold a float.
constexpr DType complex_type(DType part) { return part == DType::f64 ? DType::c128 : DType::c64; }

/// The type that arithmetic on `type` is done in: narrow types are for storage only.
DType compute_type(DType type);

/// The type that programs spell as `name`.
std::optional<DType> dtype_named(std::string_view name);

/// As a declaration spells it: "f32[2, 3]", or "f32" for a scalar.
std::string describe(DType type, std::span<const std::int64_t> shape);

}  // namespace arrayjit
