#include "oracle/scalar.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/types.hpp"

namespace arrayjit::oracle {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are copied as the low bytes of a word");
static_assert(std::numeric_limits<long double>::digits >= 64, "a long double must hold every i64 and u64");

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The layout of an 8- or 16-bit float: a sign, a biased exponent and a fraction, as in IEEE 754. f8e4m3 has no
/// infinity: its one magnitude that is not finite is NaN, whose bits are all ones.
struct NarrowFloat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity;

  explicit NarrowFloat(DType type)
      : exponent_bits(type == DType::bf16     ? 8
                      : type == DType::f8e4m3 ? 4
                                              : 5),
        fraction_bits(8 * static_cast<int>(size_of(type)) - 1 - exponent_bits),
        has_infinity(type != DType::f8e4m3) {}

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  std::uint64_t sign_bit() const { return std::uint64_t{1} << (exponent_bits + fraction_bits); }
  std::uint64_t overflow_bits() const { return sign_bit() - (std::uint64_t{1} << (has_infinity ? fraction_bits : 0)); }

  std::uint64_t encode(long double value) const {
    const std::uint64_t sign = std::signbit(value) ? sign_bit() : 0;
    if (std::isnan(value)) return sign | overflow_bits() | std::uint64_t{1} << (fraction_bits - 1);
    if (std::isinf(value)) return sign | overflow_bits();
    const int exponent = std::max(std::ilogb(value), 1 - bias());
    // The leading one, and any carry out of the fraction, add to the exponent's field.
    const auto digits = static_cast<std::uint64_t>(std::rint(std::ldexp(std::abs(value), fraction_bits - exponent)));
    return sign |
           std::min((static_cast<std::uint64_t>(exponent + bias() - 1) << fraction_bits) + digits, overflow_bits());
  }

  double decode(std::uint64_t bits) const {
    const std::uint64_t magnitude = bits & (sign_bit() - 1);
    const std::uint64_t field = std::max<std::uint64_t>(magnitude >> fraction_bits, 1);
    const auto digits = static_cast<double>(magnitude - ((field - 1) << fraction_bits));
    double value = std::ldexp(digits, static_cast<int>(field) - bias() - fraction_bits);
    if (magnitude >= overflow_bits()) value = has_infinity && magnitude == overflow_bits() ? infinity : std::nan("");
    return (bits & sign_bit()) != 0 ? -value : value;
  }
};

Scalar exactly(double value, DType type) { return {type, std::bit_cast<std::uint64_t>(value)}; }

}  // namespace

Scalar integer(std::uint64_t value, DType type) {
  if (type == DType::boolean) return {type, value != 0 ? 1U : 0U};
  const std::size_t spare = 64 - 8 * size_of(type);
  value <<= spare;
  return {type, is_signed_integer(type) ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value) >> spare)
                                        : value >> spare};
}

Scalar real(long double value, DType type) {
  if (type == DType::f32) return exactly(static_cast<float>(value), type);
  if (type == DType::f64) return exactly(static_cast<double>(value), type);
  const NarrowFloat layout(type);
  return exactly(layout.decode(layout.encode(value)), type);
}

long double exact_value(Scalar value) {
  if (is_float(value.type)) return value.real();
  return value.type == DType::u64 ? static_cast<long double>(value.bits) : static_cast<long double>(value.integer());
}

Scalar cast(Scalar value, DType type) {
  if (is_float(type)) return real(exact_value(value), type);
  if (!is_float(value.type)) return integer(value.bits, type);
  if (type == DType::boolean) return integer(value.real() != 0 ? 1 : 0, type);
  if (std::isnan(value.real())) return integer(0, type);

  const bool is_signed = is_signed_integer(type);
  const long double end = std::ldexp(1.0L, 8 * static_cast<int>(size_of(type)) - (is_signed ? 1 : 0));
  const long double held = std::clamp(exact_value(value), is_signed ? -end : 0, end - 1);
  return integer(is_signed ? static_cast<std::int64_t>(held) : static_cast<std::uint64_t>(held), type);
}

Scalar load(const void* data, DType type, std::size_t position) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(data) + position * size_of(type), size_of(type));
  if (!is_float(type)) return integer(bits, type);
  if (type == DType::f32) return exactly(std::bit_cast<float>(static_cast<std::uint32_t>(bits)), type);
  return type == DType::f64 ? Scalar{type, bits} : exactly(NarrowFloat(type).decode(bits), type);
}

void store(void* data, std::size_t position, Scalar value) {
  const std::size_t bytes = size_of(value.type);
  std::uint64_t bits = value.bits;
  if (value.type == DType::f32) bits = std::bit_cast<std::uint32_t>(static_cast<float>(value.real()));
  if (is_float(value.type) && bytes < 4) bits = NarrowFloat(value.type).encode(value.real());
  std::memcpy(static_cast<std::byte*>(data) + position * bytes, &bits, bytes);
}

}  // namespace arrayjit::oracle
