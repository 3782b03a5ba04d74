#include "compiler/cpu/emit.hpp"

#include <algorithm>

namespace arrayjit::compiler::cpu {
namespace {

/// Wide registers are made of segments of this many bytes. Moving lanes inside one, or moving whole ones, is quick.
constexpr int segment_bytes = 16;

template <typename Source>
ir::Value shuffle(ir::Value first, ir::Value second, Source source_of) {
  std::vector<std::uint8_t> lanes(first.type().lanes);
  for (int lane = 0; lane < first.type().lanes; ++lane) lanes[lane] = static_cast<std::uint8_t>(source_of(lane));
  return first.builder().shuffle(first, second, lanes);
}

}  // namespace

std::vector<ir::Value> transpose(std::vector<ir::Value> rows) {
  const ir::Type type = rows.front().type();
  const int width = type.lanes;
  const int segment = std::min(width, segment_bytes / static_cast<int>(size_of(type.element)));

  // Repeated interleaving transposes each square of segment by segment elements...
  for (int round = 1; round < segment; round *= 2) {
    const std::vector<ir::Value> before = rows;
    for (int row = 0; row < width; ++row) {
      const int first = row / segment * segment + row % segment / 2;
      rows[row] = shuffle(before[first], before[first + segment / 2], [&](int lane) {
        return lane / segment * segment + row % 2 * segment / 2 + lane % segment / 2 + lane % 2 * width;
      });
    }
  }
  // ...and then the squares change places across the diagonal.
  for (int distance = segment; distance < width; distance *= 2) {
    const std::vector<ir::Value> before = rows;
    for (int row = 0; row < width; ++row) {
      rows[row] = shuffle(before[row & ~distance], before[row | distance], [&](int lane) {
        return (lane & ~distance) + (row & distance) + ((lane & distance) != 0 ? width : 0);
      });
    }
  }
  return rows;
}

}  // namespace arrayjit::compiler::cpu
