#pragma once

#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

namespace arrayjit::language {

/// The positions of the two factors to contract next, lower first: those whose result is smallest beside what it
/// replaces. `factors` and `result` are bit sets of indices, and `points` gives the product of a set's extents.
template <typename Set, typename Points>
std::pair<std::size_t, std::size_t> greedy_pair(const std::vector<Set>& factors, Set result, const Points& points) {
  std::pair<std::size_t, std::size_t> best;
  std::pair least{true, std::numeric_limits<double>::infinity()};
  for (std::size_t second = 1; second < factors.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      Set needed = result;
      for (std::size_t i = 0; i < factors.size(); ++i) needed |= i == first || i == second ? Set{} : factors[i];
      const Set a = factors[first];
      const Set b = factors[second];
      // A pair with nothing in common comes last, since later steps would pay for its outer product.
      const std::pair cost{(a & b) == Set{}, points((a | b) & needed) - points(a) - points(b)};
      if (cost > least) continue;
      best = {first, second};
      least = cost;
    }
  }
  return best;
}

}  // namespace arrayjit::language
