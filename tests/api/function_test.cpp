#include <doctest/doctest.h>

#include <atomic>
#include <thread>
#include <utility>

#include "api/fixtures.hpp"
#include "arrayjit/internal.hpp"
#include "scratch.hpp"

namespace arrayjit::runtime {
namespace {

constexpr const char* scale = "in x: f32[N]; in gain: f32 = 2; out y\ny[i] = gain * x[i]";
constexpr const char* add_into = "inout w: f32[N]; in g: f32[N]\nw[i] += g[i]";

TEST_CASE("a function takes arrays of any shape, and numbers") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    const Function function = jit(scale, on(backend));
    const Floats x = {1, 2, 3};
    const Array first = function({{"x", view(x.data(), {3})}}).at("y");
    CHECK(elements_of<float>(function({{"x", view(x.data(), {2})}, {"gain", -0.5}}).at("y")) == Floats{-0.5, -1});
    CHECK(elements_of<float>(function({{"x", view(x.data(), {3})}, {"gain", 10}}).at("y")) == Floats{10, 20, 30});
    CHECK(elements_of<float>(function({{"x", view(x.data(), {0})}}).at("y")).empty());
    CHECK(elements_of<float>(first) == Floats{2, 4, 6});
  }
}

TEST_CASE("a function compiles once for each set of shapes, and not for a new scalar or data type") {
  const Scratch folder;
  const Options options{.backend = "cc", .config = folder.write("config.yaml", "cache: {directory: ./cache}\n")};
  const Function function = jit(scale, options);
  const auto compiles = [&](const Arguments& arguments) {
    internal::clear_cache(options);
    function(arguments);
    return internal::cache_status(options).entries;
  };
  CHECK(compiles({{"x", Array(DType::f32, {3})}}) == 1);
  CHECK(compiles({{"x", Array(DType::f32, {4})}}) == 1);
  CHECK(compiles({{"x", Array(DType::f32, {3})}}) == 0);
  CHECK(compiles({{"x", Array(DType::f64, {3})}, {"gain", 7}}) == 0);
}

TEST_CASE("a new shape compiles only the kernels that it changes") {
  const Scratch folder;
  const Options options{.backend = "cc", .config = folder.write("config.yaml", "cache: {directory: ./cache}\n")};
  const char* text = "in x: f32[N]; in w: f32[40]; out y, z\ny = sum[i](x[i] + 1)\nz[j] = tanh(w[j]) + 1";
  const auto compiled_bytes = [&](const Function& function, std::int64_t length) {
    internal::clear_cache(options);
    const Results results = function({{"x", Array(DType::f32, {length})}, {"w", Array(DType::f32, {40})}});
    CHECK(elements_of<float>(results.at("y")) == Floats{static_cast<float>(length)});
    CHECK(elements_of<float>(results.at("z")) == Floats(40, 1));
    return internal::cache_status(options).bytes;
  };
  const Function function = jit(text, options);
  compiled_bytes(function, 5);
  CHECK(compiled_bytes(function, 100) < compiled_bytes(jit(text, options), 100));

  const Function scaling = jit("in x: f32[N]; in unused: f32[M]; out y\ny[i] = 2 * x[i]", options);
  scaling({{"x", Array(DType::f32, {3})}, {"unused", Array(DType::f32, {1})}});
  internal::clear_cache(options);
  scaling({{"x", Array(DType::f32, {3})}, {"unused", Array(DType::f32, {2})}});
  CHECK(internal::cache_status(options).entries == 0);
}

TEST_CASE("a function forgets the shapes that it has not seen for longest") {
  const Function function = jit("out y: i64[N]\ny[i] = N", on("discrete"));
  const Controls& controls = controls_of("discrete");
  const auto compiles_for = [&](int size) {
    const int before = controls.compiles;
    function.compile({{"N", size}});
    return controls.compiles - before;
  };
  int compiles = 0;
  for (int size = 1; size <= 1025; ++size) compiles += compiles_for(size);
  CHECK(compiles == 1025);
  CHECK(compiles_for(2) == 0);
  CHECK(compiles_for(1) == 1);
}

TEST_CASE("inputs convert only where nothing but float rounding is lost") {
  std::vector<double> x = {0.1, 2};
  CHECK(elements_of<float>(jit(scale, on("tcc"))({{"x", view_of(x)}}).at("y")) == Floats{0.2F, 4});
  const Function count = jit("in x: i32[N]; in k: u8 = 1; size K = 1; out y\ny[i] = x[i] * k * K", on("tcc"));
  CHECK_REFUSED(count({{"x", view_of(x)}}), "'x': element [0] is 0.1, which i32 cannot hold");
  x[0] = 1;
  CHECK(elements_of<int>(count({{"x", view_of(x)}, {"k", 3.0}}).at("y")) == std::vector{3, 6});
  CHECK_REFUSED(count({{"x", view_of(x)}, {"k", 256}}), "'k': the value is 256");
  CHECK_REFUSED(count({{"x", view_of(x)}, {"K", 1.5}}), "'K': the value is 1.5");
  CHECK_REFUSED(count({{"x", view_of(x)}, {"K", view_of(x)}}), "'K' takes one number");
}

