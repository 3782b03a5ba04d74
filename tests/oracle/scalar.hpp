#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "language/ir/expr.hpp"

/// The definition of each operation on single elements. It shares no arithmetic with the product.
namespace arrayjit::oracle {

/// One element of any type.
struct Scalar {
  DType type;
  /// An integer or bool, extended to 64 bits as its type demands; or the f64 that has the value of a float.
  std::uint64_t bits;

  std::int64_t integer() const { return static_cast<std::int64_t>(bits); }
  double real() const { return std::bit_cast<double>(bits); }
};

/// `value`, wrapped to an integer type. For bool, whether it is not zero.
Scalar integer(std::uint64_t value, DType type);
/// `value`, rounded to a float type.
Scalar real(long double value, DType type);

/// The exact value of any element.
long double exact_value(Scalar value);

Scalar cast(Scalar value, DType type);

/// Any operation from `Op::select` on. Floats are computed in higher precision, then rounded.
Scalar operate(language::Op op, std::span<const Scalar> operands);

/// Reads or writes element `position` of dense memory.
Scalar load(const void* data, DType type, std::size_t position);
void store(void* data, std::size_t position, Scalar value);

template <typename T>
T log_add_exp(T a, T b) {
  return std::max(a, b) + std::log1p(a == b ? 1 : std::exp(-std::abs(a - b)));
}

}  // namespace arrayjit::oracle
