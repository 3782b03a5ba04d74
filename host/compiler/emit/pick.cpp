#include "compiler/emit/pick.hpp"

#include <algorithm>
#include <numeric>

#include "compiler/access.hpp"
#include "compiler/arithmetic.hpp"

namespace arrayjit::compiler {
namespace {

/// Puts in place the elements that come from vectors `first` to `last`, by shuffling pairs and blending those.
ir::Value join(std::span<const ir::Value> vectors, std::span<const Origin> origins, int first, int last) {
  const int split = first + (last - first < 2 ? 1 : static_cast<int>(round_up((last - first + 1) / 2, 2)));
  const bool low_is_raw = split - 1 == first;
  const bool high_is_raw = split >= last;
  const ir::Value low = low_is_raw ? vectors[first] : join(vectors, origins, first, split - 1);
  const ir::Value high = high_is_raw ? vectors[last] : join(vectors, origins, split, last);

  const int width = low.type().lanes;
  std::vector<std::uint8_t> lanes(width);
  std::iota(lanes.begin(), lanes.end(), 0);
  for (int lane = 0; lane < std::ssize(origins); ++lane) {
    const Origin origin = origins[lane];
    if (origin.vector < first || origin.vector > last) continue;
    const bool is_low = origin.vector < split;
    const int from = (is_low ? low_is_raw : high_is_raw) ? origin.lane : lane;
    lanes[lane] = static_cast<std::uint8_t>(is_low ? from : from + width);
  }
  return low.builder().shuffle(low, high, lanes);
}

}  // namespace

ir::Value pick(std::span<const ir::Value> vectors, std::span<const Origin> origins) {
  return join(vectors, origins, 0, static_cast<int>(vectors.size()) - 1);
}

ir::Value load_and_pick(std::span<const std::int64_t> positions, int width, const LoadRun& load) {
  const auto [lowest, highest] = std::ranges::minmax(positions);
  const std::int64_t length = highest - lowest + 1;
  if (!vectors_to_pick_from(length, static_cast<int>(positions.size()), width)) return {};

  // The last vector overlaps the one before it, so as to end with the last element.
  const auto each = static_cast<int>(std::min<std::int64_t>(length, width));
  std::vector<std::int64_t> starts;
  std::vector<ir::Value> vectors;
  for (std::int64_t start = lowest; start <= highest; start += width) {
    starts.push_back(std::min(start, highest + 1 - each));
    vectors.push_back(load(starts.back(), each));
  }
  std::vector<Origin> origins;
  for (const std::int64_t position : positions) {
    const auto vector = static_cast<int>((position - lowest) / width);
    origins.push_back({vector, static_cast<int>(position - starts[vector])});
  }
  return pick(vectors, origins);
}

}  // namespace arrayjit::compiler
