#include "example.hpp"

namespace arrayjit::example {

TEST_CASE("a complex constant takes the width of the other operand, and c128 makes the program's float f64") {
  CHECK(value("(1 + 2j) * (3 - 1j)") == "c64(5+5j)");
  CHECK(value("x * 2j", "x = f32(3)") == "c64(0+6j)");
  CHECK(value("x * 2j", "x = f64(3)") == "c128(0+6j)");
  CHECK(value("x * 2j", "x = u8(3)") == "c64(0+6j)");
  CHECK(value("x * 2j", "x = i32(3)") == "c128(0+6j)");
  CHECK(value("z + x", "z = c64(1+1j); x = f64(3)") == "c128(4+1j)");
  CHECK(value("z * 1e-50", "z = c64(1+2j)") == "c128(1e-50+2e-50j)");
  CHECK(value("0.5", "z = c128(1+1j)") == "f64(0.5)");
}

TEST_CASE("the parts of a number are real, and a real number is its own real part") {
  const std::string given = "z = c64(3-4j); n = i32(-2)";
  CHECK(value("real(z)", given) == "f32(3)");
  CHECK(value("imag(z)", given) == "f32(-4)");
  CHECK(value("abs(z)", given) == "f32(5)");
  CHECK(value("conj(z)", given) == "c64(3+4j)");
  CHECK(value("angle(1j)") == "f32(1.5707964)");
  CHECK(value("complex(n, 0.5)", given) == "c128(-2+0.5j)");
  CHECK(value("real(n) + imag(n) + conj(n)", given) == "i32(-4)");
  CHECK(value("isinf(z * 1e38) and not isfinite(z * 1e38) and not isnan(z)", given) == "bool(true)");
}

TEST_CASE("complex numbers are equal, true, chosen and reduced as NumPy's are") {
  const std::string given = "z = c64[1+1j, 0+0j, 0+2j]";
  CHECK(run("in z; out same, truth; same[i] = z[i] == 2j; truth[i] = bool(z[i])", given) ==
        "same = bool[false, false, true]; truth = bool[true, false, true]");
  CHECK(value("sum[i](z[i])", given) == "c64(1+3j)");
  CHECK(value("mean[i](3 * z[i])", given) == "c64(1+3j)");
  CHECK(value("prod[i](where(z[i], z[i], 1))", given) == "c64(-2+2j)");
  CHECK(value("pad(z[3], 5j)", given) == "c64(0+5j)");
  CHECK(value("1j ** 2") == "c64(-1+0j)");
  CHECK(value("sqrt(complex(-4, -0.0))") == "c64(0-2j)");
}

TEST_CASE("a complex array takes real values, and widens for wider ones") {
  CHECK(run("in x; out y; y = 1j; y += x", "x = f32(2)") == "y = c64(2+1j)");
  CHECK(run("in x; out y; y = c64(1j); y += x", "x = f64(2)") == "y = c128(2+1j)");
  CHECK(run("in s: c64 = 2 - 1j; in t: c128 = 3; out y; y = s * t") == "y = c128(6-3j)");
  CHECK(run("def twice(z: c64) = 2 * z\nout y; y = twice(3)") == "y = c64(6+0j)");
}

TEST_CASE("what complex numbers lack is an error that says what to write") {
  const std::string given = "z = c64[1+1j, 2+0j]";
  const std::string no_order = " needs an order, which complex numbers lack; compare real(...) or abs(...)";
  CHECK(value("z[0] < 1", given) == "this comparison" + no_order);
  CHECK(value("relu(z[0])", given) == "this function" + no_order);
  CHECK(value("argmin[i](z[i])", given) == "argmin" + no_order);
  CHECK(value("sort[i](z[i])[0]", given) == "sort" + no_order);
  for (const char* expression : {"sin(z[0])", "floor(z[0])", "z[0] // 2", "sign(2j)"})
    CHECK(value(expression, given).find("does not take complex numbers; give it real(...)") != std::string::npos);
  CHECK(value("z[0] & 1", given).starts_with("& takes integers, not c64"));
  CHECK(value("z[z[0]]", given).starts_with("a subscript is an integer, but this is complex"));
  CHECK(value("complex(z[0], 1)", given).starts_with("the parts of complex(re, im) are real"));
}

TEST_CASE("a complex value never becomes a real one in silence") {
  const std::string given = "z = c64[1+1j]";
  const std::string cause = ", but this value is complex; take real(...) or abs(...) of it";
  CHECK(run("in z; out y: f32[1]\ny[i] = z[i]", given) == "2:1: y is f32" + cause + ", or declare a complex type");
  CHECK(run("in z; out y; y = 0.0\ny += z[0]", given) ==
        "2:1: y is f32" + cause + ", or start from a complex value, such as 0j");
  CHECK(run("in s: f32 = 1j; out y; y = s") == "1:13: s is f32" + cause);
  CHECK(value("i32(z[0])", given) == "the result of this cast is i32" + cause);
  CHECK(run("in z; out y; def f(x: f32) = x\ny = f(z[0])", given) == "2:7: the parameter is f32" + cause);
}

}  // namespace arrayjit::example
