#include <doctest/doctest.h>

#include "conformance/examples.hpp"

namespace arrayjit::examples {
namespace {

TEST_CASE("the right side sees an array as it was, so a transpose works in place") {
  const Array x = noise({301, 301});
  gives(
      "inout x: f32[N, N]\n"
      "x[i, j] = x[j, i]",
      {{"x", x}}, {{"x", f32.matrix(301, 301, [&](auto i, auto j) { return at(x, j, i); })}});
}

TEST_CASE("an intermediate keeps its value when its input is overwritten") {
  gives(
      "inout x: f32[N]; out y\n"
      "t[i] = 2 * x[i]\n"
      "x[i] = 0\n"
      "y[i] = t[i] + x[i]",
      {{"x", f32({1, 2})}}, {{"x", f32({0, 0})}, {"y", f32({2, 4})}});
}

TEST_CASE("scalars and sizes take their values from the caller or their defaults") {
  gives(
      "in x: f32[N]; in gain: f32 = 2; in bias: f32; size K = 3; out y: f32[K]\n"
      "y[k] = gain * mean[i](x[i]) + bias * k",
      {{"x", f32({1, 3})}, {"bias", -0.5}, {"K", 2}}, {{"y", f32({4, 3.5})}});
}

TEST_CASE("keywords of this language and of C are fine as names") {
  gives(
      "in int, y0: f32[I]; out out, größe\n"
      "threadIdx[t0] = int[t0] + y0[t0]\n"
      "sum[for] = threadIdx[for] * 2\n"
      "out[asm] = sum[asm]\n"
      "größe = sum[j1](sum[j1])",
      {{"int", f32({1, 2})}, {"y0", f32({3, 4})}}, {{"out", f32({8, 12})}, {"größe", f32(20)}});
}

TEST_CASE("routines run in order and share the arrays") {
  gives(
      "inout w: f32[N]; out g\n"
      "routine gradient {\n  g[i] = 2 * w[i]\n}\n"
      "routine update {\n  w[i] -= 0.25 * g[i]\n}",
      {{"w", f32({2, 4})}}, {{"w", f32({1, 2})}, {"g", f32({4, 8})}});
}

TEST_CASE("a later routine may update an out") {
  gives(
      "in x: f32[N]; out g\n"
      "routine first {\n  g[i] = x[i]\n}\n"
      "routine second {\n  g[i] += 1\n}",
      {{"x", f32({2, 4})}}, {{"g", f32({3, 5})}});
}

// It also runs in a process of its own, where each plugin is loading its first library.
TEST_CASE("two plugins that load libraries each run their own" * doctest::skip(!HAS_GCCJIT) *
          doctest::test_suite("fresh process")) {
  const Function one = jit("out y: i32[1]\ny[i] = 1", {.backend = "sync_cc"});
  const Function two = jit("out y: i32[1]\ny[i] = 2", {.backend = "sync_gccjit"});
  CHECK(one().at("y").values<const int>()[0] == 1);
  CHECK(two().at("y").values<const int>()[0] == 2);
}

}  // namespace
}  // namespace arrayjit::examples
