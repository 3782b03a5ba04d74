#include <doctest/doctest.h>

#include <bit>
#include <limits>

#include "api/fixtures.hpp"

namespace arrayjit::runtime {
namespace {

TEST_CASE("a built program runs as it stood when it was given to jit") {
  build::Program program;
  const build::Size m = program.size("M");
  const build::Size k = program.size("K");
  const build::Operand a = program.in("a", DType::f32, {m, k});
  const build::Operand x = program.in("x", DType::f32, {k});
  const build::Variable y = program.out("y");
  const build::Index i("i");
  const build::Index j("j");
  y(i) = program.scalar("gain", DType::f32, 2) * sum(j, a(i, j) * x(j));
  const Function function = jit(program, on("tcc"));
  y(i) = 0;

  const Arguments arguments = {{"a", array_of<float>({1, 2, 3, 4}, {2, 2})}, {"x", array_of<float>({1, 10})}};
  CHECK(elements_of<float>(function(arguments).at("y")) == Floats{42, 86});
}

TEST_CASE("names never change what a built program means") {
  const std::vector<std::string> names = {"",    "sum", "//", "pi", "and",   "in",         "pad",         "true",
                                          "i_2", "1",   "+",  "<",  "a\n*/", "\"; #error", {'a', 0, 'b'}, "\xff"};
  for (std::size_t first = 0; first < names.size(); ++first) {
    const auto name = [&](std::size_t offset) { return names[(first + offset) % names.size()]; };
    CAPTURE(name(0));
    build::Program program;
    const build::Size n = program.size(name(0));
    const build::Variable t = program.tmp(name(1));
    const build::Variable u = program.tmp(name(1));
    const build::Operand x = program.in(name(1), DType::i32, {n + 1});
    const build::Variable y = program.out(name(2), DType::i32, {n + 2});
    const build::Index i(name(0));
    const build::Index j(name(0));
    const build::Index shifted(name(3));
    program.routine(name(0));
    t(i) = sum(j, x(j) * i) + x(i);
    u(i) = t(i) + n;
    y(shifted + 1) = u(shifted) - t(0);

    const Function function = jit(program, on(first % 4 == 0 ? "cc" : "tcc"));
    CHECK(elements_of<int>(function({{name(1), array_of<int>({1, 2, 3})}}).at(name(2))) == std::vector{0, 2, 9, 16});
  }
}

TEST_CASE("the literals of a built program keep their bits") {
  constexpr std::uint64_t marked_nan = 0xfff8'0000'0000'1234;
  const std::vector<double> reals = {std::bit_cast<double>(marked_nan), -std::numeric_limits<double>::infinity(), -0.0,
                                     std::numeric_limits<double>::denorm_min(), 0.1};
  build::Program program;
  const build::Variable y = program.out("y", DType::f64, {reals.size()});
  for (std::size_t i = 0; i < reals.size(); ++i) y(i) = reals[i];
  program.out("lowest")() = std::numeric_limits<std::int64_t>::min();
  program.out("highest")() = std::numeric_limits<std::uint64_t>::max();

  for (const std::string backend : {"tcc", "cc"}) {
    const Results results = jit(program, on(backend))();
    for (std::size_t i = 0; i < reals.size(); ++i) {
      CHECK(std::bit_cast<std::uint64_t>(results.at("y").values<double>()[i]) ==
            std::bit_cast<std::uint64_t>(reals[i]));
    }
    CHECK(results.at("lowest").values<std::int64_t>()[0] == std::numeric_limits<std::int64_t>::min());
    CHECK(results.at("highest").values<std::uint64_t>()[0] == std::numeric_limits<std::uint64_t>::max());
  }
}

TEST_CASE("an expression that is used thousands of times is computed once") {
  build::Program program;
  const build::Index i("i");
  build::Expr value = program.in("x", DType::i32, {2})(i);
  for (int step = 0; step < 12; ++step) value = value + value;
  program.out("y")(i) = value;
  const Function function = jit(program, on("tcc"));
  CHECK(elements_of<int>(function({{"x", array_of<int>({1, -3})}}).at("y")) == std::vector{4096, -12288});
  CHECK(function.explain({}, Stage::source).size() < 8000);
}

TEST_CASE("a failed check in a built program points into its text") {
  build::Program program;
  const build::Operand table = program.in("table");
  const build::Index n("n");
  program.out("y")(n) = table(program.in("ids")(n));
  const Function function = jit(program, on("tcc"));
  CHECK_REFUSED(
      function({{"table", array_of<float>({5})}, {"ids", array_of<int>({1})}}),
      "subscript 1 is out of range for axis 0 of table, whose size is 1\ny[n] = table[ids[n]]\n             ^");
}

}  // namespace
}  // namespace arrayjit::runtime
