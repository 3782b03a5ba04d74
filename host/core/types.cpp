#include "core/types.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace arrayjit {

static_assert(std::all_of(type_traits.begin(), type_traits.end(),
                          [](const TypeTraits& row) { return &traits_of(row.type) == &row; }));

std::string_view name_of(DType type) { return traits_of(type).name; }

std::size_t size_of(DType type) { return traits_of(type).bytes; }

DType compute_type(DType type) {
  if (size_of(type) >= 4) return type;
  return is_float(type) ? DType::f32 : DType::i32;
}

std::optional<DType> dtype_named(std::string_view name) {
  for (const TypeTraits& traits : type_traits) {
    if (traits.name == name) return traits.type;
  }
  return std::nullopt;
}

std::string describe(DType type, std::span<const std::int64_t> shape) {
  if (shape.empty()) return std::string(name_of(type));
  return fmt::format("{}[{}]", name_of(type), fmt::join(shape, ", "));
}

}  // namespace arrayjit
