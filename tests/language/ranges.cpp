#include <fmt/format.h>

#include "example.hpp"

namespace arrayjit::example {

TEST_CASE("a target's range may have a lower bound, and the rest keeps its values") {
  const std::string given = "x = i32[1, 2, 4, 8]; k = i32(1); s = 2";
  const auto after = [&](const std::string& statement) {
    return run("inout x; in k; index s < 9\n" + statement, given);
  };
  CHECK(after("x[1 <= i < 3] = x[i - 1] + x[i + 1]") == "x = i32[1, 5, 10, 8]");
  CHECK(after("x[1 < i < 4] = i") == "x = i32[1, 2, 2, 3]");
  CHECK(after("x[k < i < 4] *= 10") == "x = i32[1, 2, 40, 80]");
  CHECK(after("x[k <= i < s + 1] = 0") == "x = i32[1, 0, 0, 8]");
  CHECK(after("x[i < s] = -x[i]") == "x = i32[-1, -2, 4, 8]");
  CHECK(after("x[i < x[1]] = 0") == "x = i32[0, 0, 4, 8]");
  CHECK(after("x[3 <= i < 2] = x[i + 100]") == "x = i32[1, 2, 4, 8]");
  CHECK(after("x[100 <= i < k] = 0") == "x = i32[1, 2, 4, 8]");
  CHECK(after("x[1 <= i < 5] = 0").starts_with("2:8: this subscript is 4 when i = 4, which is out of range"));
  CHECK(after("x[-1 <= i < 2] = 0").starts_with("2:9: this subscript is -1 when i = -1, which is out of range"));
}

TEST_CASE("a range may use the indices to its left") {
  CHECK(run("out y: i32[3, 3]; y[i, i < j < 3] = 10 * i + j") == "y = i32[[0, 1, 2], [0, 0, 12], [0, 0, 0]]");
  CHECK(run("out y: i32[2, 3]; y[1 <= i < 2, j < i + 1] = 7") == "y = i32[[0, 0, 0], [7, 7, 0]]");
  CHECK(run("in n; out y: i32[2, 3]; y[r, j < n[r]] = 1", "n = u8[3, 1]") == "y = i32[[1, 1, 1], [1, 0, 0]]");
  CHECK(run("out y: i32[3, 3]; y[i < j, j] = 1") == "1:25: the range of i may use only the indices to its left, not j");
  CHECK(run("out y: i32[3]; y[i < i] = 1").starts_with("1:22: the range of i may use only"));
  CHECK(value("sum[1 <= i < 4, i < j < 4](10 * i + j)") == "i64(48)");
  CHECK(value("sum[i < j, j < 3](1)") == "unknown size 'j'");
}

TEST_CASE("every reducer takes every kind of lower bound") {
  const std::string given = "x = i32[9, -9, 2, 5, 0, 9]; two = i32(2); at = u8[0, 2]; wide = i64(2); s = 2";
  const std::vector<std::pair<std::string, std::string>> results{{"sum[{}](x[j])", "i64(7)"},
                                                                 {"prod[{}](x[j] + 1)", "i64(18)"},
                                                                 {"mean[{}](x[j] + j - 1)", "f64(4.333333333333333)"},
                                                                 {"max[{}](x[j])", "i32(5)"},
                                                                 {"min[{}](x[j])", "i32(0)"},
                                                                 {"any[{}](x[j] == 9)", "bool(false)"},
                                                                 {"all[{}](x[j] >= 0)", "bool(true)"},
                                                                 {"argmax[{}](x[j])", "i64(3)"},
                                                                 {"argmin[{}](x[j])", "i64(4)"},
                                                                 {"argmax[{}](x[j] - inf)", "i64(2)"},
                                                                 {"argmin[{}](inf)", "i64(2)"},
                                                                 {"sum[{}](j * 0.5)", "f32(4.5)"},
                                                                 {"mean[{}](x[j + 1] * 0 + 3)", "f64(3)"},
                                                                 {"argmax[{}](x[j]) / 2", "f32(1.5)"},
                                                                 {"sort[{}](x[j])[1]", "i32(2)"},
                                                                 {"argsort[{}](x[j])[0] / 8", "f32(0.5)"}};
  for (const char* range : {"2 <= j < 5", "1 < j < 5", "s <= j < 5", "s <= j < s + 3", "two <= j < 5", "at[1] <= j < 5",
                            "two - 1 < j < two + 3", "wide <= j < wide + 3", "wide - 1 < j < 5", "u64(two) <= j < 5"}) {
    for (const auto& [form, result] : results) {
      const std::string formula = fmt::format(fmt::runtime(form), range);
      CAPTURE(formula);
      CHECK(run("in x, two, at, wide; index s < 3; out y; y = " + formula, given) == "y = " + result);
    }
  }
}

TEST_CASE("a range with nothing in it is empty, wherever it lies") {
  const std::string given = "x = f32[1, 2]; far = i64(1000); back = i64(-1000)";
  for (const std::string range :
       {"far <= j < 2", "0 <= j < back", "far <= j < far", "back < j < back + 1", "9 <= j < 3"}) {
    CAPTURE(range);
    CHECK(value("sum[" + range + "](x[j])", given) == "f32(0)");
    CHECK(value("prod[" + range + "](x[j])", given) == "f32(1)");
    CHECK(value("max[" + range + "](x[j])", given) == "f32(-inf)");
    CHECK(value("mean[" + range + "](x[j])", given) == "f32(nan)");
    CHECK(value("all[" + range + "](x[j] < 0)", given) == "bool(true)");
    CHECK(value("argmax[" + range + "](x[j])", given).starts_with("argmax over nothing: the range of j is empty"));
  }
}

TEST_CASE("a range may start below zero, and run or slide with another index") {
  const auto along = [](const std::string& formula) {
    return run("in x: i32[N]; out y; y[i < N] = " + formula, "x = i32[3, 1, 4, 1]");
  };
  CHECK(along("sum[-1 <= w < 2](pad(x[i + w], 0))") == "y = i64[4, 8, 6, 5]");
  CHECK(along("argmax[-1 <= w < 2](pad(x[i + w], 0))") == "y = i64[0, 1, 0, -1]");
  CHECK(along("argmax[i - 1 <= j < i + 2](pad(x[j], 0))") == "y = i64[0, 2, 2, 2]");
  CHECK(along("sum[i - 2 <= j < N](j)") == "y = i64[3, 5, 6, 6]");
  CHECK(along("argmin[i <= j < N](x[j])") == "y = i64[1, 1, 3, 3]");
  CHECK(along("mean[i < j < N](x[j])") == "y = f64[2, 2.5, 1, nan]");
  CHECK(along("mean[i <= j < N, j <= k < N](k - j)") == "y = f32[1, 0.6666667, 0.33333334, 0]");
  CHECK(along("sum[i <= j < N](x[j + 1])").find("out of range for axis 0 of x") != std::string::npos);
}

TEST_CASE("ranges from data give the rows of a sparse matrix") {
  const std::string program = "in row: i32[R + 1]; in v; out y: i32[R]\ny[r] = sum[row[r] <= p < row[r + 1]](v[p])";
  CHECK(run(program, "row = i32[0, 2, 2, 3]; v = i32[1, 2, 4]") == "y = i32[3, 0, 4]");
  CHECK(run(program, "row = i32[3, 0, 2]; v = i32[1, 2, 4]") == "y = i32[0, 3]");
  CHECK(run(program, "row = i32[0, 4]; v = i32[1, 2, 4]") ==
        "2:40: subscript 3 is out of range for axis 0 of v, whose size is 3");
  CHECK(run(program, "row = i32[-1, 2]; v = i32[1, 2, 4]").starts_with("2:40: subscript -1 is out of range"));
}

TEST_CASE("a range from data fails after no more steps than its arrays have elements") {
  const std::string least = "i64(-9223372036854775808)";
  const std::string most = "i64(9223372036854775807)";
  const std::vector<std::pair<std::string, std::string>> bounds{{least, most},
                                                                {"i64(0)", most},
                                                                {least, "i64(1)"},
                                                                {"i64(9223372036854775806)", most},
                                                                {"i32(-2147483648)", "i32(2147483647)"},
                                                                {"u64(0)", "u64(18446744073709551615)"}};
  for (const std::string statement :
       {"y[0] = sum[a <= p < b](x[p])", "y[0] = argmax[a <= p < b](x[p])", "y[0] = sum[a <= p < b](x[p + 1])",
        "y[0] = sum[a <= p < b](x[1 - p])", "y[0] = max[a <= p < b](x[p // 2])", "y[0] = sort[a <= p < b](x[p])[0]",
        "y[0] = sum[a <= p < b](sum[q < 2](x[p + q]))", "x[a <= p < b] = 1; y[0] = 1"}) {
    const std::string program = "in a, b; inout x; out y: f32[1]\n" + statement;
    for (const auto& [start, end] : bounds) {
      for (const char* x : {"f32[1, 2, 3]", "f32[]"}) {
        const std::string given = fmt::format("a = {}; b = {}; x = {}", start, end, x);
        INFO(statement, " with ", given);
        for (const language::Index& index : checked(program, given).indices) REQUIRE(index.extent <= 7);
        CHECK(run(program, given).find("is out of range for axis 0 of x") != std::string::npos);
      }
    }
  }
}

TEST_CASE("no bound wraps") {
  for (const std::string highest : {"i32(2147483647)", "u32(4294967295)", "i64(9223372036854775807)"})
    CHECK(value("sum[a < j < 2](x[j])", "x = i32[1, 2]; a = " + highest) == "i64(0)");
  CHECK(value("sum[9223372036854775807 < j < 2](1)") == "i64(0)");
  CHECK(value("sum[a <= j < 2](x[j])", "x = i32[1, 2]; a = u64(18446744073709551615)") == "i64(0)");
  CHECK(value("sum[a <= j < b](1)", "a = i64(9223372036854775807); b = i64(-9223372036854775807)") == "i64(0)");
}

TEST_CASE("a range from data is checked only where it is needed") {
  const std::string given = "x = i32[1, 2]; n = i32(5)";
  CHECK(value("where(n <= 2, sum[j < n](x[j]), -1)", given) == "i64(-1)");
  CHECK(value("sum[j < n](pad(x[j], 10))", given) == "i64(33)");
  CHECK(value("sum[j < n](where(j < 2, x[j], 10))", given) == "i64(33)");
  CHECK(value("sum[j < n](x[j % 2])", given) == "i64(7)");
  CHECK(value("sum[n <= i < 2, j < x[i]](1)", given) == "i64(0)");
}

TEST_CASE("a range is written in one way, and only where an index is introduced") {
  CHECK(value("sum[1 <= j <= 3](j)") == "a range ends before its upper bound; write '< ... + 1'");
  CHECK(value("sum[3 > j >= 1](j)").starts_with("comparisons do not chain"));
  CHECK(value("sum[1 <= j + 1 < 3](j)").starts_with("comparisons do not chain"));
  CHECK(value("sum[1 <= j](j)").starts_with("expected an index"));
  CHECK(value("sum[0.5 <= j < 3](j)").starts_with("a range is an integer, but this is f32"));
  CHECK(value("sum[j < n](j)", "n = f32(2)").starts_with("n is a scalar of type f32, so it cannot be a range"));
  CHECK(run("in x; out y; y[i] = x[0 <= i < 2]").starts_with("1:28: the range of i goes where it is introduced"));
  CHECK(run("in x: f32[1 <= N < 3]") == "1:16: a size is made of whole numbers, size names and + - * // **");
}

TEST_CASE("'/=' divides, and every update that lands on an element counts") {
  CHECK(run("inout x; x[i] /= x[0]", "x = f32[2, 3]") == "x = f32[1, 1.5]");
  CHECK(run("inout x; in at, by; x[at[n]] /= by[n]", "x = f32[8, 8]; at = i32[1, 1]; by = i32[2, 4]") ==
        "x = f32[8, 1]");
  CHECK(run("out y: i32; y = 7; y /= 2") == "y = i32(3)");
  CHECK(run("out y; y = 7; y /= 2").starts_with("1:15: y is i64 and this value is a float"));
  CHECK(run("out y: f32; y /= 2").starts_with("1:13: '/=' needs a starting value for y"));
}

}  // namespace arrayjit::example
