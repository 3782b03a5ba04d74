#pragma once

#include <vector>

#include "oracle/bounds.hpp"

namespace arrayjit::oracle {

/// The values of a `sort` or `argsort`, in order.
class Ranking {
public:
  Ranking() = default;
  explicit Ranking(std::vector<Bounded> values);

  Bounded value(std::size_t rank) const;
  /// The one that was given, with its own bounds.
  const Bounded& term(std::size_t rank) const { return values_[order_.at(rank)]; }
  Bounded position(std::size_t rank) const;

private:
  std::vector<Bounded> values_;
  Leeway leeway_ = Leeway::none;  ///< The most of any value.
  // Positions, in order of the values and of each of their bounds.
  std::vector<std::size_t> order_;
  std::vector<std::size_t> order_of_lows_;
  std::vector<std::size_t> order_of_highs_;
};

}  // namespace arrayjit::oracle
