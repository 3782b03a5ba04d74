#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <complex>

#include "conformance/examples.hpp"

namespace arrayjit::examples {
namespace {

TEST_CASE("integer division floors, and never traps") {
  const double low = -0x1p31;
  gives(
      "in a, b: i32[N]; out q, r\n"
      "q[i] = a[i] // b[i]; r[i] = a[i] % b[i]",
      {{"a", i32({low, 7, -7, 7, low})}, {"b", i32({-1, 0, 2, -2, 0})}},
      {{"q", i32({low, 0, -4, -4, 0})}, {"r", i32({0, 0, 1, -1, 0})}});
}

TEST_CASE("floats are not rewritten as if they were real numbers") {
  gives(
      "in a, b, c: f32[N]; out s, z, n\n"
      "s[i] = a[i] + (b[i] - c[i]); z[i] = 0 * a[i]; n[i] = -a[i]",
      {{"a", f32({1, inf, 0})}, {"b", f32({1e8, 0, 0})}, {"c", f32({1e8, 0, 0})}},
      {{"s", f32({1, inf, 0})}, {"z", f32({0, nan, 0})}, {"n", f32({-1, -inf, -0.0})}});
}

TEST_CASE("literals keep every bit") {
  gives(
      "in x: f64[N]; out y, z\n"
      "y[i] = x[i] * 0.30000000000000004; z[i] = x[i] * (1 / 3)",
      {{"x", f64({1})}}, {{"y", f64({0.30000000000000004})}, {"z", f64({1.0 / 3})}});
}

TEST_CASE("exp, log and tanh are right at the edges, in whole vectors and in the tail") {
  const auto repeated = [](const std::vector<double>& five) {
    return f32.vector(35, [&](auto i) { return five[i % 5]; });
  };
  gives(
      "in x: f32[N]; out e, l, t\n"
      "e[i] = exp(x[i]); l[i] = log(x[i]); t[i] = tanh(x[i])",
      {{"x", repeated({0, -inf, inf, nan, -1000})}},
      {{"e", repeated({1, 0, inf, nan, 0})},
       {"l", repeated({-inf, nan, inf, nan, nan})},
       {"t", repeated({0, -1, 1, nan, -1})}});
}

TEST_CASE("erf, sin, round and sigmoid are right for small and large arguments") {
  const auto table = [](double (*function)(double)) {
    return f32.vector(61, [=](auto i) { return function(static_cast<float>(i - 30) / 10); });
  };
  gives(
      "in x: f32[N]; out a, b, c, d\n"
      "a[i] = erf(x[i]); b[i] = sin(1024 * x[i]); c[i] = round(x[i]); d[i] = sigmoid(64 * x[i])",
      {{"x", table([](double x) { return x; })}},
      {{"a", table([](double x) { return std::erf(x); })},
       {"b", table([](double x) { return std::sin(1024 * x); })},
       {"c", table([](double x) { return std::nearbyint(x); })},
       {"d", table([](double x) { return 1 / (1 + std::exp(-64 * x)); })}},
      1e-6);
}

TEST_CASE("dividing pixels gives f32") {
  gives(
      "in p: u8[N]; out y\n"
      "y[i] = p[i] / 255",
      {{"p", u8({0, 255})}}, {{"y", f32({0, 1})}});
}

TEST_CASE("timestamps keep their digits beside floats") {
  gives(
      "in t: i64[N]; out late, m, last\n"
      "late[i] = i32(t[i] >= 1.7e9); m = mean[i](t[i]); last = argmax[i](where(t[i] > 0, t[i], -inf))",
      {{"t", i64({1699999999, 1700000000, 1700000001})}},
      {{"late", i32({0, 1, 1})}, {"m", f64(1.7e9)}, {"last", i64(2)}});
}

TEST_CASE("a negative power of an integer is an error, unless a guard avoids it") {
  const Arguments exponents{{"e", i32({2, -3})}};
  fails_when_run("in e; out y\ny[i] = 10 ** e[i]", exponents, {"p.aj:2:", "power -3"});
  gives("in e; out y\ny[i] = where(e[i] == -3, 0, 10 ** e[i])", exponents, {{"y", i32({100, 0})}});
}

TEST_CASE("narrow floats round to even on a store or a cast" * doctest::test_suite("quick")) {
  gives(
      "in x: f32[N]; tmp h: f16[N]; out a, b, c: f32[N]\n"
      "h[i] = x[i]; a[i] = h[i]; b[i] = bf16(x[i]); c[i] = f8e5m2(x[i])",
      {{"x", f32({2049, 2051, 70000, 1.125, nan})}},
      {{"a", f32({2048, 2052, inf, 1.125, nan})},
       {"b", f32({2048, 2048, 70144, 1.125, nan})},
       {"c", f32({2048, 2048, inf, 1, nan})}});
}

TEST_CASE("f8e4m3 has no infinity, so what overflows it is NaN") {
  gives("in x: f32[N]; tmp e: f8e4m3[N]; out y: f32[N]\ne[i] = x[i]; y[i] = e[i]",
        {{"x", f32({1.0625, 0x1p-9, -464, 465, inf, nan})}}, {{"y", f32({1, 0x1p-9, -448, nan, nan, nan})}});
}

TEST_CASE("narrow integers widen to compute, and wrap on a store") {
  gives(
      "in x: u8[N]; out d, s; out w: i8[N]\n"
      "d[i] = x[i] * 2; s = sum[i](x[i]); w[i] = x[i]",
      {{"x", u8({200, 100})}}, {{"d", i32({400, 200})}, {"s", i64(300)}, {"w", i8({-56, 100})}});
}

TEST_CASE("a cast from float to integer truncates and saturates") {
  gives(
      "in x: f32[N]; out y\n"
      "y[i] = i32(x[i])",
      {{"x", f32({1e20, -1e20, nan, -2.9})}}, {{"y", i32({0x1p31 - 1, -0x1p31, 0, -2})}});
}

TEST_CASE("u64 converts to and from floats above the range of i64") {
  gives(
      "in x: u64[N]; out f, b\n"
      "f[i] = f64(x[i]); b[i] = u64(f32(x[i]))",
      {{"x", u64({0x1p63, 3})}}, {{"f", f64({0x1p63, 3})}, {"b", u64({0x1p63, 3})}});
}

TEST_CASE("bits are shifted, masked and counted, and a count past the width leaves none") {
  gives(
      "in x: i32[N]; in by: i32[N]; out left, right, mixed, ones\n"
      "left[i] = x[i] << by[i]; right[i] = x[i] >> by[i]\n"
      "mixed[i] = (x[i] & 0xf0 | 1) ^ ~by[i]; ones[i] = popcount(x[i])",
      {{"x", i32({53, -8, -1, 240})}, {"by", i32({4, 1, 32, 33})}},
      {{"left", i32({848, -16, 0, 0})},
       {"right", i32({3, -4, -1, 0})},
       {"mixed", i32({-54, -241, -210, -209})},
       {"ones", i32({4, 29, 32, 4})}});
}

TEST_CASE("complex numbers are multiplied, divided and summed") {
  const std::array<std::complex<float>, 2> z{{{3, 4}, {0, -1}}};
  gives(
      "in z: c64[N]; out re, im, energy\n"
      "w[i] = z[i] * z[i] / (1 + 1j)\n"
      "re[i] = real(w[i]); im[i] = imag(w[i]); energy = real(sum[i](z[i] * conj(z[i])))",
      {{"z", view(z.data(), {2})}}, {{"re", f32({8.5, -0.5})}, {"im", f32({15.5, 0.5})}, {"energy", f32(26)}}, 1e-6);
}

TEST_CASE("random numbers have the right moments" * doctest::test_suite("large")) {
  gives(
      "size N = 200000; out m: f32[3]\n"
      "m[0] = 2 * mean[i < N](uniform(7, i))\n"
      "m[1] = 1 + mean[i < N](normal(7, i))\n"
      "m[2] = mean[i < N](normal(8, i) ** 2)",
      {}, {{"m", f32({1, 1, 1})}}, 0.02);
}

}  // namespace
}  // namespace arrayjit::examples
