#include "example.hpp"

namespace arrayjit::example {

TEST_CASE("the axes that an index runs along must agree") {
  CHECK(run("in a, b; out c\nc[i, j] = sum[k](a[i, k] * b[k, j])", "a = f32[[1, 2]]; b = f32[[1]]") ==
        "2:30: index k is 2 on axis 1 of a, but 1 on axis 0 of b");
  CHECK(run("in x; out y: f32[3]; y[i] = x[i]", "x = f32[1, 2]") ==
        "1:31: index i is 3 on axis 0 of y, but 2 on axis 0 of x");
}

TEST_CASE("a written range overrides the axes") {
  CHECK(run("in x; out y; y[i < 2] = x[i] + sum[j < 1](x[j])", "x = i32[1, 2, 3]") == "y = i64[2, 3]");
  CHECK(run("out y; y[i < 2, i] = 1") == "y = i64[[1, 0], [0, 1]]");
  CHECK(run("out y; y[i < 2, i < 3] = 1") == "1:17: the range of i is written twice");
  CHECK(run("in x; out y; y[i] = x[i < 2]", "x = f32[1]")
            .starts_with("1:25: the range of i goes where it is introduced"));
}

TEST_CASE("a negative range is empty, unless it is a shape") {
  CHECK(value("sum[i < -2](1)") == "i64(0)");
  CHECK(run("out y: i32[1]; y[i < -2] = 1") == "y = i32[0]");
  CHECK(run("out y; y[i < -2] = 1") == "1:14: this range is -2, which gives y a negative size");
}

TEST_CASE("an index needs a range") {
  CHECK(run("in x; out y; y[i] = x[i + 1]", "x = f32[1]").starts_with("1:16: index i has no range"));
  CHECK(value("sum[k](1)").starts_with("index k has no range"));
}

TEST_CASE("padded axes count only if no other does") {
  const std::string given = "a = i32[1, 2]; b = i32[10, 20, 30]";
  CHECK(run("in a, b; out y; y[i] = pad(a[i], 0) + b[i]", given) == "y = i32[11, 22, 30]");
  CHECK(run("in a, b; out y; y[i] = pad(a[i], b[i])", given) == "y = i32[1, 2, 30]");
  CHECK(run("in a; out y; y[i] = pad(a[i], 0)", given) == "y = i32[1, 2]");
  CHECK(run("in a, b; out y; y[i] = pad(a[i], 0) + pad(b[i], 0)", given) ==
        "1:45: index i is 2 on axis 0 of a, but 3 on axis 0 of b");
}

TEST_CASE("where the target gives the range, an axis that is also read shifted does not count") {
  const std::string given = "x = i32[1, 3, 7]";
  CHECK(run("in x: i32[N]; out y: i32[N - 1]; y[i] = x[i + 1] - x[i]", given) == "y = i32[2, 4]");
  CHECK(run("in x: i32[N]; out y: i32[1]; y[i] = x[N + i - 1] - x[i]", given) == "y = i32[6]");
  CHECK(run("in x; out y; y[i] = x[i + 1] - x[i]", given).starts_with("1:23: this subscript is 3 when i = 2"));
  CHECK(run("in x; out y: i32[1]; y[i] = x[2 * i] - x[i]", given) ==
        "1:42: index i is 1 on axis 0 of y, but 3 on axis 0 of x");
  CHECK(run("in x, z; out y: i32[2]; y[i] = x[i + 1] - z[i]", given + "; z = i32[1, 1, 1]") ==
        "1:45: index i is 2 on axis 0 of y, but 3 on axis 0 of z");
}

TEST_CASE("nothing is summed by accident") {
  CHECK(run("in a; out c\nc[i] = a[i, k]") ==
        "2:13: index k is not on the left side; to sum over it, write sum[k](...)");
  CHECK(run("inout w; in g\nw[i] -= g[j]") ==
        "2:11: index j is not on the left side; to sum over it, write sum[j](...)");
  CHECK(run("inout w; in g\nw[i] min= g[j]").ends_with("to reduce over it, write min[j](...)"));
  CHECK(run("inout w; in g\nw[i] *= g[j]").ends_with("to reduce over it, write prod[j](...)"));
  CHECK(run("in x; out y\ny = sum[k](x[k]) + x[k]").starts_with("2:22: index k is not on the left side"));
  CHECK(run("in rate: f32; out y\ny = rat") ==
        "2:5: 'rat' is neither a scalar, a size, nor an index of the left side or of a sum[rat](...); did you mean "
        "'rate'?");
  CHECK(run("in x: f32[N]; out y\ny = x").starts_with("2:5: x has axes, so it needs subscripts"));
}

TEST_CASE("a bare name is a reduction's index, else a scalar or size, else a new index") {
  const std::string given = "x = i32[5, 6, 7]; k = i32(1)";
  CHECK(value("x[k] + 10 * sum[k](x[k])", given) == "i64(186)");
  CHECK(value("sum[x](x[x])", given) == "i64(18)");
  CHECK(value("sum[N < N](N)", "N = 4") == "i64(6)");
  CHECK(run("in k; out y: i32[3]; y[k] = 9", given) == "y = i32[0, 9, 0]");
  CHECK(run("in x; out y; y[i] = x[i] + sum[i](x[i])", given) == "y = i64[23, 24, 25]");
  CHECK(run("in x; out y; m = 0.5; y = x[m]", given)
            .starts_with("1:29: m is a scalar of type f32, so it cannot be a subscript"));
  CHECK(run("size N = 1; out y; y[N < 2] = 1").starts_with("1:22: N is not an index, so it takes no range"));
}

TEST_CASE("any name may shadow a constant") {
  CHECK(value("pi") == "f32(3.1415927)");
  CHECK(value("pi + nan", "pi = i32(3); nan = 4") == "i32(7)");
  CHECK(run("out y; y[inf < 2] = inf + sum[pi < 3](pi)") == "y = i64[3, 4]");
}

TEST_CASE("true and false are elements of a target, unless they are given a range") {
  CHECK(run("out c: i32[2]; c[true] += 1; c[false] = 7") == "c = i32[7, 1]");
  CHECK(run("out c; c[true < 2] = true + 3") == "c = i64[3, 4]");
}

TEST_CASE("a reduction's range may use enclosing and run-time indices") {
  const std::string given = "x = i32[1, 2, 4]";
  CHECK(run("in x; out y: i32[3]; y[i] = sum[j < i + 1](x[j])", given) == "y = i32[1, 3, 7]");
  CHECK(run("in x; out y: i32[3]; y[i] = sum[j < 2 * i - 1](x[j])", given) == "y = i32[0, 1, 7]");
  CHECK(run("out y; y[i < 4] = sum[j < 2 ** i](1)") == "y = i64[1, 2, 4, 8]");
  CHECK(value("sum[i, j < i](x[i] * x[j])", given) == "i64(14)");
  CHECK(run("in x; index s < 3; out y; y = sum[j < s](x[j])", given + "; s = 2") == "y = i64(3)");
}

TEST_CASE("a range is an integer, and gives a shape only if it is fixed") {
  CHECK(run("out y; y[i < 2, j < i] = 1") ==
        "1:17: shapes are fixed, so a range that varies cannot give an axis of y its size; declare the shape, as in "
        "'y: f32[N]'");
  CHECK(run("index s < 2; out y; y[i < s] = 1").starts_with("1:23: shapes are fixed"));
  CHECK(run("out y; y[1 <= i < 3] = 1").starts_with("1:15: shapes are fixed, so a range that has a lower bound"));
  CHECK(value("sum[i < 2.5](1)").starts_with("a range is an integer, but this is f32"));
  CHECK(run("size N = 1; out y; y[i < NN] = 1") == "1:26: unknown size 'NN'; did you mean 'N'?");
}

TEST_CASE("a mean counts the points of its own range") {
  const std::string given = "x = f32[1, 3, 8]";
  CHECK(run("in x; out y: f32[4]; y[i] = mean[j < i](x[j])", given) == "y = f32[nan, 1, 2, 4]");
  CHECK(run("in x; out y: f32[3]; y[i] = mean[j < i - 1, k < i - 1](x[j])", given) == "y = f32[nan, nan, 1]");
  CHECK(value("mean[i, j < i + 1](x[j] + 0 * x[i])", "x = f32[1, 3, 3]") == "f32(2)");
}

}  // namespace arrayjit::example
