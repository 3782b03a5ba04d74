#pragma once

#include <functional>

#include "arrayjit/arrayjit.hpp"

/// Making inputs, checking results and timing. A wrong result is an exception that says where.
namespace arrayjit::benchmark {

/// f32 values from `low` up to 1, the same in every run.
Array uniform(const Shape& shape, float low);

/// `got` must be as near `expected` as f32 sums in another order are.
void require_close(const Array& got, const Array& expected);

/// Compares an element of each row and of each column with the product of square matrices in f64. TF32 fails this.
void require_product(const Array& got, const Array& a, const Array& b);

/// The median seconds for one call of `submit`, in batches that each end with `wait` and last at least `least_seconds`.
double seconds_each(const std::function<void()>& submit, const std::function<void()>& wait, double least_seconds);

}  // namespace arrayjit::benchmark
