#include "example.hpp"
#include "oracle/threefry.hpp"

namespace arrayjit::example {

TEST_CASE("narrow types compute as i32 or f32, but a bare read or cast keeps its type") {
  CHECK(value("(a)", "a = u8(200)") == "u8(200)");
  CHECK(value("a * 2", "a = u8(200)") == "i32(400)");
  CHECK(value("-a", "a = u16(1)") == "i32(-1)");
  CHECK(value("a + a", "a = bool(true)") == "i32(2)");
  CHECK(value("a + 1", "a = f16(2048)") == "f32(2049)");
  CHECK(value("f16(a + 1)", "a = f16(2048)") == "f16(2048)");
  CHECK(value("max[i](a[i])", "a = bf16[1, 2]") == "f32(2)");
  CHECK(value("where(a, a, 0)", "a = i8(3)") == "i32(3)");
  CHECK(value("where(a, a, false)", "a = bool(true)") == "bool(true)");
}

TEST_CASE("two types give one that holds both") {
  CHECK(value("f32(1) + f64(1)") == "f64(2)");
  CHECK(value("i64(1) + f16(1)") == "f32(2)");
  CHECK(value("i32(-1) + u32(1)") == "i64(0)");
  CHECK(value("i8(-1) < u32(1)") == "bool(true)");
  CHECK(value("u8(1) + u32(1)") == "u32(2)");
  CHECK(value("u32(1) + u64(1)") == "u64(2)");
  CHECK(value("u64(1) + f32(1)") == "f32(2)");
  CHECK(value("i32(1) + u64(1)") ==
        "no type holds both u64 and a signed value; cast one of them, with i64(...) or u64(...)");
}

TEST_CASE("constants are evaluated in 64 bits and take the type that they meet") {
  CHECK(value("x / sqrt(D)", "x = f32(1); unused = f64(0); D = 4") == "f32(0.5)");
  CHECK(value("x * (1 / 3)", "x = f64(1)") == "f64(0.3333333333333333)");
  CHECK(value("x + (1e8 + 1 - 1e8)", "x = f32(0)") == "f32(1)");
  CHECK(value("u32(1) - 2") == "u32(4294967295)");
  CHECK(value("u32(1) + -2") == "i64(-1)");
  CHECK(value("i32(1) + 2147483647") == "i32(-2147483648)");
  CHECK(value("i32(1) + 2147483648") == "i64(2147483649)");
  CHECK(value("u64(1) + -2").starts_with("no type holds both"));
  CHECK(value("where(D > 1, 1, 0.5)", "D = 2") == "f32(1)");
}

TEST_CASE("the program's float is f64 if any input or declaration is") {
  CHECK(value("p / 255", "p = u8(51)") == "f32(0.2)");
  CHECK(value("p / 255", "p = u8(51); unused = f64(0)") == "f64(0.2)");
  CHECK(run("tmp t: f64; out y; y[i < 1] = sin(i)") == "y = f64[0]");
  CHECK(run("in x: f32; out y; y = 0.5", "x = f64(1)") == "y = f32(0.5)");
  CHECK(value("f64(1) * (i32(1) / 3)") == "f64(0.3333333432674408)");
}

TEST_CASE("an integer constant does not wrap, but is a float where one is wanted") {
  CHECK(value("6.022 * 10 ** 23", "z = f64(0)") == "f64(6.0219999999999996e+23)");
  CHECK(value("1 / N ** 4", "N = 100000") == "f32(1e-20)");
  CHECK(value("x * (N * N * N * N)", "x = f32(2); N = 100000") == "f32(2e+20)");
  CHECK(value("f64(-9223372036854775807 - 2)") == "f64(-9.223372036854776e+18)");
  CHECK(value("f64(-(-9223372036854775808))") == "f64(9.223372036854776e+18)");
  CHECK(value("log2(2 ** 200 * 2)") == "f32(201)");
  CHECK(run("in a: f64 = 10 ** 22; out y: f64; y = a + 10 ** 22") == "y = f64(2e+22)");
}

TEST_CASE("an integer constant may leave i64 on the way to its value") {
  CHECK(value("2 ** 63 - 1") == "i64(9223372036854775807)");
  CHECK(value("-2 ** 63") == "i64(-9223372036854775808)");
  CHECK(value("10 ** 23 // 10 ** 20") == "i64(1000)");
  CHECK(value("-10 ** 23 % 7") == "i64(2)");
  CHECK(value("2 ** 64 + 1 > 2 ** 64") == "bool(true)");
  CHECK(value("u64(1) * (2 ** 64 - 1)") == "u64(18446744073709551615)");
}

TEST_CASE("an integer constant that stays outside i64 is refused where an integer is wanted") {
  CHECK(run("out y; y = 1 + 10 ** 22") ==
        "1:14: this integer constant is 1e+22, which i64 cannot hold; for a float, write a number in it with a decimal "
        "point");
  for (const std::string expression :
       {"2 ** 63", "i64(2 ** 63)", "u64(2 ** 64)", "x[0] * 2 ** 64", "x[2 ** 64]", "sum[i < 2 ** 64 + 1](1)",
        "sum[i < 2](2 ** 64)", "where(x[0], 2 ** 64, 0)", "-9223372036854775808 // -1", "uniform(2 ** 64, 0)"}) {
    CAPTURE(expression);
    CHECK(value(expression + " + 0 * x[0]", "x = i32[1]").starts_with("this integer constant is"));
  }
  for (const char* expression : {"1.0 * 10 ** 400", "1.0 * (10 ** 50 % 7)", "1.0 * (10 ** 50 + 1 - 10 ** 50)"})
    CHECK(value(expression) == "this integer constant is too large to compute");
  CHECK(run("in a: i64 = 2 ** 64; out y; y = a").ends_with("which i64 cannot hold"));
  CHECK(run("out y: i8[-9223372036854775808 // -1]; y[i] = 0").ends_with("does not fit i64"));
}

TEST_CASE("a constant outside the range of f32 makes its operation f64") {
  CHECK(value("1e300") == "f64(1e+300)");
  CHECK(value("x * 1e-50", "x = f32(2)") == "f64(2e-50)");
  CHECK(value("x * 1e-42", "x = f32(2)") == "f64(2e-42)");
  CHECK(value("x * 2 ** 200 / 2 ** 199", "x = f16(1)") == "f64(2)");
  CHECK(value("x >= 1e-50", "x = f32(0)") == "bool(false)");
  CHECK(value("min(x, 3.4028235e38) + 2 ** -149", "x = f32(0)") == "f32(1e-45)");
}

TEST_CASE("a declared type refuses a whole number that it would wrap") {
  CHECK(run("out y: u8; y = 300") ==
        "1:12: y is u8, which cannot hold 300; declare a wider type, or cast with u8(...)");
  CHECK(run("out y: u64; y = -1").starts_with("1:13: y is u64, which cannot hold -1"));
  CHECK(run("out y: f16; y = -1e9") == "y = f16(-inf)");
  CHECK(run("in a: f32 = 1e39; out y; y = a") == "1:13: the default of a is 1e+39, which f32 cannot hold");
  CHECK(run("out y: u8; y = u8(300)") == "y = u8(44)");
  CHECK(run("out y: i8; y = -inf") == "y = i8(-128)");
}

TEST_CASE("where a float is needed, integers from 32- and 64-bit arrays give f64") {
  const std::string given = "t = i64[1699999999, 1700000001]; p = u8[1, 2]";
  CHECK(value("mean[i](t[i]) - 1699999999", given) == "f64(1)");
  CHECK(value("(t[1] + 1) / 2 % 10", given) == "f64(1)");
  CHECK(value("max[i](t[i]) * 0.5 % 10", given) == "f64(0.5)");
  CHECK(value("argmax[i](where(p[i] > 0, t[i], -inf))", given) == "i64(1)");
  CHECK(value("pad(t[1], nan) % 10", given) == "f64(1)");
  for (const char* half : {"p[t[0] % 1] / 2", "where(t[0] > 0, p[0], 0) / 2", "(t[0] > 0) / 2", "argmax[i](t[i]) / 2",
                           "u8(t[1]) / 2", "f32(t[0]) / t[0] / 2", "mean[i < 2](i)", "sum[i](p[i]) / 6"}) {
    CAPTURE(half);
    CHECK(value(half, given) == "f32(0.5)");
  }
}

TEST_CASE("a float constant keeps the digits of wide integers under a name too") {
  const std::string given = "t = i64(1700000010); p = u8(30)";
  CHECK(run("in t; out y; minute = 60.0; y = t / minute", given) == "y = f64(28333333.5)");
  CHECK(run("in t; out y; start = 1700000009.5; y = t - start", given) == "y = f64(0.5)");
  CHECK(run("in p; out y; minute = 60.0; y = p / minute", given) == "y = f32(0.5)");
  CHECK(run("in t; out y; total = 0.0; total += f32(t); y = total / t", given) == "y = f32(1)");
}

TEST_CASE("a scalar that names a constant is that constant") {
  const auto with = [](const std::string& statements) {
    return run("in t, x, k; out y; " + statements, "t = i64(1700000003); x = f32(1); k = i32(2000000000)");
  };
  CHECK(with("h = 0.5; y = t / (2 * h) % 10") == "y = f64(3)");
  CHECK(with("start = 1700000001.0; y = t + -start") == "y = f64(2)");
  CHECK(with("d = 4; s = 1 / sqrt(d); y = x * s") == "y = f32(0.5)");
  CHECK(with("e = 23; n = 10; y = 6.022 * n ** e") == "y = f32(6.022e+23)");
  CHECK(with("e = 23; y = 10 ** e").find("which i64 cannot hold") != std::string::npos);
  for (const char* statements : {"n = 1; m = n + 1; y = k * m", "n = 2; y = k; y *= n", "n = 1; y = k * (2 * n)"}) {
    CAPTURE(statements);
    CHECK(with(statements) == "y = i64(4000000000)");
  }
  CHECK(with("n = 2; n += 1; y = n") == "y = i64(3)");
  CHECK(run("out n, y; routine a { n = 4 } routine b { y = n / 8 }") == "n = i64(4); y = f64(0.5)");
}

TEST_CASE("a comparison of an integer with a float rounds neither") {
  const auto holds = [](const std::string& expression, const std::string& given) {
    INFO(expression, " with ", given);
    CHECK(value(expression, given) == "bool(true)");
  };
  holds("t < 1.7e18 and 1.7e18 > t and t != 1.7e18 and not t >= 1.7e18", "t = i64(1699999999999999999)");
  holds("t <= 2.5 and t > 1.5 and t == 2.0 and not (t == 2.5 or t < 2.0 or t > 2.5)", "t = u8(2)");
  holds("t < -1.5 and t > -2.5 and t < inf and t > -inf and t > -10 ** 30", "t = i32(-2)");
  holds("t != nan and not (t == nan or t < nan or t >= nan)", "t = i32(0)");
  holds("t < 2.0 ** 64 and t == 2 ** 64 - 1 and t > -0.5", "t = u64(18446744073709551615)");
  holds("x < 16777217 and x != 16777217 and not x >= 16777217 and x == 16777216", "x = f32(16777216)");
  holds("x > 2 ** 53 + 3 and x != 2 ** 53 + 3", "x = f64(9007199254740996)");
  holds("x != 16777217 and not (x < 16777217 or x > 16777217)", "x = f32(nan)");
  holds("t < x and t != x", "t = i32(1699999999); x = f32(1.7e9)");
  holds("x == 0.1", "x = f32(0.1)");
}

TEST_CASE("constants fold to what the same operation gives as it runs") {
  const std::vector<std::string> reals{"-7.5", "-0.0", "0.0", "0.1", "2.5", "inf", "nan"};
  const std::vector<std::string> integers{"-9223372036854775808", "-7", "-1", "0", "2", "9223372036854775807"};
  for (const auto& [type, operands] : {std::pair{"f64", reals}, std::pair{"i64", integers}}) {
    for (const std::string& a : operands) {
      const std::string typed = type + ("(" + a + ")");
      const auto check_same = [&](const std::string& before, const std::string& after) {
        INFO(before, a, after);
        // Only a typed integer wraps.
        const std::string folded = value(before + a + after, "z = f64(0)");
        const bool may_overflow = (a + after).find("92233") != std::string::npos;
        if (may_overflow && folded.starts_with("this integer constant is")) return;
        CHECK(folded == value(before + typed + after, "z = f64(0)"));
      };
      for (const char* function :
           {"-(", "abs(", "sign(", "floor(", "ceil(", "round(", "trunc(", "isnan(", "sqrt(", "not("})
        check_same(function, ")");
      for (const std::string& b : operands) {
        for (const char* symbol : {"+", "-", "*", "/", "//", "%", "<", ">=", "==", "and"})
          check_same("", " " + (symbol + (" " + b)));
      }
    }
  }
}

TEST_CASE("integer division floors, and gives 0 by zero") {
  CHECK(run("in a, b; out q, r; q[i] = a[i] // b[i]; r[i] = a[i] % b[i]",
            "a = i32[-2147483648, 7, -7, 7]; b = i32[-1, 0, 2, -2]") ==
        "q = i32[-2147483648, 0, -4, -4]; r = i32[0, 0, 1, -1]");
  CHECK(value("f32(-7.5) // 2") == "f32(-4)");
  CHECK(value("f32(-7.5) % 2") == "f32(0.5)");
}

TEST_CASE("a power is a float for a negative constant exponent, and else refuses one") {
  CHECK(value("10 ** -3") == "f32(0.001)");
  CHECK(value("i32(2) ** -2") == "f32(0.25)");
  CHECK(run("out y; y[i < 2] = 2 ** -i") == "1:21: an integer to the power -1 is a fraction; make the base a float");
  CHECK(value("10 ** e", "e = i8(-3)") == "an integer to the power -3 is a fraction; make the base a float");
  CHECK(value("where(e < 0, 0, 10 ** e)", "e = i8(-3)") == "i32(0)");
  CHECK(value("10 ** e", "e = i8(3)") == "i32(1000)");
  CHECK(run("out y; y[i < 3] = (-1) ** -i") == "y = i64[1, -1, 1]");
  CHECK(run("out y; y[i < 3] = i32(3) ** 7 + 2 ** i + i ** 0") == "y = i64[2189, 2190, 2192]");
  CHECK(value("i32(3) ** 2.0") == "f32(9)");
  CHECK(value("f32(-2) ** 11") == "f32(-2048)");
  CHECK(value("f32(2 ** 70.0) ** -2 > 0") == "bool(true)");
}

TEST_CASE("casts round to even, truncate, saturate or wrap") {
  const std::string given = "x = f32[1e20, -1e20, nan, -2.9]";
  CHECK(run("in x; out y; y[i] = i32(x[i])", given) == "y = i32[2147483647, -2147483648, 0, -2]");
  CHECK(run("in x; out y; y[i] = u64(x[i])", given) == "y = u64[18446744073709551615, 0, 0, 0]");
  CHECK(run("in x; out y; y[i] = i8(x[i])", given) == "y = i8[127, -128, 0, -2]");
  CHECK(run("in x; out y; y[i] = bool(x[i])", "x = f32[0.5, -0, nan]") == "y = bool[true, false, true]");
  CHECK(value("u8(300.5) + i8(200) + i32(nan)") == "i32(199)");
  CHECK(value("i64(bf16(2 ** 60 + 2 ** 52 + 1)) // 2 ** 53") == "i64(129)");  // Through f64, it would be a tie.
  CHECK(value("i64(1e30)") == "i64(9223372036854775807)");
  CHECK(value("i64(u32(a))", "a = i8(-1)") == "i64(4294967295)");
  CHECK(run("in x; out h, b, e; h[i] = f16(x[i]); b[i] = bf16(x[i]); e[i] = f8e5m2(x[i])",
            "x = f32[2049, 2051, 70000, 1.125, 4e-8, -0]") ==
        "b = bf16[2048, 2048, 70144, 1.125, 4.004687e-08, -0]; e = f8e5m2[2048, 2048, inf, 1, 0, -0]; h = f16[2048, "
        "2052, inf, 1.125, 5.9604645e-08, -0]");
}

TEST_CASE("a constant is rounded once on its way to a narrow float") {
  CHECK(value("f16(2049.00001)") == "f16(2050)");
  CHECK(value("f16(2050.99999)") == "f16(2050)");
}

TEST_CASE("NaN passes through max, min, relu and clamp") {
  for (const std::string expression :
       {"max(x, 1)", "max(1, x)", "min(x, 1)", "min(1, x)", "relu(x)", "clamp(x, 0, 1)", "clamp(2, 0, x)",
        "max(1, nan)", "min(nan, 1)", "min[i < 3](where(i == 1, x, 0))"}) {
    CAPTURE(expression);
    CHECK(value(expression, "x = f32(nan)") == "f32(nan)");
  }
}

TEST_CASE("every math function is the one that it is named for, folded or not") {
  const std::map<std::string, std::string> of_a_half{
      {"exp", "1.6487212"},   {"exp2", "1.4142135"},    {"expm1", "0.6487213"}, {"log", "-0.6931472"},
      {"log2", "-1"},         {"log1p", "0.4054651"},   {"sin", "0.47942555"},  {"cos", "0.87758255"},
      {"tan", "0.5463025"},   {"tanh", "0.46211717"},   {"erf", "0.5204999"},   {"sqrt", "0.70710677"},
      {"rsqrt", "1.4142135"}, {"sigmoid", "0.62245935"}};
  for (const auto& [function, result] : of_a_half) {
    CHECK(value(function + "(0.5)") == "f32(" + result + ")");
    CHECK(value(function + "(f32(0.5))") == "f32(" + result + ")");
  }
  CHECK(value("atan2(i32(1), 0)") == "f32(1.5707964)");
  CHECK(value("fma(f32(4097), 4097, -16785408)") == "f32(1)");
  CHECK(value("round(f32(2.5)) + round(f32(3.5))") == "f32(6)");
  CHECK(value("floor(i64(9007199254740993))") == "i64(9007199254740993)");
}

TEST_CASE("reductions have their own result types") {
  const std::string given = "x = u8[200, 100, 200]";
  CHECK(value("sum[i](x[i])", given) == "i64(500)");
  CHECK(value("prod[i](u64(x[i]))", given) == "u64(4000000)");
  CHECK(value("sum[i](x[i] > 100)", given) == "i64(2)");
  CHECK(value("mean[i < 2](x[i])", given) == "f32(150)");
  CHECK(value("mean[i < 2](9223372036854775807)") == "f32(9.223372e+18)");
  CHECK(value("any[i](x[i] < 200)", given) == "bool(true)");
  CHECK(value("all[i](x[i] - 100)", given) == "bool(false)");
}

TEST_CASE("argmax and argmin give the first extreme, or the first NaN") {
  CHECK(value("argmax[i](x[i])", "x = i32[1, 5, 5]") == "i64(1)");
  CHECK(value("argmax[i](x[i])", "x = f32[-inf, -inf]") == "i64(0)");
  CHECK(value("argmin[i](x[i])", "x = f32[1, nan, 0, nan]") == "i64(1)");
}

TEST_CASE("over nothing, each reduction gives its identity") {
  CHECK(
      run("in x; out y: f32[7]; y[0] = sum[i](x[i]); y[1] = prod[i](x[i]); y[2] = mean[i](x[i]); y[3] = max[i](x[i])\n"
          "y[4] = min[i](x[i]); y[5] = any[i](x[i]); y[6] = all[i](x[i])",
          "x = f32[]") == "y = f32[0, 1, nan, -inf, inf, 0, 1]");
  CHECK(value("max[i](x[i])", "x = i32[]") == "i32(-2147483648)");
  CHECK(value("min[i](x[i])", "x = u64[]") == "u64(18446744073709551615)");
}

TEST_CASE("the oracle's Threefry gives the published test vectors") {
  using oracle::Words;
  constexpr Words ones{0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff};
  CHECK(oracle::threefry({}, {}) == Words{0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8});
  CHECK(oracle::threefry(ones, ones) == Words{0x2a881696, 0x57012287, 0xf6c7446e, 0xa16a6732});
  CHECK(oracle::threefry({0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89},
                         {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}) ==
        Words{0x59cd1dbb, 0xb8879579, 0x86b5d00c, 0xac8b6d84});
}

TEST_CASE("random numbers are f32 functions of two integers") {
  CHECK(value("uniform(0, 0) * 2 ** 24") == "f32(" + std::to_string(0x9c6ca9) + ")");
  CHECK(value("uniform(i8(-1), 5) == uniform(u64(-1), u8(5))") == "bool(true)");
  CHECK(value("abs(mean[i < 20000](normal(1, i) ** 2) - 1) < 0.05") == "bool(true)");
  CHECK(value("normal(1, 0.5)") == "the key and counter of normal are integers, not f32");
}

}  // namespace arrayjit::example
