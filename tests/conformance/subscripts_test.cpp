#include <doctest/doctest.h>

#include "conformance/examples.hpp"

namespace arrayjit::examples {
namespace {

TEST_CASE("a repeated index takes a diagonal") {
  gives(
      "in x; out d, t\n"
      "d[i, j] = x[i, i, j]\n"
      "t = sum[i, j](x[i, i, j])",
      {{"x", f32({2, 2, 4}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})}},
      {{"d", f32({2, 4}, {0, 1, 2, 3, 12, 13, 14, 15})}, {"t", f32(60)}});
}

TEST_CASE("strided subscripts pool, and leave an odd column out") {
  gives(
      "in x: f32[H, W]; out y: f32[H // 2, W // 2]\n"
      "y[i, j] = sum[r < 2, s < 2](x[2 * i + r, 2 * j + s])",
      {{"x", f32({2, 5}, {1, 2, 3, 4, 9, 5, 6, 7, 8, 9})}}, {{"y", f32({1, 2}, {14, 22})}});
}

TEST_CASE("a stencil takes its range from the target") {
  gives(
      "in x: f32[N]; out y: f32[N - 1]\n"
      "y[i] = x[i + 1] - x[i]",
      {{"x", f32({1, 3, 7})}}, {{"y", f32({2, 4})}});
}

TEST_CASE("quotients and remainders reshape and roll") {
  gives(
      "in x: i32[R, C]; out y: i32[R * C]; out z\n"
      "y[i] = x[i // C, i % C]\n"
      "z[i, j < C] = x[i, (j - 1) % C]",
      {{"x", i32({2, 3}, {1, 2, 3, 4, 5, 6})}},
      {{"y", i32({1, 2, 3, 4, 5, 6})}, {"z", i32({2, 3}, {3, 1, 2, 6, 4, 5})}});
}

TEST_CASE("statements fill parts of a result, and the rest is zero") {
  gives(
      "in a: f32[N]; in b: f32[M]; out y: f32[N + M + 1]\n"
      "y[i < N] = a[i]\n"
      "y[N + j] = b[j]",
      {{"a", f32({1, 2})}, {"b", f32({3})}}, {{"y", f32({1, 2, 3, 0})}});
}

TEST_CASE("indices are values") {
  gives(
      "size N = 3; out y, h\n"
      "y[i < N, j < N] = i * N + j\n"
      "h[i < N] = i / 2",
      {}, {{"y", i64({3, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 8})}, {"h", f32({0, 0.5, 1})}});
}

TEST_CASE("pad gives its value outside the array" * doctest::test_suite("quick")) {
  gives(
      "in x: f32[N]; out y\n"
      "y[i] = pad(x[i - 1], 0) + x[i] + pad(x[i + 1], 10)",
      {{"x", f32({1, 2, 3})}}, {{"y", f32({3, 6, 15})}});
}

TEST_CASE("where guards a subscript") {
  gives(
      "in x: f32[N]; out y\n"
      "y[i] = x[i] - where(i > 0, x[i - 1], 0)",
      {{"x", f32({1, 3, 7})}}, {{"y", f32({1, 2, 4})}});
}

TEST_CASE("a run-time index picks a row and ends a range") {
  gives(
      "in x: f32[S, D]; index step < S; out y, z\n"
      "y[d] = x[step, d]\n"
      "z[d] = sum[s < step + 1](x[s, d])",
      {{"x", f32({3, 2}, {1, 2, 3, 4, 5, 6})}, {"step", 1}}, {{"y", f32({3, 4})}, {"z", f32({4, 6})}});
}

TEST_CASE("a gather does not check the side that where leaves out") {
  gives(
      "in table: f32[V]; in ids: i32[N]; out y\n"
      "y[n] = where(ids[n] >= 0, table[ids[n]], -1)",
      {{"table", f32({5, 6})}, {"ids", i32({1, -100, 0})}}, {{"y", f32({6, -1, 5})}});
}

TEST_CASE("a histogram loses no colliding update" * doctest::test_suite("large")) {
  gives(
      "in ids: u8[N]; out counts: i32[7]\n"
      "counts[ids[n]] += 1",
      {{"ids", u8.vector(300'001, [](auto n) { return n % 7; })}},
      {{"counts", i32({42858, 42858, 42857, 42857, 42857, 42857, 42857})}});
}

TEST_CASE("an affine target may collide" * doctest::test_suite("quick")) {
  gives(
      "in w: f32[N]; in h: f32[M]; out c: f32[N + M - 1]\n"
      "c[j + k] += w[j] * h[k]",
      {{"w", f32({1, 2})}, {"h", f32({1, 2, 3})}}, {{"c", f32({1, 4, 7, 6})}});
}

}  // namespace
}  // namespace arrayjit::examples
