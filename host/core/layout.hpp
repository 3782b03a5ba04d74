#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "arrayjit/array.hpp"

namespace arrayjit {

/// The bytes in a dense array. Throws `Error` if an extent is negative or the count overflows.
std::size_t byte_size(DType type, std::span<const std::int64_t> shape);

/// What the address of an element must be a multiple of. A complex number is aligned as its parts are.
std::size_t alignment_of(DType type);

/// The strides of a dense array, whose shape `byte_size` accepts.
Strides row_major_strides(std::span<const std::int64_t> shape);

/// Whether the spans of memory that hold two arrays' elements meet. Interleaved arrays count as overlapping.
bool may_overlap(const Array& a, const Array& b);

/// That span, as a dense vector. The array is not empty.
Array span_of(const Array& array);

/// The axes along which an array's elements differ, in the order that they have in memory.
std::vector<std::size_t> stored_axes(const Array& array);

/// A read-only view with only those axes. A transposed or broadcast view of a dense array is thus dense again.
Array as_stored(const Array& array);

/// Whether an array has more elements than its span, and leaves none of that out, as a broadcast or windows do.
bool repeats_its_span(const Array& array);

// These two are exact.
/// Whether two of an array's elements lie in one place.
bool repeats_elements(const Array& array);
/// Whether two arrays have any memory in common.
bool share_elements(const Array& a, const Array& b);

}  // namespace arrayjit
