#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "arrayjit/array.hpp"
#include "arrayjit/error.hpp"

/// Checks that an expression throws an `Error` whose message holds `part`.
#define CHECK_REFUSED(expression, part) \
  CHECK_THROWS_WITH_AS(expression, doctest::Contains(std::string(part).c_str()), arrayjit::Error)

namespace arrayjit {

/// All but the complex ones.
inline const std::vector<DType> every_dtype{DType::boolean, DType::i8,   DType::i16, DType::i32, DType::i64,
                                            DType::u8,      DType::u16,  DType::u32, DType::u64, DType::f8e5m2,
                                            DType::f16,     DType::bf16, DType::f32, DType::f64, DType::f8e4m3};

/// An array that owns a copy of the values: a vector, unless a shape is given.
template <typename T>
Array array_of(const std::vector<T>& values, const Shape& shape = {}) {
  Array array(dtype_of<T>(), shape.empty() ? Shape{std::ssize(values)} : shape);
  REQUIRE(array.size() == std::ssize(values));
  std::copy(values.begin(), values.end(), array.values<T>().begin());
  return array;
}

/// The elements in row-major order, converted.
template <typename T = double>
std::vector<T> elements_of(const Array& array) {
  const Array dense = convert(array, dtype_of<T>()).dense();
  return {dense.values<const T>().begin(), dense.values<const T>().end()};
}

}  // namespace arrayjit
