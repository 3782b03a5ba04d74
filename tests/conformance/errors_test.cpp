#include <doctest/doctest.h>

#include "conformance/examples.hpp"

namespace arrayjit::examples {
namespace {

TEST_CASE("sizes that disagree are both given") {
  fails(
      "in a: f32[M, K]; in b: f32[K, N]; out c\n"
      "c[i, j] = sum[k](a[i, k] * b[k, j])",
      {{"a", noise({2, 64})}, {"b", noise({32, 2})}}, {" 64", " 32"});
}

TEST_CASE("size 1 does not broadcast") {
  fails(
      "in a, b; out y\n"
      "y[i] = a[i] + b[i]",
      {{"a", noise({3})}, {"b", noise({1})}}, {"p.aj:2:"});
}

TEST_CASE("a forgotten sum is suggested") {
  fails(
      "in a, b; out c\n"
      "c[i, j] = a[i, k] * b[k, j]",
      {{"a", noise({2, 2})}, {"b", noise({2, 2})}}, {"p.aj:2:", "sum[k]"});
}

TEST_CASE("an update sums nothing by accident") {
  fails(
      "inout w: f32[N]; in g: f32[N]\n"
      "w[i] -= g[j]",
      {{"w", noise({2})}, {"g", noise({2})}}, {"p.aj:2:"});
}

TEST_CASE("a misspelt update does not make a new array") {
  fails(
      "inout w: f32[N]; in g: f32[N]\n"
      "W[i] -= g[i]",
      {{"w", noise({2})}, {"g", noise({2})}}, {"p.aj:2:", "W"});
}

TEST_CASE("a subscript that must leave its array is refused") {
  fails(
      "in x: f32[N]; out y: f32[N]\n"
      "y[i] = x[i + 1]",
      {{"x", noise({4})}}, {"p.aj:2:"});
}

TEST_CASE("a syntax error gives its line") {
  fails(
      "in x; out y\n"
      "\n"
      "y[i] = x[i] +* 2",
      {{"x", noise({4})}}, {"p.aj:3:"});
}

TEST_CASE("an input cannot be written") {
  fails(
      "in x; out y\n"
      "x[i] = 1\n"
      "y[i] = x[i]",
      {{"x", noise({4})}}, {"p.aj:2:"});
}

TEST_CASE("a missing input is named") {
  fails(
      "in weights; out y\n"
      "y[i] = weights[i]",
      {}, {"weights"});
}

TEST_CASE("a run-time index out of range is named") {
  fails_when_run(
      "in x: f32[S]; index step < S; out y\n"
      "y = x[step]",
      {{"x", noise({3})}, {"step", 3}}, {"step"});
}

TEST_CASE("a gather past the end names the array" * doctest::test_suite("quick")) {
  fails_when_run(
      "in table: f32[V]; in ids: i32[N]; out y\n"
      "y[n] = table[ids[n]]",
      {{"table", f32({5, 6})}, {"ids", i32({1, 0x1p30})}}, {"table"});
}

TEST_CASE("each of the checks in one statement keeps its own guards") {
  const std::string_view program =
      "in a, b, c, d, e, ids; out y\n"
      "y = where(ids[0] < 1, a[ids[0]], b[ids[1]]) + (ids[2] > 8 or c[ids[2]] > 0) + "
      "sum[k < 2](ids[3 + k] < 9 and d[ids[3 + k]] > 0) + e[ids[5]]";
  const auto with = [](std::initializer_list<double> ids) -> Arguments {
    const Array one = i32({1});
    return {{"a", one}, {"b", one}, {"c", one}, {"d", one}, {"e", one}, {"ids", i32(ids)}};
  };
  gives(program, with({0, 9, 9, 9, 0, 0}), {{"y", i64(4)}});
  gives(program, with({9, 0, 0, 0, 0, 0}), {{"y", i64(5)}});
  fails_when_run(program, with({-1, 9, 9, 9, 9, 0}), {"subscript -1 ", "of a,"});
  fails_when_run(program, with({9, 2, 9, 9, 9, 0}), {"subscript 2 ", "of b,"});
  fails_when_run(program, with({0, 9, 3, 9, 9, 0}), {"subscript 3 ", "of c,"});
  fails_when_run(program, with({0, 9, 9, 9, 4, 7}), {"subscript 4 ", "of d,"});
  fails_when_run(program, with({0, 9, 9, 9, 9, 5}), {"subscript 5 ", "of e,"});
}

TEST_CASE("a target that could be written twice suggests an update") {
  fails(
      "in w: f32[N]; out c: f32[2 * N]\n"
      "c[j + k] = w[j] * w[k]",
      {{"w", noise({2})}}, {"+="});
}

}  // namespace
}  // namespace arrayjit::examples
