#include "example.hpp"

namespace arrayjit::example {

TEST_CASE("a sort is ascending and stable, with the zeros equal and NaN last") {
  CHECK(run("in x; out y, at; y[r] = sort[i](x[i])[r]; at[r] = argsort[i](x[i])[r]",
            "x = f32[3, nan, 0, 3, -inf, -0, inf, nan]") ==
        "at = i64[4, 2, 5, 0, 3, 6, 1, 7]; y = f32[-inf, 0, -0, 3, 3, inf, nan, nan]");
  CHECK(value("sort[i](x[i])[1]", "x = u64[18446744073709551615, 1, 18446744073709551614]") ==
        "u64(18446744073709551614)");
}

TEST_CASE("a sort has the type of its values, which its rank does not affect") {
  CHECK(value("sort[i](x[i])[0]", "x = u8[2, 1]") == "u8(1)");
  CHECK(value("sort[i](x[i] > 1)[1]", "x = u8[2, 1]") == "bool(true)");
  CHECK(value("sort[i](x[i] + 1)[k] / 2", "x = u8[2, 1]; k = i64(1)") == "f32(1.5)");
  CHECK(value("sort[i](x[i])[0] / 2", "x = i32[2, 1]") == "f64(0.5)");
}

TEST_CASE("a rank is a subscript on an axis as long as the sorted range") {
  const auto ranks = [](const std::string& statement) {
    return run("in x: i32[N]; in k; out y\n" + statement, "x = i32[5, 1, 4, 2]; k = i32[3, 0]");
  };
  CHECK(ranks("y[r < 2] = argsort[i](-x[i])[r]") == "y = i64[0, 2]");
  CHECK(ranks("y[r] = sort[0 < i < N](x[i])[r]") == "y = i32[1, 2, 4]");
  CHECK(ranks("y[n] = sort[i](x[i])[k[n]]") == "y = i32[5, 1]");
  CHECK(ranks("y = sum[r](r * sort[i](x[i])[r])") == "y = i64(25)");
  CHECK(ranks("y[r] = x[argsort[i](x[i])[r]]") == "y = i32[1, 2, 4, 5]");
  CHECK(ranks("y[r] = argsort[q](argsort[i](x[i])[q])[r]") == "y = i64[3, 0, 2, 1]");
  CHECK(ranks("y[n < N] = sort[i < n + 1](x[i])[n // 2]") == "y = i32[5, 1, 4, 2]");
  CHECK(ranks("y[n < N - 2] = argsort[n <= i < n + 3](x[i])[1]") == "y = i64[2, 3]");
  CHECK(ranks("y[r] = sort[i](x[i])[r] + k[r]") == "2:29: index r is 4 on the ranks of sort, but 2 on axis 0 of k");
}

TEST_CASE("a rank is proved or checked") {
  const std::string given = "x = f32[1, 2]; k = i32(2); none = f32[]";
  CHECK(checked("in x; out y; y[r] = sort[i](x[i])[r] + sort[i < r + 1](x[i])[r]", given).checks.size() == 0);
  CHECK(value("sort[i](x[i])[2]", given) == "this rank is out of range for a sort of 2 values");
  CHECK(value("sort[i](none[i])[0]", given) == "this rank is out of range for a sort of 0 values");
  CHECK(value("argsort[i](x[i])[k]", given) == "rank 2 is out of range for an argsort of 2 values");
  CHECK(value("sort[i < k - 1](x[i])[1]", given) == "rank 1 is out of range for the values of this sort");
  CHECK(value("where(k < 2, sort[i](x[i])[k], 9)", given) == "f32(9)");
  CHECK(value("sort[i](x[i])[0.5]", given).starts_with("a rank is an integer"));
}

TEST_CASE("a sort has one index and one rank, and its name is free") {
  const std::string given = "x = f32[1, 2]";
  CHECK(value("sort[i](x[i])", given) == "sort takes one subscript, the rank: sort[j](...)[r]");
  CHECK(value("sort[i, j](x[i] + x[j])[0]", given) == "sort runs over one index, not 2");
  CHECK(value("sort(x)", given).starts_with("sort needs the index that it runs over"));
  CHECK(run("in sort; out y; y[r] = sort[r] - sort[i](sort[i])[r]", "sort = i32[3, 1]") == "y = i32[2, -2]");
}

}  // namespace arrayjit::example
