#pragma once

#include <span>

#include "oracle/scalar.hpp"

/// The language lets a backend reorder sums, fuse multiplies with adds, err by 4 ULP in math functions, and give either
/// zero as the greater. This follows how far each value may move for it, so that any program can be checked as strictly
/// as the language allows.
namespace arrayjit::oracle {

enum class Leeway : std::uint8_t {
  none,  ///< These very bits, or any NaN for a NaN.
  some,  ///< A float between two finite bounds, in an order where -0.0 is below 0.0.
  any,   ///< Rounding may have decided anything, as when it feeds a comparison.
};

/// The interpreter's value, and the others that a backend may give for it.
struct Bounded {
  Scalar value{};
  Leeway leeway = Leeway::none;
  bool is_rounded_product = false;  ///< An add may see it as it was before rounding.
  double least = 0;                 ///< With `Leeway::some`.
  double most = 0;
  std::uint32_t node = 0;  ///< Its place on the `Tape`, unless no `grad` can depend on it.

  double low() const { return leeway == Leeway::some ? least : value.real(); }
  double high() const { return leeway == Leeway::some ? most : value.real(); }
  bool is_nan() const;
  bool permits(Scalar other) const;
};

/// What a float type can hold.
struct Precision {
  explicit Precision(DType type);

  int digits;
  int least_exponent;  ///< Of the smallest subnormal.
  int most_exponent;   ///< Of the largest power of two.
};

inline Bounded anything(Scalar value) { return {value, Leeway::any}; }
/// A float that may also be anywhere from `low` to `high`, which are rounded to its type.
Bounded between(Scalar value, long double low, long double high);
/// A float with room for more error in its last place, but no change of sign.
Bounded widened(const Bounded& x, double ulps);
/// A float as an add may see it.
Bounded as_addend(const Bounded& x);

Bounded cast(const Bounded& x, DType type);
Bounded operate(language::Op op, std::span<const Bounded> operands);

}  // namespace arrayjit::oracle
