#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "arrayjit/dtype.hpp"
#include "arrayjit/export.hpp"

namespace arrayjit {

using Shape = std::vector<std::int64_t>;

/// The distance between neighbours along each axis, in elements. Zero and negative strides are valid.
using Strides = std::vector<std::int64_t>;

namespace detail {
template <typename T>
concept Number = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::same_as<const T, const std::complex<float>> ||
                 std::same_as<const T, const std::complex<double>>;
}  // namespace detail

/// The `DType` of a C++ number type.
template <detail::Number T>
constexpr DType dtype_of() {
  if constexpr (std::same_as<std::remove_cv_t<T>, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_class_v<T>) {
    return sizeof(T) == 8 ? DType::c64 : DType::c128;
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == 4 ? DType::f32 : DType::f64;
  } else if constexpr (std::is_signed_v<T>) {
    return sizeof(T) == 1 ? DType::i8 : sizeof(T) == 2 ? DType::i16 : sizeof(T) == 4 ? DType::i32 : DType::i64;
  } else {
    return sizeof(T) == 1 ? DType::u8 : sizeof(T) == 2 ? DType::u16 : sizeof(T) == 4 ? DType::u32 : DType::u64;
  }
}

/// Elements in host memory, with a type and a shape. A handle: copies share the elements. One that has been moved from
/// may only be assigned to or destroyed.
class ARRAYJIT_API Array {
public:
  /// A new array of zeros, in row-major order.
  Array(DType type, Shape shape);

  /// An array over existing memory, which is row-major if `strides` is empty. `data` addresses the element whose
  /// subscripts are all zero, and must stay valid while any copy of the array lives: `owner` is held that long.
  Array(DType type, Shape shape, Strides strides, void* data, std::shared_ptr<const void> owner = {});

  /// The same, read-only.
  Array(DType type, Shape shape, Strides strides, const void* data, std::shared_ptr<const void> owner = {});

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  bool is_writable() const { return writable_; }
  const void* data() const { return data_; }

  /// Throws if the array is read-only.
  void* writable_data() const;

  /// The number of elements.
  std::int64_t size() const;

  /// Whether the elements are in row-major order, with no gaps, and aligned for their type.
  bool is_dense() const;

  /// This array if it is dense, else a dense copy.
  Array dense() const;

  /// Copies in the elements of an array of the same type and shape, which may overlap this one.
  void assign(const Array& source) const;

  /// The elements of a dense array of `T`; ask for `const T` to read a read-only one. Throws otherwise.
  /// The span does not hold the elements, so keep the array in a variable before you loop over it.
  template <typename T>
  std::span<T> values() const {
    return {static_cast<T*>(dense_data(dtype_of<T>(), !std::is_const_v<T>)), static_cast<std::size_t>(size())};
  }

private:
  void* dense_data(DType expected, bool for_writing) const;

  DType dtype_;
  Shape shape_;
  Strides strides_;
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
  bool writable_ = true;
};

/// An array over the caller's memory, with no copy. Read-only if `T` is const.
template <typename T>
Array view(T* data, Shape shape, Strides strides = {}) {
  return Array(dtype_of<T>(), std::move(shape), std::move(strides), data);
}

/// The elements as another type: `array` itself if it has that type, else a dense copy. Floats round once, to nearest
/// even. Throws, naming the element, if any more would be lost: 2.5 as an i32, 300 as a u8, 1e39 as an f32.
/// Complex elements convert only to a complex type.
ARRAYJIT_API Array convert(const Array& array, DType type);

}  // namespace arrayjit
