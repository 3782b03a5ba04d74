#include "measure.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>
#include <span>
#include <sstream>
#include <vector>

namespace arrayjit::benchmark {
namespace {

/// Relative to the largest expected value. It lies between the errors of reordered f32 sums and of TF32.
constexpr double tolerance = 5e-5;
constexpr std::size_t batches = 5;

/// `position` gives the element of the result that a compared value is.
void require_values(std::span<const double> got, std::span<const double> expected,
                    const std::function<std::int64_t(std::size_t)>& position) {
  double largest = 0;
  for (const double value : expected) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (got[i] == expected[i] || std::abs(got[i] - expected[i]) <= tolerance * largest) continue;
    std::ostringstream message;
    message << "element " << position(i) << " is " << got[i] << ", not " << expected[i];
    throw Error(message.str());
  }
}

}  // namespace

Array uniform(const Shape& shape, float low) {
  static std::minstd_rand generator;
  std::uniform_real_distribution<float> distribution(low, 1);
  Array array(DType::f32, shape);
  for (float& value : array.values<float>()) value = distribution(generator);
  return array;
}

void require_close(const Array& got, const Array& expected) {
  require_values(convert(got, DType::f64).values<const double>(), convert(expected, DType::f64).values<const double>(),
                 [](std::size_t i) { return static_cast<std::int64_t>(i); });
}

void require_product(const Array& got, const Array& a, const Array& b) {
  const std::int64_t n = a.shape()[0];
  const auto left = a.values<const float>();
  const auto right = b.values<const float>();
  std::vector<std::int64_t> columns(n);
  std::iota(columns.begin(), columns.end(), 0);
  std::shuffle(columns.begin(), columns.end(), std::minstd_rand());
  const auto position = [&](std::size_t row) { return static_cast<std::int64_t>(row) * n + columns[row]; };

  std::vector<double> sampled(n);
  std::vector<double> expected(n);
  for (std::int64_t row = 0; row < n; ++row) {
    sampled[row] = got.values<const float>()[position(row)];
    for (std::int64_t k = 0; k < n; ++k) expected[row] += double{left[row * n + k]} * right[k * n + columns[row]];
  }
  require_values(sampled, expected, position);
}

double seconds_each(const std::function<void()>& submit, const std::function<void()>& wait, double least_seconds) {
  const auto time_batch = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) submit();
    wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  time_batch(1);
  int calls = 1;
  while (time_batch(calls) < least_seconds) calls *= 2;
  std::array<double, batches> times{};
  for (double& time : times) time = time_batch(calls) / calls;
  std::sort(times.begin(), times.end());
  return times[batches / 2];
}

}  // namespace arrayjit::benchmark
