#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "conformance/examples.hpp"

namespace arrayjit::examples {
namespace {

TEST_CASE("a range on a target leaves the rest as it was" * doctest::test_suite("quick")) {
  gives(
      "inout x: f32[N]; index length < N + 1; out y: f32[N]; out t: i32[3, 3]\n"
      "y[i < length] = 2 * x[i]\n"
      "x[1 <= i < N - 1] = x[i - 1] + x[i + 1]\n"
      "t[i, i < j < 3] = 10 * i + j",
      {{"x", f32({1, 2, 4, 8})}, {"length", 2}},
      {{"x", f32({1, 5, 10, 8})}, {"y", f32({2, 4, 0, 0})}, {"t", i32({3, 3}, {0, 1, 2, 0, 0, 12, 0, 0, 0})}});
}

TEST_CASE("ranges from data give a sparse product, and fail at once outside their arrays") {
  const char* program =
      "in row: i64[R + 1]; in column, value, x; out y: f32[R]\n"
      "y[r] = sum[row[r] <= p < row[r + 1]](value[p] * x[column[p]])";
  const auto with_rows = [](const Array& row) {
    return Arguments{{"row", row}, {"column", i32({0, 2, 1})}, {"value", f32({1, 2, 3})}, {"x", f32({10, 20, 30})}};
  };
  gives(program, with_rows(i64({0, 2, 2, 3})), {{"y", f32({70, 0, 60})}});
  fails_when_run(program, with_rows(i64({0, 2, 2, 0x1p62})), {"p.aj:2:", "out of range for axis 0 of value"});
  fails_when_run(program, with_rows(i64({-0x1p63, 2, 2, 3})), {"p.aj:2:", "out of range for axis 0 of value"});
}

TEST_CASE("a reduction runs forwards or backwards along an axis") {
  constexpr std::int64_t n = 1003;
  const auto x = [](std::int64_t i) { return static_cast<double>(i * 37 % 101 - 50); };
  gives(
      "in x: i32[N]; out s, at: i64[N]\n"
      "s[i] = sum[j < i + 1](x[j])\n"
      "at[i] = argmin[i <= j < N](x[j])",
      {{"x", i32.vector(n, x)}},
      {{"s", i64.vector(n, [&](auto i) { return sum(i + 1, x); })},
       {"at", i64.vector(n, [&](auto i) { return i + argmin(n - i, [&](auto k) { return x(i + k); }); })}});
}

TEST_CASE("a loop carries each row through time" * doctest::test_suite("quick")) {
  const Array x = noise({20, 19});
  const auto y = [&](auto t, auto c) { return sum(t + 1, [&](auto s) { return std::pow(0.5, t - s) * at(x, s, c); }); };
  gives(
      "in x: f32[T, C]; out y: f32[T, C]\n"
      "y[0, c] = x[0, c]\n"
      "for 1 <= t < T { y[t, c] = y[t - 1, c] / 2 + x[t, c] }",
      {{"x", x}}, {{"y", f32.matrix(20, 19, y)}}, 1e-6);
}

TEST_CASE("loops over shrinking ranges solve a linear system") {
  constexpr std::int64_t n = 13;
  const Array off_diagonal = noise({n, n});
  const auto a = [&](auto i, auto j) { return at(off_diagonal, i, j) + (i == j ? n : 0); };
  const auto b = [&](auto i) { return sum(n, [&](auto j) { return a(i, j) * j; }); };
  gives(
      "in matrix: f32[N, N]; in b: f32[N]; out x: f32[N]\n"
      "a[i, j] = matrix[i, j]\n"
      "for k < N { a[k < i < N, k] /= a[k, k]; a[k < i < N, k < j < N] -= a[i, k] * a[k, j] }\n"
      "for i < N { x[i] = b[i] - sum[k < i](a[i, k] * x[k]) }\n"
      "for i < N reversed { x[i] = (x[i] - sum[i < k < N](a[i, k] * x[k])) / a[i, i] }",
      {{"matrix", f32.matrix(n, n, a)}, {"b", f32.vector(n, b)}}, {{"x", f32.vector(n, [](auto i) { return i; })}},
      1e-5);
}

TEST_CASE("a while loop runs until its condition fails, or a check does") {
  gives(
      "in start: i64; out steps: i32; n = start\n"
      "while n != 1 { if n % 2 == 0 { n = n // 2 } else { n = 3 * n + 1 }; steps += 1 }",
      {{"start", i64(27)}}, {{"steps", i32(111)}});
  fails_when_run("in x: i32[N]; out k: i64\nwhile x[k] != 7 { k += 1 }", {{"x", i32({1, 2})}},
                 {"p.aj:2:9", "subscript 2 is out of range"});
}

TEST_CASE("a sort is stable, with the zeros equal and NaN last" * doctest::test_suite("quick")) {
  gives("in x; out y, at\ny[r] = sort[i](x[i])[r]; at[r] = argsort[i](x[i])[r]",
        {{"x", f32({3, nan, 0, 3, -inf, -0.0})}},
        {{"y", f32({-inf, 0, -0.0, 3, 3, nan})}, {"at", i64({4, 2, 5, 0, 3, 1})}});
}

TEST_CASE("a sort gives the first few of each row, or its median") {
  constexpr std::int64_t n = 301;
  const Array x = noise({5, n});
  const auto position = [&](std::int64_t row, std::int64_t rank) {
    std::vector<std::int64_t> order(n);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::int64_t j) { return std::pair(at(x, row, j), j); });
    return order[rank];
  };
  gives(
      "in x: f32[M, N]; out least, median\n"
      "least[i, r < 4] = argsort[j](x[i, j])[r]\n"
      "median[i] = sort[j](x[i, j])[N // 2]",
      {{"x", x}},
      {{"least", i64.matrix(5, 4, position)},
       {"median", f32.vector(5, [&](auto i) { return at(x, i, position(i, n / 2)); })}});
}

