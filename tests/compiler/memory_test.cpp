// What schedules do for the sake of the caches, and of the borders of arrays.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "compiler/execute.hpp"
#include "compiler/paths.hpp"
#include "compiler/pipeline.hpp"

namespace arrayjit::testing {
namespace {

bool takes_path(const std::string& text, const Setting& setting, std::string_view path) {
  return paths_of(compiler::run_pipeline(checked(text), setting.target)).contains(path);
}

TEST_CASE("a register tile drops its masks away from the borders, and keeps them there") {
  for (const char* statement : {
           "y[i, j] = sum[k < i + 1](a[i, k] * a[k, j])",
           "y[i, j] = sum[k](where(k > j, 0, a[i, k] * a[k, j]))",
           "y[i, j] = max[k](where(i - 40 <= k and k <= i + j // 200 + 30 and not k < 3, a[i, k] + a[k, j], -9))",
           "y[lag < 37] = sum[n](where(n + lag < 9001, x[n] * x[n + lag], 0))",
           "y[lag < 37] = sum[n < 9001 - lag](x[n] * x[n + lag])",
           "y[lag < 3] = sum[n](x[n] == pad(x[n - 2 * lag], 0))",
       }) {
    const std::string text = fmt::format("in a: f32[131, 131]; in x: f32[9001]; out y\n{}", statement);
    CAPTURE(text);
    CHECK(takes_path(text, quick_settings()[0], "unmasked interiors"));
    agrees_in(quick_settings(), text);
  }
}

TEST_CASE("a map writes out its tiny loops, if it runs them often") {
  const auto reordering = [](int rows, const char* update) {
    return fmt::format("in x: f32[{0}, 2, 3, 3]; inout y: f32[{0}, 3, 2, 3]\ny[n, b, a, c] {1} x[n, a, b, 2 - c]", rows,
                       update);
  };
  for (const char* update : {"=", "+="}) {
    CHECK(takes_path(reordering(701, update), quick_settings()[0], "unrolled maps"));
    agrees_in(quick_settings(), reordering(701, update));
  }
  CHECK_FALSE(takes_path(reordering(5, "="), quick_settings()[0], "unrolled maps"));
}

TEST_CASE("a large result is stored past the caches where it fills whole lines" * doctest::skip(!x86_runs())) {
  const Setting& small = quick_settings()[2];
  const auto streams = [&](const std::string& text) {
    agrees_in({small}, text);
    return takes_path(text, small, "streamed stores");
  };
  CHECK(streams("in x: f32[5003]; out y; y[i] = 2 * x[i]"));
  CHECK(streams("in x: f64[70, 96]; out y; y[i, j] = x[i, j] - max[k](x[i, k])"));
  CHECK_FALSE(streams("in x: f32[50]; out y; y[i] = 2 * x[i]"));
  CHECK_FALSE(streams("in x: f32[70, 99]; out y; y[i, j] = x[i, j] - max[k](x[i, k])"));
  CHECK_FALSE(streams("inout x: f32[5003]; x[i] *= 2"));
}

TEST_CASE("a tile that reads its rows again prefetches the next, and so does a transpose") {
  const Setting& small = quick_settings()[2];
  for (const char* text : {"in x: f32[90, 200]; out y; y[i, j] = x[i, j] - max[k](x[i, k])",
                           "in x: f32[90, 200]; out y; y[j, i] = x[i, j]"}) {
    CAPTURE(text);
    CHECK(takes_path(text, small, "prefetching maps"));
    agrees_in({small}, text);
  }
  CHECK_FALSE(takes_path("in x: f32[90, 200]; out y; y[i, j] = 2 * x[i, j]", small, "prefetching maps"));
}

}  // namespace
}  // namespace arrayjit::testing
