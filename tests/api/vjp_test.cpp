#include <doctest/doctest.h>

#include <complex>

#include "api/fixtures.hpp"
#include "arrayjit/builder.hpp"
#include "arrayjit/internal.hpp"

namespace arrayjit::runtime {
namespace {

constexpr const char* two_results = R"(
in a: f32[N]; in b: f32[N]; in unused: f32 = 1; out y, total; out count: i32
routine first { y[i] = a[i] * b[i] }
routine second { total = sum[i](y[i] * a[i]); count = N })";

TEST_CASE("a vjp adds what each float result gives, through every routine") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    Floats a = {1, 2};
    Floats b = {3, 4};
    Floats d_y = {10, 100};
    const Function back = jit(two_results, on(backend)).vjp("a", "b", "unused");
    const Results results = back({{"a", view_of(a)}, {"b", view_of(b)}, {"d_y", view_of(d_y)}, {"d_total", 0.5}});
    CHECK(results.size() == 3);
    CHECK(elements_of<float>(results.at("d_a")) == Floats{33, 408});
    CHECK(elements_of<float>(results.at("d_b")) == Floats{10.5, 202});
    CHECK(elements_of<float>(results.at("d_unused")) == Floats{0});
  }
}

TEST_CASE("a vjp of a built program has a vjp, which explains itself and binds") {
  build::Program program;
  const build::Operand x = program.in("x", DType::f32, {program.size("N")});
  const build::Index i("i");
  program.out("y")(i) = x(i) * x(i) * x(i);
  const Function second = jit(program, on("tcc")).vjp("x").vjp("x", "d_y");
  CHECK(second.explain({{"N", 2}}).find("d_d_y") != std::string::npos);
  Floats values = {1, 2};
  Floats ones = {1, 1};
  Binding binding = second.bind({{"x", view_of(values)}, {"d_y", view_of(ones)}, {"d_d_x", view_of(ones)}});
  binding.run("main");
  CHECK(elements_of<float>(binding.result("d_x")) == Floats{6, 12});
  CHECK(elements_of<float>(binding.result("d_d_y")) == Floats{3, 12});
}

TEST_CASE("a vjp takes a complex result as its two parts") {
  const Function back = jit("in x: f32; out z; z = complex(2 * x, 3 * x)", on("tcc")).vjp("x");
  CHECK(elements_of<float>(back({{"x", 1}, {"d_z", std::complex(10.0, 100.0)}}).at("d_x")) == Floats{320});
}

TEST_CASE("a vjp that cannot be taken says why") {
  const auto vjp = [](const char* source, const auto&... names) { return jit(source, on("tcc")).vjp(names...); };
  CHECK_REFUSED(vjp(two_results), "at least one input");
  CHECK_REFUSED(vjp(two_results, "unsued"), "did you mean 'unused'?");
  CHECK_REFUSED(vjp(two_results, "y"), "has no in 'y'");
  CHECK_REFUSED(vjp(two_results, "a", "a"), "'a' is named twice");
  CHECK_REFUSED(vjp("in x; inout w; w += x", "x"), "'w' is an inout");
  CHECK_REFUSED(vjp("in x, d_y; out y; y = x", "x"), "the gradient of 'y' is called 'd_y'");
  CHECK_REFUSED(vjp("in x, d_x; out y; y = x", "x"), "the gradient of 'x' is called 'd_x'");
  CHECK_REFUSED(vjp("in n: i32; out y; y = n / 2", "n").compile(), ":1:4: error: a vjp needs floats, but n is i32");
  CHECK_REFUSED(vjp("in z: c64; out y; y = abs(z)", "z").compile(), "z is c64");
  CHECK_REFUSED(vjp("in x: f32; out y; y = x > 0", "x").compile(), "no result of the program is a float");
  CHECK_REFUSED(vjp(two_results, "a").compile({{"N", 2}, {"d_y", Array(DType::f32, {3})}}), "d_y must have that shape");
  CHECK_REFUSED(
      vjp("in x: f32; out h, y\nroutine a { h = x * x }\nroutine b { e = h * x; y = grad(e, x) }", "x").compile(),
      "this grad would reach into earlier ones");
}

TEST_CASE("a vmap of a vjp gives each call its own gradient by an input that they share") {
  const Function back = jit("in x: f32[N]; in w: f32; out y; y = sum[i](w * x[i])", on("tcc")).vjp("w");
  const Floats x = {1, 2, 10, 20};
  const Results results = internal::vmap(back, {"x"})({{"x", view(x.data(), {2, 2})}, {"w", 5}, {"d_y", 2}});
  CHECK(elements_of<float>(results.at("d_w")) == Floats{6, 60});
}

}  // namespace
}  // namespace arrayjit::runtime
