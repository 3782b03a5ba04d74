#include <fmt/format.h>

#include "example.hpp"

namespace arrayjit::example {

TEST_CASE("operators on bits compute in the type that arithmetic would") {
  const std::string given = "a = u8(12); b = i8(-3); w = u32(4000000000); n = i64(-8)";
  CHECK(value("a & b", given) == "i32(12)");
  CHECK(value("a | 3", given) == "i32(15)");
  CHECK(value("~a", given) == "i32(-13)");
  CHECK(value("~w", given) == "u32(294967295)");
  CHECK(value("a ^ n", given) == "i64(-12)");
  CHECK(value("a << 8", given) == "i32(3072)");
  CHECK(value("w >> -n", given) == "u32(15625000)");
  CHECK(value("popcount(b)", given) == "i32(31)");
  CHECK(value("popcount(n)", given) == "i32(61)");
  CHECK(value("popcount(-1) + b", given) == "i32(61)");
}

TEST_CASE("on bool they give bool") {
  const std::string given = "t = bool(true); f = bool(false)";
  for (const char* truth : {"t | f", "t ^ f", "~f", "~(t & f)", "~(t ^ t)"}) CHECK(value(truth, given) == "bool(true)");
  CHECK(value("t << 2 | t", given) == "i32(5)");
}

TEST_CASE("a shift by a count outside the width moves every bit out") {
  for (const char* count : {"i32(32)", "i8(-1)", "i64(4294967297)", "u64(9223372036854775808)", "u32(4294967295)"}) {
    const std::string given = fmt::format("x = i32(-5); w = u32(4294967295); n = {}", count);
    CAPTURE(given);
    CHECK(value("x << n", given) == "i32(0)");
    CHECK(value("x >> n", given) == "i32(-1)");
    CHECK(value("w >> n", given) == "u32(0)");
  }
  CHECK(value("x << 2 ** 32", "x = i32(1)") == "i32(0)");
  CHECK(value("x >> -1", "x = i64(-9)") == "i64(-1)");
}

TEST_CASE("integers may be written in hexadecimal or binary, and the largest are u64") {
  CHECK(value("0xff + 0XA + 0b101") == "i64(270)");
  CHECK(value("0x1e+1") == "i64(31)");
  CHECK(value("0xffffffffffffffff") == "u64(18446744073709551615)");
  CHECK(value("x * 0x8000000000000001", "x = u64(3)") == "u64(9223372036854775811)");
  CHECK(value("0x10000000000000000").starts_with("this number is outside the range of"));
  for (const char* number : {"0x", "0xg", "0b2", "0b", "0x1.8"}) CHECK(value(number).starts_with("malformed number"));
}

TEST_CASE("floats have no bits, and the error says what to write") {
  CHECK(run("out y; y = 1.5 ^ 2") == "1:16: ^ takes integers, not f32; a power is written '**'");
  CHECK(value("x > 0 & x", "x = f64(1)").ends_with("join conditions with 'and' or 'or', or cast with i64(...)"));
  CHECK(value("~x", "x = f32(1)").ends_with("negate a condition with 'not', or cast with i64(...)"));
  CHECK(value("1 << x", "x = f32(1)") == "<< takes integers, not f32; cast with i64(...)");
  CHECK(value("popcount(2j)").starts_with("popcount takes integers"));
}

TEST_CASE("updates of bits may collide") {
  const auto updated = [](const char* op) {
    return run(fmt::format("in at, x; inout y; y[at[i]] {} x[i]", op),
               "at = i32[0, 0, 1]; x = u8[3, 6, 1]; y = u8[7, 2]");
  };
  CHECK(updated("&=") == "y = u8[2, 0]");
  CHECK(updated("|=") == "y = u8[7, 3]");
  CHECK(updated("^=") == "y = u8[2, 3]");
}

TEST_CASE("subscripts made of bits are proved to be inside") {
  const auto checks = [](const char* subscript) {
    return checked(fmt::format("in t: f32[256]; in x: i32[256]; in h: u64[256]; index q < 8; out y; y[i < 256] = t[{}]",
                               subscript),
                   "q = 0")
        .checks.size();
  };
  for (const char* inside : {"x[i] & 255", "i ^ 4", "i ^ (1 << q)", "i & ~(1 << q) | 1", "i >> q", "(i >> 2) << 2",
                             "h[i] >> 56", "u32(x[i]) >> 24", "popcount(h[i])", "~i & 0xff"}) {
    CAPTURE(inside);
    CHECK(checks(inside) == 0);
  }
  for (const char* unsure : {"x[i] & 256", "x[i] >> 24", "h[i] >> 55", "i ^ x[i]", "x[i] | 255"}) {
    CAPTURE(unsure);
    CHECK(checks(unsure) == 1);
  }
}

TEST_CASE("shifts and masks of indices are their arithmetic") {
  CHECK(run("in x; out y: i32[4]; y[(i << 1) + 1] = x[i]", "x = i32[5, 6]") == "y = i32[0, 5, 0, 6]");
  CHECK(run("out y; y[i < 4] = ((i - 2) >> 1) * 10 + (3 & i - 2)") == "y = i64[-8, -7, 0, 1]");
}

}  // namespace arrayjit::example
