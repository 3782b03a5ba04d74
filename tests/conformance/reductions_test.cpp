#include <doctest/doctest.h>

#include <cmath>
#include <cstring>

#include "conformance/examples.hpp"

namespace arrayjit::examples {
namespace {

void check_matrix_product(std::int64_t rows, std::int64_t depth, std::int64_t columns) {
  const Array a = noise({rows, depth});
  const Array b = noise({depth, columns}, 2);
  const auto c = [&](auto i, auto j) { return sum(depth, [&](auto k) { return at(a, i, k) * at(b, k, j); }); };
  gives(
      "in a: f32[M, K]; in b: f32[K, N]; out c\n"
      "c[i, j] = sum[k](a[i, k] * b[k, j])",
      {{"a", a}, {"b", b}}, {{"c", f32.matrix(rows, columns, c)}}, 1e-5);
}

TEST_CASE("a matrix product is right at awkward sizes" * doctest::test_suite("quick")) {
  check_matrix_product(1, 1, 1);
  check_matrix_product(7, 300, 17);
  check_matrix_product(131, 67, 95);
}

TEST_CASE("a matrix product may have an axis of size zero") {
  check_matrix_product(2, 0, 3);
  check_matrix_product(0, 4, 3);
}

TEST_CASE("a product accumulates into an inout") {
  const Array a = noise({9, 5});
  const Array b = noise({5, 11});
  const Array c = noise({9, 11});
  const auto after = [&](auto i, auto j) {
    return at(c, i, j) + sum(5, [&](auto k) { return at(a, i, k) * at(b, k, j); });
  };
  gives(
      "in a: f32[M, K]; in b: f32[K, N]; inout c: f32[M, N]\n"
      "c[i, j] += sum[k](a[i, k] * b[k, j])",
      {{"a", a}, {"b", b}, {"c", c}}, {{"c", f32.matrix(9, 11, after)}}, 1e-5);
}

TEST_CASE("a softmax of large values does not overflow" * doctest::test_suite("quick")) {
  const Array x = noise({13, 37}, 200);
  const auto y = [&](auto n, auto d) {
    return 1 / sum(37, [&](auto k) { return std::exp(at(x, n, k) - at(x, n, d)); });
  };
  gives(
      "in x: f32[N, D]; out y  # a comment\n"
      "m[n] = max[d](x[n, d])\n"
      "e[n, d] = exp(x[n, d] - m[n])\n"
      "y[n, d] = e[n, d] / sum[k](e[n, k])",
      {{"x", x}}, {{"y", f32.matrix(13, 37, y)}}, 1e-5);
}

TEST_CASE("an argmin over a sum finds the nearest neighbour" * doctest::test_suite("quick")) {
  const Array p = noise({33, 5});
  const Array q = noise({70, 5});
  const auto distance = [&](auto i, auto j) {
    return sum(5, [&](auto d) { return std::pow(at(p, i, d) - at(q, j, d), 2); });
  };
  const auto best = [&](auto i) { return argmin(70, [&](auto j) { return distance(i, j); }); };
  gives(
      "in p: f32[N, D]; in q: f32[M, D]; out best\n"
      "best[i] = argmin[j](sum[d]((p[i, d] - q[j, d]) ** 2))",
      {{"p", p}, {"q", q}}, {{"best", i64.vector(33, best)}});
}

TEST_CASE("NaN wins max, min, argmax and relu") {
  const Array x = noise({3, 41});
  for (const int position : {0, 41 + 19, 41 + 40}) x.values<float>()[position] = nan;
  const auto highest = argmin(41, [&](auto j) { return -at(x, 2, j); });
  const auto lowest = argmin(41, [&](auto j) { return at(x, 2, j); });
  gives(
      "in x; out hi, lo, at, r\n"
      "hi[i] = max[j](x[i, j]); lo[i] = min[j](x[i, j])\n"
      "at[i] = argmax[j](x[i, j]); r[i, j] = relu(x[i, j])",
      {{"x", x}},
      {{"hi", f32({nan, nan, at(x, 2, highest)})},
       {"lo", f32({nan, nan, at(x, 2, lowest)})},
       {"at", i64({0, 19, static_cast<double>(highest)})},
       {"r", f32.matrix(3, 41, [&](auto i, auto j) { return at(x, i, j) < 0 ? 0 : at(x, i, j); })}},
      1e-9);
}

TEST_CASE("argmax gives the first extreme" * doctest::test_suite("quick")) {
  gives(
      "in x; out at\n"
      "at = argmax[i](x[i])",
      {{"x", i32.vector(71, [](auto i) { return i < 11 ? 0 : 5; })}}, {{"at", i64(11)}});
}

TEST_CASE("a reduction over nothing gives its identity") {
  gives(
      "in x; out s, p, m\n"
      "s = sum[i](x[i]); p = prod[i](x[i]); m = max[i](x[i])",
      {{"x", Array(DType::f32, {0})}}, {{"s", f32(0)}, {"p", f32(1)}, {"m", f32(-inf)}});
}

TEST_CASE("the range of a reduction may use an enclosing index") {
  gives(
      "in x: i32[N]; out y: i64[N]\n"
      "y[i] = sum[j < i + 1](x[j])",
      {{"x", i32({1, 2, 3})}}, {{"y", i64({1, 3, 6})}});
}

TEST_CASE("a sum of f16 does not stall at 2048") {
  gives(
      "in x: f16[N, 2]; out y: f16[2]\n"
      "y[j] = sum[i](x[i, j])",
      {{"x", f16.matrix(3000, 2, [](auto, auto) { return 1; })}}, {{"y", f16({3000, 3000})}});
}

TEST_CASE("twenty million f32 ones sum to 2e7 down a column" * doctest::test_suite("large")) {
  const Array ones(DType::u8, {20'000'000, 2});
  std::memset(ones.writable_data(), 1, ones.size());
  gives(
      "in x: u8[N, 2]; out y\n"
      "y[j] = sum[i](f32(x[i, j]))",
      {{"x", ones}}, {{"y", f32({2e7, 2e7})}});
}

}  // namespace
}  // namespace arrayjit::examples
