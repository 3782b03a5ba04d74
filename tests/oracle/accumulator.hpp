#pragma once

#include <limits>
#include <span>

#include "oracle/bounds.hpp"

namespace arrayjit::oracle {

/// Takes in the terms of a reduction in order, and bounds what any other order could give.
class Accumulator {
public:
  Accumulator(language::Reducer reducer, DType type);

  void add(const Bounded& term);
  Bounded result() const;

private:
  void add_to_float_sum(const Bounded& term);
  void add_to_float_product(const Bounded& term);
  void add_to_search(const Bounded& term);
  void add_to_logsumexp(const Bounded& term);
  Bounded float_sum() const;
  Bounded float_product() const;
  Bounded logsumexp() const;

  language::Reducer reducer_;
  DType type_;
  std::int64_t count_ = 0;
  Bounded so_far_;    ///< An integer result, an extreme, or a product of floats in f64.
  Bounded position_;  ///< Of that extreme.

  // For sums and products of floats, and logsumexp.
  long double precise_;
  bool has_nan_ = false;
  Leeway leeway_ = Leeway::none;  ///< The most of any term.

  // For sums, which start from the zero that changes nothing. The first two serve logsumexp too.
  long double low_ = -0.0;
  long double high_ = -0.0;
  long double magnitude_ = 0;                    ///< Of the finite terms.
  int grain_ = std::numeric_limits<int>::max();  ///< Each of those is a multiple of two to this power.

  // For products: logarithms of the most and least that some of the terms multiply to, and the digits that all need.
  double growth_ = 0;
  double decay_ = 0;
  double digits_ = 0;
};

/// The sum in a `var` of `count` terms, with room for means that are updated term by term.
Bounded with_running_means(const Bounded& sum, double count);

/// The reciprocal of a divisor, with room for dividing by it, or by a product that it is in.
Bounded as_factor(const Bounded& divisor);

/// Whether no product of some of `count` such factors overflows or underflows, even when many are summed.
bool is_tame(double factor, std::size_t count, DType type);

/// A term of a float sum whose factors may be multiplied in any order, or taken out of the sum.
Bounded regrouped(const Bounded& term, std::span<const Bounded> factors);

}  // namespace arrayjit::oracle
