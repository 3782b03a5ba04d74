#include "example.hpp"
#include "language/language.hpp"

namespace arrayjit::example {

TEST_CASE("parameters are listed in order of first appearance") {
  using Kind = Parameter::Kind;
  const auto list = language::parameters(*language::parse(
      {"p.aj", "in x: f32[N, K]; size K = 2; in rate: f64 = 1; tmp t; inout w; index s < N; out y\ny = 1"}));
  std::string names;
  for (const auto& parameter : list) names += parameter.name + (parameter.has_default ? "= " : " ");
  REQUIRE(names == "x N K= rate= w s y ");
  CHECK((list[0].kind == Kind::in && list[0].type == DType::f32 && list[0].rank == 2));
  CHECK(list[1].kind == Kind::size);
  CHECK((list[3].type == DType::f64 && list[3].rank == 0));
  CHECK((list[4].kind == Kind::inout && !list[4].type && !list[4].rank));
  CHECK(list[5].kind == Kind::index);
  CHECK(list[6].kind == Kind::out);
}

TEST_CASE("a size comes from the caller or the data, and else from its default") {
  const std::string program = "size D = C // H; size H = 2; size C = 8; in x: i32[C]; out y; y = 100 * C + 10 * H + D";
  CHECK(run(program, "x = i32[0, 0, 0, 0, 0, 0]") == "y = i64(623)");
  CHECK(run(program, "x = i32[0, 0, 0, 0, 0, 0]; H = 3") == "y = i64(632)");
  CHECK(run(program, "x = i32[0]; C = 2") == "1:52: size C is 2 as given, but 1 on axis 0 of x");
}

TEST_CASE("sizes alone are enough to check a typed program") {
  const language::Program program = checked("in x: f16[N, 2 * N]; out y; y[j] = sum[i](x[i, j])", "N = 3");
  CHECK(program.arrays[language::ArrayId{0}].shape == Shape{3, 6});
  CHECK(program.arrays[language::ArrayId{1}].shape == Shape{6});
}

TEST_CASE("a size inside an expression is solved for") {
  CHECK(run("in x: i32[2 * N + 1]; out y; y = N", "x = i32[0, 0, 0, 0, 0]") == "y = i64(2)");
  CHECK(run("size H = 2; in x: i32[H * D]; out y; y = D", "x = i32[0, 0, 0, 0, 0, 0]") == "y = i64(3)");
  CHECK(run("in x: i32[2 * N]; out y; y = N", "x = i32[0, 0, 0]") ==
        "1:11: axis 0 of x is declared as 2, with N = 1, but is 3 in the data");
  CHECK(run("in x: i32[N // 2]; out y; y = N", "x = i32[0]").starts_with("1:11: size N has no value"));
}

TEST_CASE("data must match its declaration") {
  CHECK(run("in a: f32[M, K]; in b: f32[K]", "a = f32[[1, 2]]; b = f32[1]") ==
        "1:28: size K is 2 on axis 1 of a, but 1 on axis 0 of b");
  CHECK(run("in a: f32[3]", "a = f32[1]") == "1:11: axis 0 of a is declared as 3, but is 1 in the data");
  CHECK(run("in a: f32[N]", "a = f32[[1]]") == "1:4: a is declared with 1 axis, but its data is f32[1, 1]");
  CHECK(run("in weights") == "1:4: input weights is missing");
  CHECK(run("in weights: f32[N]") == "1:4: input weights is missing, so its size N is unknown");
}

TEST_CASE("a size may be zero, but not negative, fractional, circular or overflowing") {
  const std::string program = "in x: f32[N]; out y: f32[N - 2]; y[i] = x[i + 2]";
  CHECK(run(program, "x = f32[1, 2]") == "y = f32[]");
  CHECK(run(program, "x = f32[1]") == "1:26: a size cannot be negative, but this one is -1, with N = 1");
  CHECK(run("size N = 1", "N = -1") == "1:6: size N is given as -1, but cannot be negative");
  CHECK(run("size N = 4 / 2") == "1:12: a size is made of whole numbers, size names and + - * // **");
  CHECK(run("size A = B; size B = A") ==
        "1:6: size A has no value: the defaults of sizes depend on each other in a circle");
  CHECK(run("size A = 4294967296 * 4294967296") ==
        "1:21: this size is too large: 4294967296 * 4294967296 does not fit i64");
}

TEST_CASE("a scalar's default is a constant that its type holds") {
  const std::string program = "size D = 4; in s: f32 = 1 / sqrt(D); in on: bool = true; out y; y = s * on";
  CHECK(run(program) == "y = f32(0.5)");
  CHECK(run(program, "s = f32(3)") == "y = f32(3)");
  CHECK(run("in n: i32 = 1e3; out y; y = n") == "y = i32(1000)");
  CHECK(run("in n: i32 = 0.5") == "1:13: the default of n is 0.5, which i32 cannot hold");
  CHECK(run("in n: u8 = 256") == "1:12: the default of n is 256, which u8 cannot hold");
  CHECK(run("in n: u64 = -1") == "1:13: the default of n is -1, which u64 cannot hold");
  CHECK(run("in a: f32; in b: f32 = a") == "1:24: a default may use only numbers and sizes, not a");
  CHECK(run("in a: f32[2] = 1").starts_with("1:16: only a scalar input with a type can have a default"));
}

TEST_CASE("a name has one meaning") {
  CHECK(run("in x; out x") == "1:11: x is already declared");
  CHECK(run("in n: i32; in x: f32[n]") == "1:22: n is used as a size here, but is declared as an array");
  CHECK(run("size N = 1; N = 2") == "1:13: N is a size, so it cannot be assigned");
  CHECK(run("in x: f32[K]; out y; K[i] = x[i] * K; y = K[0] + K", "x = f32[3, 4]") == "y = f32(8)");
}

TEST_CASE("a result must be assigned") {
  CHECK(run("out total: f32; totl = 1") == "1:5: the result total is never assigned; did you mean 'totl'?");
}

}  // namespace arrayjit::example
