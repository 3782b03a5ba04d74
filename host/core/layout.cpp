#include "core/layout.hpp"

#include <fmt/core.h>

#include <algorithm>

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

}  // namespace arrayjit
