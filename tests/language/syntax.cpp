#include "example.hpp"

namespace arrayjit::example {

TEST_CASE("operators have Python's precedence and grouping") {
  CHECK(value("2 + 3 * 4 - 1") == "i64(13)");
  CHECK(value("10 - 3 - 2") == "i64(5)");
  CHECK(value("-2 ** 2") == "i64(-4)");
  CHECK(value("2 ** 3 ** 2") == "i64(512)");
  CHECK(value("2 ** -1 * 3") == "f32(1.5)");
  CHECK(value("-7 // 2 % 3") == "i64(2)");
  CHECK(value("not 1 < 2 or 2 + 1 == 3 and true") == "bool(true)");
  CHECK(value("true or true and false") == "bool(true)");
  CHECK(value("not not 3") == "bool(true)");
}

TEST_CASE("numbers are written as in C or Python") {
  CHECK(value("1. + .5 + 25e-2 + 1E1") == "f32(11.75)");
  CHECK(value("f64(5e-324)") == "f64(5e-324)");
  CHECK(value("-9223372036854775808") == "i64(-9223372036854775808)");
  CHECK(value("9223372036854775808") == "u64(9223372036854775808)");
  CHECK(value("18446744073709551616") == "this number is outside the range of u64");
  CHECK(value("1e999") == "this number is outside the range of f64");
  for (const char* number : {"2x", "1.2.3", "1e", "0o10"}) CHECK(value(number).starts_with("malformed number"));
}

TEST_CASE("a newline ends a statement, except inside brackets") {
  CHECK(run("out a, b;; a = (1 +  # one\n 2)\n\n b = max(\na,\n4,\n);") == "a = i64(3); b = i64(4)");
  CHECK(run("out a\na = 1 +\n2") == "2:8: expected a value, but found the end of the line");
  CHECK(run("out a, b\na = 1 b = 2") == "2:7: expected the end of the statement, but found 'b'");
}

TEST_CASE("only and, or and not are reserved") {
  CHECK(
      run("in in, exp; out out, größe\nsum[for] = exp(0 * exp[for]) + in[for]\nout[μ] = sum[μ]\ngröße = sum[j](sum[j])",
          "in = f32[1, 2]; exp = f32[3, 4]") == "größe = f32(5); out = f32[2, 3]");
  CHECK(run("out size, routine, max; size = 1; size max= 2; routine = 3; max = 4; max max= 5") ==
        "max = i64(5); routine = i64(3); size = i64(2)");
  CHECK(run("size max=3; out y; y = max") == "y = i64(3)");
  CHECK(run("out not") == "1:5: 'not' is reserved, so it cannot be a name");
}

TEST_CASE("a program reads the same however an editor saved it") {
  CHECK(run("\xef\xbb\xbfout y\r\n\t# note\r\ny = 1\r\n") == "y = i64(1)");
  CHECK(run("out y\r# note\ry = 1") == "y = i64(1)");
  CHECK(run("\xef\xbb\xbfout 1") == "1:5: expected a name, but found '1'");
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string("out y\r\ny = 1")) utf16 += {c, '\0'};
  CHECK(run(utf16) == "y = i64(1)");
}

TEST_CASE("bytes that are not UTF-8 are refused, and kept out of the message") {
  CHECK(transcript("out y\ny = \xe9", "") ==
        "p.aj:2:5: error: byte 0xe9 is not UTF-8; save the program in that encoding\ny = \ufffd\n    ^");
  for (const char* bytes : {"\x80", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x88"}) {
    CHECK(run(std::string("# ") + bytes).starts_with("1:3: byte 0x"));
  }
}

TEST_CASE("the caret lines up under tabs and letters of several bytes") {
  CHECK(transcript("out μ\n\tμ = 1 +* 2", "") ==
        "p.aj:2:9: error: expected a value, but found '*'\n\tμ = 1 +* 2\n\t       ^");
}

TEST_CASE("habits from other languages get advice") {
  CHECK(value("2 && 3") == "unexpected '&&'; did you mean 'and'?");
  CHECK(value("2 \u2212 3") == "unexpected '\u2212'; did you mean '-'?");
  CHECK(value("2\u00a0+ 3") == "unexpected character U+00A0");
  CHECK(value("1 < 2 < 3") == "comparisons do not chain; write 'a < b and b < c'");
  CHECK(value("x[0][0]", "x = f32[[1]]") == "subscripts go in one pair of brackets: x[i, j]");
  CHECK(value("x(0)", "x = f32[1]") == "x is an array, and subscripts go in square brackets: x[...]");
  CHECK(run("out y; y = 1; y %= 2") == "1:17: expected one of = += -= *= /= &= |= ^= max= min=, but found '%'");
  CHECK(run("inuot x") == "1:1: unknown keyword 'inuot'; did you mean 'inout'?");
  CHECK(run("in x: float").starts_with("1:7: unknown type 'float'; the types are bool i8"));
}

TEST_CASE("an open bracket is blamed, not the statement after it") {
  CHECK(run("out a, b\na = (1 + 2\nb = 3") == "2:5: this '(' is not closed");
  CHECK(run("out a\nroutine r {\n a = 1") == "2:11: this '{' is not closed");
  CHECK(run("out a\na = (1]") == "2:7: expected ')', but found ']'");
  CHECK(run("out a\na = 1 }") == "2:7: expected a statement, but found '}'");
}

TEST_CASE("calls and reductions are checked by name and count") {
  CHECK(value("sqtr(2)") == "unknown function 'sqtr'; did you mean 'sqrt'?");
  for (const std::string name : {"erfi", "sinc", "gamma", "gelu", "sqr", "fmax"})
    CHECK(value(name + "(2)") == "unknown function '" + name + "'");
  CHECK(value("cumsum[i < 2](i)") == "unknown reduction 'cumsum'");
  CHECK(value("atan2(1)") == "atan2 takes 2 arguments, not 1");
  CHECK(value("f32()") == "f32 takes 1 argument, not 0");
  CHECK(value("max(1)") == "max needs the indices that it runs over: max[i](...)");
  CHECK(value("summ[i < 2](i)") == "unknown reduction 'summ'; did you mean 'sum'?");
  CHECK(value("argmax[i < 2, j < 2](i)") == "argmax runs over one index, not 2");
  CHECK(value("sum[i < 2, i < 2](i)") == "this sum binds i twice");
  CHECK(value("sum[i + 1](1)") == "expected an index: a name, 'name < end' or 'start <= name < end'");
  CHECK(value("pad(1, 0)") == "the first argument of pad is an element of an array: pad(x[i - 1], 0)");
}

}  // namespace arrayjit::example