TEST_CASE("a function is called for each layer, and an error in it names the call") {
  const char* program =
      "in x: f32[N]; in w: f32[L, N, N]; in layers: i64; out h\n"
      "def leaky(v) = max(v, v / 4)\n"
      "def layer(x, w) -> y { y[o] = leaky(sum[i](w[o, i] * x[i])) }\n"
      "h[i] = x[i]\n"
      "for k < layers { h = layer(h, w[k]) }";
  const auto with_layers = [](double count) {
    return Arguments{{"x", f32({1, 2})}, {"w", f32({2, 2, 2}, {1, 1, 0, -2, 2, 0, 1, 7})}, {"layers", i64(count)}};
  };
  gives(program, with_layers(2), {{"h", f32({6, -1})}});
  fails_when_run(program, with_layers(3), {"p.aj:5:33", "subscript 2 is out of range for axis 0 of w"});
  fails_when_run("in x, k; out y\ndef pick(v, n) -> s { s = v[n] }\ny = pick(x, k)",
                 {{"x", f32({1, 2})}, {"k", i64(2)}},
                 {"p.aj:2:29: error: subscript 2", "p.aj:3:5: note: in this call of pick"});
}

TEST_CASE("a gradient goes back through a loop, and adds up where a gather took an element twice") {
  gives(
      "in w: f32[N]; in at: i32[T]; out slope: f32[N]; out h: f32[T]\n"
      "h[0] = w[at[0]]\n"
      "for 1 <= t < T { h[t] = h[t - 1] * w[at[t]] }\n"
      "loss = h[T - 1]\n"
      "slope[i] = grad(loss, w[i])",
      {{"w", f32({2, 3, 5})}, {"at", i32({0, 2, 0})}}, {{"slope", f32({20, 0, 4})}, {"h", f32({2, 10, 20})}});
}

}  // namespace
}  // namespace arrayjit::examples
