#include "core/narrow.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/types.hpp"

namespace arrayjit {
namespace {

/// A binary format as in IEEE 754: a sign, an exponent and a fraction. In one without infinity, the top exponent
/// holds numbers too, and only the magnitude of all ones is NaN.
struct NarrowFormat {
  explicit NarrowFormat(DType type)
      : exponent_bits(traits_of(type).exponent_bits),
        fraction_bits(8 * static_cast<int>(traits_of(type).bytes) - 1 - exponent_bits),
        has_infinity(type != DType::f8e4m3) {}

  int exponent_bits;
  int fraction_bits;
  bool has_infinity;
  int least_exponent = 2 - (1 << (exponent_bits - 1));  // Of normal and subnormal numbers alike.
  int sign = 1 << (exponent_bits + fraction_bits);
  int overflow = sign - (has_infinity ? 1 << fraction_bits : 1);  // The first magnitude that is not finite.
  int nan = overflow | (1 << (fraction_bits - 1));
};

int narrow_magnitude_bits(const NarrowFormat& format, double magnitude) {
  if (std::isnan(magnitude)) return format.nan;
  if (std::isinf(magnitude)) return format.overflow;
  const int exponent = std::max(std::ilogb(magnitude), format.least_exponent);
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, format.fraction_bits - exponent)));
  // The significand's leading one, and any carry from rounding, add into the exponent's field.
  return std::min(((exponent - format.least_exponent) << format.fraction_bits) + significand, format.overflow);
}

double narrow_magnitude(const NarrowFormat& format, int bits) {
  if (bits == format.overflow && format.has_infinity) return std::numeric_limits<double>::infinity();
  if (bits >= format.overflow) return std::numeric_limits<double>::quiet_NaN();
  const int doublings = std::max((bits >> format.fraction_bits) - 1, 0);
  const int significand = bits - (doublings << format.fraction_bits);
  return std::ldexp(significand, format.least_exponent + doublings - format.fraction_bits);
}

}  // namespace

std::uint16_t narrow_float_bits(DType type, double value) {
  const NarrowFormat format(type);
  const int sign = std::signbit(value) ? format.sign : 0;
  return static_cast<std::uint16_t>(sign | narrow_magnitude_bits(format, std::abs(value)));
}

double narrow_float_value(DType type, std::uint16_t bits) {
  const NarrowFormat format(type);
  const double magnitude = narrow_magnitude(format, bits & (format.sign - 1));
  return (bits & format.sign) != 0 ? -magnitude : magnitude;
}

}  // namespace arrayjit
