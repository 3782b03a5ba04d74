#pragma once

#include <array>
#include <complex>
#include <span>

#include "arrayjit/array.hpp"
#include "oracle/bounds.hpp"

/// Arithmetic on complex numbers. Its errors are relative to a whole number and not to each part, so it is followed in
/// discs. What is not finite, or may lie on either side of a branch cut, has no bound.
namespace arrayjit::oracle {

/// A real part and an imaginary one.
using Pair = std::array<Bounded, 2>;

struct Disc {
  std::complex<long double> centre;
  long double radius = 0;
};

/// A complex array as a dense one of floats, with a last axis for the two parts. Any other array as it is.
Array as_parts(const Array& array);

/// Any operation whose operands and result are all complex.
Pair operate_on_pairs(language::Op op, std::span<const Pair> operands);

/// Takes in the terms of a sum or a product, and bounds what any order could give.
class PairAccumulator {
public:
  /// `part` is the type of each.
  PairAccumulator(language::Reducer reducer, DType part);

  void add(const Pair& term);
  Pair result() const;

private:
  bool multiplies_;
  DType part_;
  Disc so_far_;
  long double count_ = 0;
  long double growth_;     ///< The most that the modulus of a sum or a product of some terms can be.
  long double decay_ = 1;  ///< And the least for a product, unless it is zero.
};

}  // namespace arrayjit::oracle
