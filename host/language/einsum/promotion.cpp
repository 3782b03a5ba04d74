#include "language/einsum/promotion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "arrayjit/error.hpp"
#include "core/types.hpp"

namespace arrayjit::language {
namespace {

/// Types promote to the first of these that they all cast safely to.
constexpr std::array promotion_order{DType::boolean, DType::i8,  DType::u8,  DType::i16,    DType::u16,    DType::i32,
                                     DType::u32,     DType::i64, DType::u64, DType::f8e5m2, DType::f8e4m3, DType::f16,
                                     DType::bf16,    DType::f32, DType::f64, DType::c64,    DType::c128};

/// Whether `to` holds every value of `from`, except that f64 counts as holding the 64-bit integers.
bool casts_safely(DType from, DType to) {
  if (is_complex(from) || is_complex(to)) return is_complex(to) && casts_safely(part_type(from), part_type(to));
  if (from == to || from == DType::boolean || to == DType::f64) return true;
  if (is_float(from) && !is_float(to)) return false;
  return size_of(to) > size_of(from) && !(is_signed_integer(from) && is_unsigned_integer(to));
}

}  // namespace

DType einsum_type(std::span<const DType> operands, std::optional<DType> dtype, std::optional<DType> out) {
  const auto first_misfit = [&](DType type) {
    return std::find_if(operands.begin(), operands.end(), [&](DType operand) { return !casts_safely(operand, type); });
  };
  if (!dtype && !out) {
    return *std::find_if(promotion_order.begin(), promotion_order.end(),
                         [&](DType type) { return first_misfit(type) == operands.end(); });
  }
  const DType type = dtype ? *dtype : *out;
  if (out && out != type) throw Error(fmt::format("einsum: dtype is {}, but out is {}", name_of(type), name_of(*out)));
  if (const auto misfit = first_misfit(type); misfit != operands.end()) {
    throw Error(fmt::format("einsum: {} is {}, which cannot hold every {}{} of operand {}", dtype ? "dtype" : "out",
                            name_of(type), is_complex(*misfit) ? "complex " : "", name_of(*misfit),
                            misfit - operands.begin()));
  }
  return type;
}

}  // namespace arrayjit::language