TEST_CASE("an inout is updated in place, with or without gaps") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    const Function function = jit(add_into, on(backend));
    Floats w = {1, 2, 3, 4};
    Floats g = {10, 20};
    CHECK(function({{"w", view(w.data(), {2})}, {"g", view_of(g)}}).at("w").data() == w.data());
    CHECK(w == Floats{11, 22, 3, 4});
    function({{"w", view(&w[1], {2}, {2})}, {"g", view(&g[1], {2}, {-1})}});
    CHECK(w == Floats{11, 42, 3, 14});
  }
}

TEST_CASE("an input that overlaps an inout is read as it was before the call") {
  Floats w = {1, 2, 4, 8};
  jit(add_into, on("tcc"))({{"w", view(&w[1], {3})}, {"g", view(w.data(), {3})}});
  CHECK(w == Floats{1, 3, 6, 12});
}

TEST_CASE("two inouts may interleave, but not share elements") {
  const Function swap = jit("inout a, b: f32[N]\nt[i] = a[i]\na[i] = b[i]\nb[i] = t[i]", on("tcc"));
  Floats x = {1, 2, 3, 4};
  CHECK_REFUSED(swap({{"a", view(x.data(), {3})}, {"b", view(&x[1], {3})}}), "share memory");
  swap({{"a", view(x.data(), {2}, {2})}, {"b", view(&x[1], {2}, {2})}});
  CHECK(x == Floats{2, 1, 4, 3});
}

TEST_CASE("an inout that cannot be updated in place is refused by name") {
  const Function function = jit(add_into, on("tcc"));
  Floats x = {1, 2};
  const auto update = [&](const Array& w) { function({{"w", w}, {"g", Array(DType::f32, {2})}}); };
  CHECK_REFUSED(update(Array(DType::f64, {2})),
                "'w' is an inout, so it is updated in place, but its array is f64, not f32");
  CHECK_REFUSED(update(view(std::as_const(x).data(), {2})), "its array is read-only");
  CHECK_REFUSED(update(view(x.data(), {2}, {0})), "two of its elements in one place");
}

TEST_CASE("a number may start a scalar inout") {
  const Arguments arguments = {{"total", 1.0F}};
  CHECK(elements_of<float>(jit("inout total: f32\ntotal += 2", on("tcc"))(arguments).at("total")) == Floats{3});
  CHECK(elements_of<float>(arguments.at("total").array()) == Floats{1});
}

TEST_CASE("unknown, missing and misplaced arguments are named") {
  const Function function = jit("in weights, biases; out y\ny[i] = weights[i] + biases[i]", on("tcc"));
  const Array x(DType::f32, {2});
  CHECK_REFUSED(function({{"wieghts", x}, {"biases", x}}), "did you mean 'weights'?");
  CHECK_REFUSED(function(), "no value was given for the inputs 'weights', 'biases'");
  CHECK_REFUSED(function({{"weights", x}, {"biases", x}, {"y", 1}}), "'y' is an out");
}

TEST_CASE("an array that is given for an out is filled, even if it is strided or is an input") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    const Function reverse = jit("in x: f32[N]; out y; y[i < N] = x[N - 1 - i]", on(backend));
    Floats x = {1, 2};
    Floats dense = {0, 0};
    Floats spaced = {0, 0, 0};
    CHECK(reverse({{"x", view_of(x)}, {"y", view_of(dense)}}).at("y").data() == dense.data());
    reverse({{"x", view_of(x)}, {"y", view(spaced.data(), {2}, {2})}});
    reverse({{"x", view_of(x)}, {"y", view_of(x)}});
    CHECK(dense == Floats{2, 1});
    CHECK(spaced == Floats{2, 0, 1});
    CHECK(x == Floats{2, 1});
  }
}

TEST_CASE("a wrong index stops a call before any routine changes the caller's arrays") {
  const Function function =
      jit("inout w: f32[2]; index k < 2\nroutine a {\nw[i] += 1\n}\nroutine b {\nw[k] += 1\n}", on("tcc"));
  Floats w = {0, 0};
  CHECK_REFUSED(function({{"w", view_of(w)}}), "no value was given for the index 'k'");
  CHECK_REFUSED(function({{"w", view_of(w)}, {"k", -1}}), "the index 'k' is -1, outside 0 <= k < 2");
  CHECK(w == Floats{0, 0});
}

TEST_CASE("running out of memory is an error, after which the function still works") {
  for (const std::string backend : {"tcc", "discrete"}) {
    const Function function = jit("size N = 2; out y: f32[N]\ny[i] = i", on(backend));
    CHECK_REFUSED(function({{"N", std::int64_t{1} << 45}}), "out of memory");
    CHECK(elements_of<float>(function().at("y")) == Floats{0, 1});
  }
}

TEST_CASE("sizes alone give the types of the arrays") {
  const auto types = jit(scale, on("tcc")).array_types({{"N", 5}});
  CHECK(types.size() == 3);
  CHECK(types.at("y").dtype == DType::f32);
  CHECK(types.at("y").shape == Shape{5});
}

}  // namespace
}  // namespace arrayjit::runtime
