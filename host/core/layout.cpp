#include "core/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"
#include "core/types.hpp"

namespace arrayjit {
namespace {

struct AddressRange {
  std::uintptr_t begin;
  std::uintptr_t end;
};

AddressRange address_range(const Array& array) {
  const std::size_t element = size_of(array.dtype());
  const auto origin = reinterpret_cast<std::uintptr_t>(array.data());
  AddressRange range{origin, origin + element};
  for (std::size_t axis = 0; axis < array.shape().size(); ++axis) {
    const std::int64_t reach = (array.shape()[axis] - 1) * array.strides()[axis];
    (reach < 0 ? range.begin : range.end) += static_cast<std::uintptr_t>(reach) * element;
  }
  return range;
}

/// A step in bytes, taken from `least` to `most` times.
struct Steps {
  std::int64_t bytes;
  std::int64_t least;
  std::int64_t most;
};

/// Whether the steps, longest first, can add up to from `low` to `high`. Overlap is this bounded Diophantine problem,
/// as in NumPy's `shares_memory`. In slices and transposes, each step leaves few choices for the next.
bool can_reach(std::span<const Steps> steps, std::int64_t low, std::int64_t high) {
  if (steps.empty()) return low <= 0 && 0 <= high;
  std::int64_t least_left = low;
  std::int64_t most_left = high;
  for (const Steps& later : steps.subspan(1)) {
    least_left -= later.most * later.bytes;
    most_left -= later.least * later.bytes;
  }
  const auto [bytes, least, most] = steps.front();
  for (std::int64_t n = std::max(least, least_left / bytes); n <= std::min(most, most_left / bytes); ++n) {
    if (can_reach(steps.subspan(1), low - n * bytes, high - n * bytes)) return true;
  }
  return false;
}

std::int64_t step_bytes(const Array& array, std::size_t axis) {
  return std::abs(array.strides()[axis]) * static_cast<std::int64_t>(size_of(array.dtype()));
}

}  // namespace

std::size_t byte_size(DType type, std::span<const std::int64_t> shape) {
  auto bytes = static_cast<std::ptrdiff_t>(size_of(type));
  bool is_empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw Error(fmt::format("{} has a negative extent", describe(type, shape)));
    // An empty array has strides too, so the product of its other extents must also fit.
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      throw Error(fmt::format("{} is too large for any memory", describe(type, shape)));
    }
    is_empty |= extent == 0;
  }
  return is_empty ? 0 : static_cast<std::size_t>(bytes);
}

std::size_t alignment_of(DType type) { return size_of(part_type(type)); }

Strides row_major_strides(std::span<const std::int64_t> shape) {
  Strides strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

bool may_overlap(const Array& a, const Array& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const AddressRange first = address_range(a);
  const AddressRange second = address_range(b);
  return first.begin < second.end && second.begin < first.end;
}

Array span_of(const Array& array) {
  const AddressRange range = address_range(array);
  const Shape shape{static_cast<std::int64_t>((range.end - range.begin) / size_of(array.dtype()))};
  const std::size_t before = reinterpret_cast<std::uintptr_t>(array.data()) - range.begin;
  const auto owner = std::make_shared<const Array>(array);
  if (array.is_writable()) return {array.dtype(), shape, {}, static_cast<char*>(array.writable_data()) - before, owner};
  return {array.dtype(), shape, {}, static_cast<const char*>(array.data()) - before, owner};
}

std::vector<std::size_t> stored_axes(const Array& array) {
  const Strides& given = array.strides();
  std::vector<std::size_t> axes;
  axes.reserve(given.size());
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    if (array.shape()[axis] == 0 || (array.shape()[axis] > 1 && given[axis] != 0)) axes.push_back(axis);
  }
  const auto is_outer = [&](std::size_t a, std::size_t b) {
    return std::pair(-std::abs(given[a]), a) < std::pair(-std::abs(given[b]), b);
  };
  if (!std::is_sorted(axes.begin(), axes.end(), is_outer)) std::sort(axes.begin(), axes.end(), is_outer);
  return axes;
}

Array as_stored(const Array& array) {
  const std::vector<std::size_t> axes = stored_axes(array);
  Shape shape(axes.size());
  Strides strides(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    shape[i] = array.shape()[axes[i]];
    strides[i] = array.strides()[axes[i]];
  }
  return {array.dtype(), std::move(shape), std::move(strides), array.data()};
}

bool repeats_its_span(const Array& array) {
  const std::vector<std::size_t> axes = stored_axes(array);
  std::int64_t covered = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const std::int64_t step = std::abs(array.strides()[*axis]);
    if (step > covered) return false;
    covered += step * (array.shape()[*axis] - 1);
  }
  return array.size() > 0 && covered < array.size();
}

bool repeats_elements(const Array& array) {
  if (array.is_dense()) return false;
  std::vector<Steps> steps;
  std::int64_t distinct = 1;
  for (const std::size_t axis : stored_axes(array)) {
    steps.push_back({step_bytes(array, axis), 1 - array.shape()[axis], array.shape()[axis] - 1});
    distinct *= array.shape()[axis];
  }
  if (distinct < array.size()) return true;
  // The two elements' subscripts first differ along some axis.
  for (std::size_t first = 0; first < steps.size(); ++first) {
    steps[first].least = 1;
    if (can_reach(std::span(steps).subspan(first), 0, 0)) return true;
  }
  return false;
}

bool share_elements(const Array& a, const Array& b) {
  if (!may_overlap(a, b)) return false;
  // Forwards from the first byte of `a`, and backwards from the last of `b`. Steps of one length are taken together.
  std::map<std::int64_t, std::int64_t, std::greater<>> counts;
  for (const Array* array : {&a, &b}) {
    for (const std::size_t axis : stored_axes(*array)) counts[step_bytes(*array, axis)] += array->shape()[axis] - 1;
  }
  std::vector<Steps> steps;
  steps.reserve(counts.size());
  for (const auto& [bytes, count] : counts) steps.push_back({bytes, 0, count});
  const auto distance = static_cast<std::int64_t>(address_range(b).end - 1 - address_range(a).begin);
  const auto within_elements = static_cast<std::int64_t>(size_of(a.dtype()) + size_of(b.dtype()) - 2);
  return can_reach(steps, distance - within_elements, distance);
}

}  // namespace arrayjit
