#include "language/limits.hpp"
#include "example.hpp"

namespace arrayjit::example {

namespace {

std::string repeated(const std::string& text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

/// "i0 < 1, i1 < 1, ...".
std::string unit_indices(std::size_t count) {
  std::string list;
  for (std::size_t i = 0; i < count; ++i) list += "i" + std::to_string(i) + " < 1, ";
  return list;
}

}  // namespace

TEST_CASE("expressions may be long and deep, up to a limit") {
  CHECK(value("x" + repeated(" + x", 999), "x = i32(1)") == "i32(1000)");
  CHECK(value(repeated("(", 250) + "1" + repeated(")", 250)) == "i64(1)");
  CHECK(value("1" + repeated(" + 1", 100000)).starts_with("this expression is more than 1024 operations deep"));
  for (const char* opening : {"(", "-", "not ", "2 ** ", "exp(", "x[", "sum[i]("}) {
    CHECK(value(repeated(opening, 100000) + "1").starts_with("this expression is nested more than 256 deep"));
  }
}

TEST_CASE("nested powers share their operands") {
  CHECK(value(repeated("(", 100) + "x" + repeated(") ** 8", 100), "x = i32(-1)") == "i32(1)");
}

TEST_CASE("a message shows only the nearby part of a long line") {
  const std::string message = transcript("t = " + repeated("1 + ", 500) + "$" + repeated(" + 1", 500), "");
  CHECK(message.starts_with("p.aj:1:2005: error: unexpected '$'\n...1 + 1"));
  CHECK(message.size() < 600);
}

TEST_CASE("text, names, ranks and indices have limits") {
  CHECK(run(std::string(language::max_program_bytes + 1, '\n')).starts_with("1:1: the program has 4194305 bytes"));
  CHECK(run("in " + repeated("a, ", 3000) + "a: f32[" + repeated("1, ", 1000) + "]")
            .ends_with("more than 4194304 bytes"));
  CHECK(run("in " + repeated("a", 257)) == "1:4: a name may have up to 256 bytes");
  CHECK(checked("t[" + unit_indices(32) + "] = 1").arrays.begin()->shape.size() == 32);
  CHECK(run("t[" + unit_indices(33) + "] = 1") == "1:1: t has 33 axes; an array may have up to 32");
  CHECK(run("in x: f32[" + repeated("1, ", 33) + "]") == "1:4: x has 33 axes; an array may have up to 32");
  CHECK(value("sum[" + unit_indices(64) + "](1)") == "i64(1)");
  CHECK(value("sum[" + unit_indices(65) + "](1)") == "more than 64 indices are in use here");
}

TEST_CASE("no count of bytes or of steps overflows") {
  CHECK(run("in x: f32[N, N]", "N = 4294967296") ==
        "1:4: x is too large: f32[4294967296, 4294967296] is past the limit of 256 TiB for an array");
  CHECK(run("in x: f32[0, N, N]", "N = 4294967296").starts_with("1:4: x is too large"));
  CHECK(run("t[i < 2 ** 50] = 1").starts_with("1:1: t is too large"));
  CHECK(value("sum[i < 2 ** 40, j < 2 ** 40](1)").starts_with("the range of j is too large"));
}

TEST_CASE("a program may have thousands of statements") {
  std::string program = "out y; t0[i < 2] = i\n";
  for (int i = 1; i <= 2000; ++i) program += "t" + std::to_string(i) + "[i] = t" + std::to_string(i - 1) + "[i] + 1\n";
  CHECK(run(program + "y[i] = t2000[i]") == "y = i64[2000, 2001]");
}

}  // namespace arrayjit::example
