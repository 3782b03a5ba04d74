#include "oracle/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace arrayjit::oracle {

Ranking::Ranking(std::vector<Bounded> values) : values_(std::move(values)) {
  const auto order_by = [&](const auto& key) {
    std::vector<long double> keys(values_.size());
    std::ranges::transform(values_, keys.begin(), key);
    std::vector<std::size_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return std::isnan(keys[b]) ? !std::isnan(keys[a]) : keys[a] < keys[b];
    });
    return order;
  };
  for (const Bounded& value : values_) leeway_ = std::max(leeway_, value.leeway);
  order_ = order_by([](const Bounded& x) { return exact_value(x.value); });
  if (leeway_ != Leeway::some) return;
  order_of_lows_ = order_by([](const Bounded& x) { return x.low(); });
  order_of_highs_ = order_by([](const Bounded& x) { return x.high(); });
}

/// Where rounding may move the values, it moves the one of each rank no further than it does their bounds.
Bounded Ranking::value(std::size_t rank) const {
  const Bounded& found = values_[order_.at(rank)];
  if (leeway_ == Leeway::any) return anything(found.value);
  if (leeway_ == Leeway::none || found.is_nan()) return {found.value};
  const double low = values_[order_of_lows_[rank]].low();
  const double high = values_[order_of_highs_[rank]].high();
  return between(found.value, low == 0 ? -0.0 : low, high == 0 ? 0.0 : high);
}

/// It is certain if the bounds of its value are clear of all the others.
Bounded Ranking::position(std::size_t rank) const {
  const std::size_t found = order_.at(rank);
  const Scalar position = integer(found, DType::i64);
  if (leeway_ != Leeway::some) return {position, leeway_};
  const bool clears_those_before = rank == 0 || values_[order_of_highs_[rank - 1]].high() < values_[found].low();
  const bool clears_those_after =
      rank + 1 == order_.size() || values_[found].high() < values_[order_of_lows_[rank + 1]].low();
  return {position, clears_those_before && clears_those_after ? Leeway::none : Leeway::any};
}

}  // namespace arrayjit::oracle
