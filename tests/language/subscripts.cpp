#include "example.hpp"

namespace arrayjit::example {

namespace {

/// How many run-time checks a value needs, in a statement over `i < N`.
std::size_t checks_in(const std::string& expression) {
  const std::string declarations =
      "size N = 8; in x: f32[N]; in ids: i32[N]; in wide: i64[N]; in bytes: u8[N]; index s < 2; out y\n";
  return checked(declarations + "y[i < N] = " + expression).checks.size();
}

}  // namespace

TEST_CASE("a subscript that is proved inside has no check") {
  for (const std::string expression : {
           "x[N - 1 - i]",
           "x[i // 4]",
           "x[(i + 1) % N]",
           "x[min(i + 1, N - 1)]",
           "x[2 * i - i]",
           "sum[b < 4](x[s * 4 + b])",
           "x[ids[i] % N]",
           "x[clamp(wide[i], 0, N - 1)]",
           "x[bytes[i] // 32]",
           "x[argmax[j](x[j])]",
           "x[i64(x[i] > 0)]",
           "sum[j < i + 1](x[i - j])",
           "sum[j < N - i](x[i + j])",
           "sum[j < i + 1, k < j + 1](x[i - k])",
           "sum[j < 0](x[i + N])",
           "where(i > 0, x[i - 1], 0)",
           "where(i == 0, 0, x[i - 1])",
           "where(i != N - 1, x[i + 1], 0)",
           "where(i < 4, x[2 * i], 0)",
           "i + 1 < N and x[i + 1] > 0",
           "i < 2 or x[i - 2] > 0",
           "where(not (i < 1 or i > 6), x[i - 1] + x[i + 1], 0)",
           "where(ids[i] >= 0 and ids[i] < N, x[ids[i]], 0)",
           "where(wide[i] >= 0 and wide[i] < N, x[wide[i]], 0)",
           "where(bytes[i] < N, x[bytes[i]], 0)",
           "pad(x[ids[i]], 0)",
           "pad(x[i - 1], x[i + 7])",
       }) {
    CAPTURE(expression);
    CHECK(checks_in(expression) == 0);
  }
}

TEST_CASE("a subscript that only may leave is checked as it runs") {
  for (const std::string expression : {
           "x[ids[i]]",
           "x[i + s]",
           "x[ids[i]] * x[ids[i]]",
           "where(ids[i] >= 0, x[ids[i]], 0)",
           "where(i > 0, 0, x[i - 1])",
           "where(i > 0, x[i - 2], 0)",
           "where(x[i] > 0, x[i + 1], 0)",
           "where(i > 0 or s > 0, x[i - 1], 0)",
           "where(wide[i] + 1 <= N and wide[i] >= 0, x[wide[i]], 0)",  // The sum may wrap.
           "where(ids[i] + 1 <= N and ids[i] >= 0, x[ids[i]], 0)",
           "where(u64(wide[i]) > 0 and wide[i] < N, x[wide[i]], 0)",
       }) {
    CAPTURE(expression);
    CHECK(checks_in(expression) == 1);
  }
}

TEST_CASE("a subscript that must leave is refused before it runs") {
  CHECK(run("in x: f32[N]; out y: f32[N]\ny[i] = x[i + 1]", "x = f32[1, 2]") ==
        "2:10: this subscript is 2 when i = 1, which is out of range for axis 0 of x, whose size is 2; narrow the "
        "range, or use pad or where");
  for (const std::string expression :
       {"x[-1]", "x[N]", "x[i - 1]", "x[N - i]", "x[i + 1 + s]", "x[i * i]", "x[(i + 9) // 2]", "sum[j < i](x[j - 1])",
        "sum[j < i + 2](x[j])", "where(true, x[i + 1], 0)"}) {
    CAPTURE(expression);
    CHECK_THROWS_WITH_AS(checks_in(expression), doctest::Contains("out of range for axis 0 of x"), Error);
  }
  CHECK(run("out y: i32[2]; y[i < 3] = 1").starts_with("1:18: this subscript is 2 when i = 2"));
}

TEST_CASE("a failed check names the array and the value") {
  const std::string program = "in table, ids; out y\ny[n] = table[ids[n]]";
  CHECK(run(program, "table = f32[5, 6]; ids = u8[1, 0]") == "y = f32[6, 5]");
  CHECK(run(program, "table = f32[5, 6]; ids = i32[1, -1]") ==
        "2:14: subscript -1 is out of range for axis 0 of table, whose size is 2");
  CHECK(run("in ids; out c: i32[2]\nc[ids[n]] += 1", "ids = i64[2]") ==
        "2:3: subscript 2 is out of range for axis 0 of c, whose size is 2");
}

TEST_CASE("the side that is not needed raises no error") {
  const std::string given = "x = f32[5]; k = i32(9); N = 1";
  CHECK(value("where(k > 9, x[k], -1)", given) == "f32(-1)");
  CHECK(value("k > 9 and x[k] > 0", given) == "bool(false)");
  CHECK(value("k == 9 or x[k] > 0", given) == "bool(true)");
  CHECK(value("where(N > 3, x[3], 0)", given) == "f32(0)");
  CHECK(value("pad(x[0], x[k])", given) == "f32(5)");
  CHECK(value("where(k > 8, x[k], -1)", given).starts_with("subscript 9 is out of range"));
}

TEST_CASE("pad gives its second value outside any axis") {
  CHECK(run("in x; out y; y[i < 3, j < 3] = pad(x[i - 1, j], -1)", "x = i32[[1, 2]]") ==
        "y = i32[[-1, -1, -1], [1, 2, -1], [-1, -1, -1]]");
  CHECK(value("pad(x[0], 7)", "x = f32[]") == "f32(7)");
  CHECK(value("pad(x[x[5]], 7)", "x = i32[0]").starts_with("this subscript is 5, which is out of range"));
}

TEST_CASE("subscripts are integers, one for each axis") {
  CHECK(value("x[1 / 1]", "x = f32[1, 2]") ==
        "a subscript is an integer, but this is f32; divide with '//', or cast with i64(...)");
  CHECK(value("x[0, 0]", "x = f32[1, 2]") == "x is f32[2], so it takes 1 subscript, not 2");
  CHECK(value("x", "x = f32[1, 2]") == "x is f32[2], so it takes 1 subscript, not 0");
}

TEST_CASE("argmax and argmin over nothing are errors") {
  CHECK(value("argmax[i](x[i])", "x = f32[]") == "argmax over nothing: the range of i is empty");
  CHECK(value("where(k > 0, argmax[i](x[i]), -1)", "x = f32[]; k = i32(0)") == "i64(-1)");
  CHECK(value("where(k > 0, argmax[i](x[i]), -1)", "x = f32[]; k = i32(1)").starts_with("argmax over nothing"));
  CHECK(run("out y; y[i < 3] = argmin[j < i](-j)").starts_with("1:19: argmin over nothing"));
  CHECK(run("out y; y[i < 3] = where(i > 0, argmin[j < i](-j), -1)") == "y = i64[-1, 0, 1]");
  CHECK(checks_in("argmax[j < i + 1](x[j])") == 0);
}

}  // namespace arrayjit::example
