// Math functions, and the reductions that are built on them.

#include <algorithm>

#include "example.hpp"

namespace arrayjit::example {

TEST_CASE("isinf and isfinite tell infinities from NaN") {
  const std::string given = "x = f32[1, inf, -inf, nan]; n = i32[1, 2, 3, 4]";
  CHECK(run("in x, n; out y; y[i] = isinf(x[i])", given) == "y = bool[false, true, true, false]");
  CHECK(run("in x, n; out y; y[i] = isfinite(x[i])", given) == "y = bool[true, false, false, false]");
  CHECK(value("all[i](isfinite(n[i]) and not isinf(n[i]))", given) == "bool(true)");
}

TEST_CASE("min and max take three or more") {
  CHECK(value("max(a, 7, b, 2)", "a = i32(3); b = i32(9)") == "i32(9)");
  CHECK(value("min(a, 7, b)", "a = i32(3); b = f32(2.5)") == "f32(2.5)");
  CHECK(value("max(a, b, 1)", "a = f32(3); b = f32(nan)") == "f32(nan)");
}

TEST_CASE("a size may be a power, and its exponent is solved for") {
  const std::string text = "in x: f32[2 ** Q]; out y; y[q < Q] = x[2 ** q]";
  CHECK(run(text, "x = f32[0, 1, 2, 3, 4, 5, 6, 7]") == "y = f32[1, 2, 4]");
  CHECK(run(text, "x = f32[0, 1, 2]") == "1:11: axis 0 of x is declared as 4, with Q = 2, but is 3 in the data");
  CHECK(run("size N = 2; out y: i32[N ** 2]; y[i] = i") == "y = i32[0, 1, 2, 3]");
}

TEST_CASE("math functions take integers as floats, and constants as constants") {
  CHECK(value("hypot(a, 4)", "a = i16(3)") == "f32(5)");
  CHECK(value("copysign(a, -0.0)", "a = f64(3)") == "f64(-3)");
  CHECK(value("a * cbrt(27) * log10(100)", "a = f32(1)") == "f32(6)");
}

TEST_CASE("logsumexp does not overflow, and takes infinities and NaN as SciPy does") {
  const auto of = [](const std::string& terms) { return value("logsumexp[i](x[i])", "x = " + terms); };
  CHECK(of("f32[1000, 1000]") == "f32(1000.6932)");
  CHECK(of("f64[-1e300, -inf]") == "f64(-1e+300)");
  CHECK(of("u8[0, 0]") == "f32(0.6931472)");
  CHECK(of("f32[-inf, -inf]") == "f32(-inf)");
  CHECK(of("f32[inf, -inf, inf]") == "f32(inf)");
  CHECK(of("f32[inf, nan]") == "f32(nan)");
  CHECK(value("logsumexp[1 <= i < n](x[i])", "x = f32[1, 2]; n = i32(1)") == "f32(-inf)");
  CHECK(value("logsumexp[i](x[i] * 1j)", "x = f32[1, 2]") ==
        "logsumexp needs an order, which complex numbers lack; compare real(...) or abs(...)");
}

TEST_CASE("var divides by the number of terms, and does not cancel") {
  CHECK(value("var[i](x[i])", "x = f32[10001, 10002, 10003, 10006]") == "f32(3.5)");
  CHECK(value("var[i, j](x[i, j])", "x = u8[[1, 2], [3, 6]]") == "f32(3.5)");
  CHECK(value("var[n <= i < 3](x[i])", "x = f64[99, 2, 6, 99]; n = i32(1)") == "f64(4)");
  CHECK(value("var[i < 0](x[i])", "x = f32[1]") == "f32(nan)");
  CHECK(value("var[i < 100000](x[i % 2])", "x = f32[100000008, 100000008]") == "f32(0)");
  CHECK(value("var[i < 4096](x[i % 2])", "x = f32[100000008, 100000024]") == "f32(64)");
  CHECK(value("var[i](x[i])", "x = f32[1, inf]") == "f32(nan)");
  const language::Program complex = checked("in x: c64[4]; out y; y = var[i](x[i])");
  CHECK(std::ranges::find(complex.arrays, "y", &language::ArrayDecl::name)->type == DType::f32);
}

}  // namespace arrayjit::example
