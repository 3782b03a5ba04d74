#include "core/copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <vector>

namespace arrayjit {
namespace {

/// The side of the tiles in which a transpose is copied. The cache lines of one tile, read and written, fit in L1.
constexpr std::int64_t copy_tile = 32;

/// One loop of a copy. Steps are in bytes.
struct CopyLoop {
  std::int64_t count = 1;
  std::int64_t from_step = 0;
  std::int64_t to_step = 0;
};

/// At least two loops, outermost first. The innermost writes to neighbouring addresses; if another one is better at
/// reading from them, it comes next.
std::vector<CopyLoop> plan_copy(const Array& from, const Array& to) {
  const auto element = static_cast<std::int64_t>(size_of(to.dtype()));
  std::vector<CopyLoop> axes;
  for (std::size_t axis = 0; axis < to.shape().size(); ++axis) {
    const std::int64_t count = to.shape()[axis];
    if (count > 1) axes.push_back({count, from.strides()[axis] * element, to.strides()[axis] * element});
  }
  std::sort(axes.begin(), axes.end(),
            [](const CopyLoop& a, const CopyLoop& b) { return std::abs(a.to_step) > std::abs(b.to_step); });

  std::vector<CopyLoop> loops(2);
  for (const CopyLoop& axis : axes) {
    CopyLoop& outer = loops.back();
    if (outer.from_step == axis.count * axis.from_step && outer.to_step == axis.count * axis.to_step) {
      outer = {outer.count * axis.count, axis.from_step, axis.to_step};
    } else {
      loops.push_back(axis);
    }
  }

  const auto reads_closer = [](const CopyLoop& a, const CopyLoop& b) {
    return a.from_step != 0 && (b.from_step == 0 || std::abs(a.from_step) < std::abs(b.from_step));
  };
  const auto closest = std::min_element(loops.begin(), loops.end(), reads_closer);
  if (closest != loops.end() - 1) std::rotate(closest, closest + 1, loops.end() - 1);
  return loops;
}

template <std::int64_t Bytes>
void copy_row(const std::byte* from, std::byte* to, CopyLoop row) {
  if (row.from_step == Bytes && row.to_step == Bytes) {
    std::memcpy(to, from, static_cast<std::size_t>(row.count * Bytes));
    return;
  }
  for (std::int64_t i = 0; i < row.count; ++i) std::memcpy(to + i * row.to_step, from + i * row.from_step, Bytes);
}

template <std::int64_t Bytes>
void copy_plane(const std::byte* from, std::byte* to, CopyLoop rows, CopyLoop columns) {
  const bool transposes = rows.from_step != 0 && std::abs(rows.from_step) < std::abs(columns.from_step);
  const std::int64_t width = transposes ? copy_tile : columns.count;
  for (std::int64_t top = 0; top < rows.count; top += copy_tile) {
    for (std::int64_t left = 0; left < columns.count; left += width) {
      const CopyLoop part{std::min(width, columns.count - left), columns.from_step, columns.to_step};
      for (std::int64_t row = top; row < std::min(top + copy_tile, rows.count); ++row) {
        copy_row<Bytes>(from + row * rows.from_step + left * columns.from_step,
                        to + row * rows.to_step + left * columns.to_step, part);
      }
    }
  }
}

template <std::int64_t Bytes>
void run_copy(const std::byte* from, std::byte* to, std::span<const CopyLoop> loops) {
  if (loops.size() == 2) {
    copy_plane<Bytes>(from, to, loops[0], loops[1]);
    return;
  }
  for (std::int64_t i = 0; i < loops[0].count; ++i) {
    run_copy<Bytes>(from + i * loops[0].from_step, to + i * loops[0].to_step, loops.subspan(1));
  }
}

}  // namespace

void copy_elements(const Array& from, const Array& to) {
  const auto* const source = static_cast<const std::byte*>(from.data());
  auto* const target = static_cast<std::byte*>(to.writable_data());
  if (to.size() == 0) return;
  const std::vector<CopyLoop> loops = plan_copy(from, to);
  switch (size_of(to.dtype())) {
    case 1: return run_copy<1>(source, target, loops);
    case 2: return run_copy<2>(source, target, loops);
    case 4: return run_copy<4>(source, target, loops);
    case 8: return run_copy<8>(source, target, loops);
    default: return run_copy<16>(source, target, loops);
  }
}

}  // namespace arrayjit
