#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "arrayjit/arrayjit.hpp"

/// The words that the examples are written in. Each example runs on every CPU backend, unless these say otherwise:
///
///     ARRAYJIT_TEST_BACKENDS="opencl sync_cuda"   runs them on those backends; a bare plugin means each scheduler
///     ARRAYJIT_TEST_ARCHITECTURE=sm_90            only compiles them, for that architecture of those backends
///     --test-suite=quick                          takes a few small ones, which between them use each kind of schedule
///     --test-suite-exclude=large                  leaves out those with too much data for a simulator
namespace arrayjit::examples {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// The program gives these results, of the same types and shapes. `tolerance` is relative to the largest finite value
/// in an expected array. If it is zero, even the sign of a zero must match.
void gives(std::string_view program, const Arguments& arguments, const Results& expected, double tolerance = 0);

/// The program, which is called p.aj, does not compile. The message has each of these parts.
void fails(std::string_view program, const Arguments& arguments, std::initializer_list<std::string_view> parts);

/// The program compiles, and these arguments make it fail, with a message that has each of these parts.
void fails_when_run(std::string_view program, const Arguments& arguments,
                    std::initializer_list<std::string_view> parts);

/// Makes arrays of one type.
struct Literal {
  DType type;

  Array operator()(double scalar) const;
  Array operator()(std::initializer_list<double> vector) const;
  /// `values` are in row-major order.
  Array operator()(const Shape& shape, const std::vector<double>& values) const;
  Array vector(std::int64_t length, const std::function<double(std::int64_t)>& element) const;
  Array matrix(std::int64_t rows, std::int64_t columns,
               const std::function<double(std::int64_t, std::int64_t)>& element) const;
};

inline constexpr Literal i8{DType::i8};
inline constexpr Literal i32{DType::i32};
inline constexpr Literal i64{DType::i64};
inline constexpr Literal u8{DType::u8};
inline constexpr Literal u64{DType::u64};
inline constexpr Literal f16{DType::f16};
inline constexpr Literal f32{DType::f32};
inline constexpr Literal f64{DType::f64};

/// f32 values spread over (-scale, scale). They depend only on the arguments.
Array noise(const Shape& shape, float scale = 1);

/// An element of a dense f32 matrix.
double at(const Array& matrix, std::int64_t row, std::int64_t column);

/// Of `term(k)` for `0 <= k < count`.
double sum(std::int64_t count, const std::function<double(std::int64_t)>& term);

/// The first `k` below `count` where `term(k)` is least.
std::int64_t argmin(std::int64_t count, const std::function<double(std::int64_t)>& term);

}  // namespace arrayjit::examples
