#include "core/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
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

/// With a `period` in bytes, the axes that step by whole periods are left out.
AddressRange address_range(const Array& array, std::size_t period = 0) {
  const std::size_t element = size_of(array.dtype());
  const auto origin = reinterpret_cast<std::uintptr_t>(array.data());
  AddressRange range{origin, origin + element};
  for (std::size_t axis = 0; axis < array.shape().size(); ++axis) {
    if (period != 0 && std::abs(array.strides()[axis]) * element % period == 0) continue;
    const std::int64_t reach = (array.shape()[axis] - 1) * array.strides()[axis];
    (reach < 0 ? range.begin : range.end) += static_cast<std::uintptr_t>(reach) * element;
  }
  return range;
}

/// Whether each axis steps over all of those with shorter strides, as in any slice or transpose of a dense array.
bool has_nested_axes(const Array& array) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t axis = 0; axis < array.shape().size(); ++axis) {
    if (array.shape()[axis] > 1) axes.emplace_back(std::abs(array.strides()[axis]), array.shape()[axis]);
  }
  std::sort(axes.begin(), axes.end());
  std::int64_t reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (stride <= reach) return false;
    reach += stride * (extent - 1);
  }
  return true;
}

/// Whether two arrays keep to different parts of each stride of `a`, as different columns of one matrix do.
bool take_turns(const Array& a, const Array& b) {
  return std::ranges::any_of(a.strides(), [&](std::int64_t stride) {
    const std::size_t period = std::abs(stride) * size_of(a.dtype());
    if (period == 0) return false;
    const AddressRange first = address_range(a, period);
    const AddressRange second = address_range(b, period);
    const std::size_t offset = (second.begin % period + period - first.begin % period) % period;
    return offset >= first.end - first.begin && offset + (second.end - second.begin) <= period;
  });
}

/// Of every element of an array that is not empty, lowest first.
std::vector<std::uintptr_t> sorted_addresses(const Array& array) {
  std::vector<std::uintptr_t> addresses{address_range(array).begin};
  addresses.reserve(static_cast<std::size_t>(array.size()));
  for (std::size_t axis = array.shape().size(); axis-- > 0;) {
    const std::size_t inner = addresses.size();
    const std::size_t step = std::abs(array.strides()[axis]) * size_of(array.dtype());
    for (std::size_t i = 0; i < inner * (array.shape()[axis] - 1); ++i) addresses.push_back(addresses[i] + step);
  }
  if (!std::is_sorted(addresses.begin(), addresses.end())) std::sort(addresses.begin(), addresses.end());
  return addresses;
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

bool repeats_elements(const Array& array) {
  if (array.is_dense() || has_nested_axes(array)) return false;
  const auto [begin, end] = address_range(array);
  if (end - begin < byte_size(array.dtype(), array.shape())) return true;
  const std::vector<std::uintptr_t> addresses = sorted_addresses(array);
  return std::adjacent_find(addresses.begin(), addresses.end()) != addresses.end();
}

bool share_elements(const Array& a, const Array& b) {
  if (!may_overlap(a, b)) return false;
  if (a.data() == b.data() || (a.is_dense() && b.is_dense())) return true;
  if (take_turns(a, b) || take_turns(b, a)) return false;
  const std::vector<std::uintptr_t> in_b = sorted_addresses(b);
  auto next = in_b.begin();
  for (const std::uintptr_t address : sorted_addresses(a)) {
    while (next != in_b.end() && *next + size_of(b.dtype()) <= address) ++next;
    if (next != in_b.end() && *next < address + size_of(a.dtype())) return true;
  }
  return false;
}

}  // namespace arrayjit
