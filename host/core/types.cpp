#include "core/types.hpp"

#include <fmt/format.h>

#include <array>

namespace arrayjit {
namespace {

struct TypeFacts {
  std::string_view name;
  std::size_t bytes;
};

/// In the order of `DType`.
constexpr std::array<TypeFacts, 14> type_facts{{
    {"bool", 1},
    {"i8", 1},
    {"i16", 2},
    {"i32", 4},
    {"i64", 8},
    {"u8", 1},
    {"u16", 2},
    {"u32", 4},
    {"u64", 8},
    {"f8e5m2", 1},
    {"f16", 2},
    {"bf16", 2},
    {"f32", 4},
    {"f64", 8},
}};

}  // namespace

std::string_view name_of(DType type) { return type_facts.at(static_cast<std::size_t>(type)).name; }

std::size_t size_of(DType type) { return type_facts.at(static_cast<std::size_t>(type)).bytes; }

DType compute_type(DType type) {
  if (size_of(type) >= 4) return type;
  return is_float(type) ? DType::f32 : DType::i32;
}

std::optional<DType> dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < type_facts.size(); ++i) {
    if (type_facts[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::string describe(DType type, std::span<const std::int64_t> shape) {
  if (shape.empty()) return std::string(name_of(type));
  return fmt::format("{}[{}]", name_of(type), fmt::join(shape, ", "));
}

}  // namespace arrayjit
