// Reductions over growing and shrinking ranges.

#include "compiler/running.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "compiler/execute.hpp"
#include "compiler/paths.hpp"

namespace arrayjit::testing {
namespace {

/// The most operations that any statement's plan has for each of its elements, on a CPU or a GPU.
double most_cost_of_element(const std::string& text) {
  double most = 0;
  for (const Setting& setting : {quick_settings()[0], gpu_settings()[0]}) {
    const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), setting.target);
    double work = 0;
    double elements = 0;
    for (const compiler::Group& group : scheduled.routines[0].plan.groups) {
      for (const compiler::Statement& statement : group.statements) {
        work += compiler::work_of(scheduled.program, statement);
        elements = std::max(elements, compiler::iterations(scheduled.program, statement.indices));
      }
    }
    most = std::max(most, work / elements);
  }
  return most;
}

/// `text` has a size N. It must be right where that is small, and take linear time where it is large.
void runs(const std::string& text, int size = 150, double tolerance = 0,
          const std::function<void(oracle::Arrays&)>& adjust = {}) {
  CAPTURE(text);
  const std::string small = fmt::format("size N = {}; {}", size, text);
  agrees_in({quick_settings()[1], quick_settings()[2], gpu_settings()[1]}, small, tolerance, adjust);
  CHECK(most_cost_of_element("size N = 20000; " + text) < 2000);
}

TEST_CASE("every reducer runs in both directions, with or without its own term") {
  for (const char* range : {"j < i + 1", "j < i", "i <= j < N", "i < j < N"}) {
    runs(
        fmt::format("in x: f32[N]; in n: i16[N]; out a, b, c, d, e, f, g\n"
                    "a[i < N] = sum[{0}](x[j]); b[i < N] = prod[{0}](n[j] * 2 + 1); c[i < N] = max[{0}](x[j] + j % 7)\n"
                    "d[i < N] = min[{0}](n[j] - j); e[i < N] = any[{0}](j % 60 == 50 + n[j])\n"
                    "f[i < N] = all[{0}](j % 60 != 50 + n[j]); g[i < N] = mean[{0}](x[j])",
                    range),
        70, 1e-6);
  }
}

TEST_CASE("logsumexp and var run too, through masks, further indices and loops") {
  for (const char* reducer : {"logsumexp", "var"}) {
    for (const char* range : {"j < i + 1", "j < i", "i <= j < N", "3 <= j < i", "i < j < N - 2", "j < i + 1, c < 5"}) {
      const char* column = std::string_view(range).ends_with('5') ? "c" : "r";
      runs(fmt::format("in x: f32[N, 5]; out y; y[i < N, r < 5] = {}[{}](x[j, {}] / 3 + r)", reducer, range, column),
           70, 1e-5);
    }
    runs(
        fmt::format("in x: f64[N]; out y: f64[N]; for 1 <= t < N {{ y[t] = y[t - 1] / 2 + {}[j < t](x[j]) }}", reducer),
        70, 1e-12);
  }
}

TEST_CASE("a running var does not cancel, and a running logsumexp does not overflow") {
  runs("in x: f32[N]; out a, b; a[i < N] = var[j < i + 1](x[j] + 1000); b[i < N] = var[i <= j < N - 1](x[j] - 1000)",
       150, 1e-5);
  runs("in x: f32[3, N]; out y; y[r, i < N] = logsumexp[j < i + 1](x[r, j] + 50 * j)", 70, 1e-6,
       [](oracle::Arrays& inputs) {
         const auto x = inputs.at("x").values<float>();
         std::fill_n(x.begin(), 40, -std::numeric_limits<float>::infinity());
         x[70 + 20] = x[70 + 50] = std::numeric_limits<float>::infinity();
         x[140 + 30] = std::numeric_limits<float>::quiet_NaN();
       });
}

TEST_CASE("logsumexp and var compute costly terms once") {
  const auto cost = [](const char* reducer) {
    return most_cost_of_element(fmt::format(
        "in a, b: f32[200, 200]; out y, z; y[i] = {}[j](sum[k](a[i, k] * b[k, j])); z[i, j] = a[i, j]", reducer));
  };
  for (const char* reducer : {"logsumexp", "var"}) CHECK(cost(reducer) < 1.2 * cost("max"));
}

TEST_CASE("a running argmax is the first among equals, and the first NaN") {
  const std::string text =
      "in x: f32[3, N]; out a, b, c; a[r, i < N] = argmax[j < i + 1](x[r, j]); b[r, i < N] = argmin[i <= j < N](x[r, "
      "j])\n"
      "c[r, i < N] = argmax[j](where(j > i, x[r, j], -inf))";
  runs(text, 70, 0, [](oracle::Arrays& inputs) {
    const auto x = inputs.at("x").values<float>();
    x[70 + 20] = x[70 + 50] = std::numeric_limits<float>::quiet_NaN();
    std::fill(x.begin() + 190, x.end(), -std::numeric_limits<float>::infinity());
  });
}

TEST_CASE("a running reduction takes linear time however it is spelt") {
  for (const char* formula : {
           "sum[j](where(j <= i, x[j], 0))",
           "sum[j](where(i > j + 3, x[j], 0)) * 2 + x[i]",
           "max[j](where(j < i, x[j], 1))",
           "any[j](j >= i and x[j] * j > 250)",
           "sum[j < min(i + 5, N)](x[j])",
           "sum[j < N - i](x[j]) - sum[j < i // 2](x[j] * x[j])",
           "sum[7 <= j < i + 1](x[j])",
           "sum[j](where(j <= i and x[j] > 0, x[j], 0))",
           "sum[j](where(j < 40 * at[i], x[j], 0))",
           "sum[j < i + 1](sum[k](w[j, k] * w[j, k]))",
           "sum[j < i + 1, k](w[j, k])",
           "sum[j < i + 1](sum[k < j + 1](x[k]))",
           "sum[j < i + 1](x[abs(at[j])])",
           "x[argmax[j < i + 1](x[j] * j)]",
       }) {
    runs(fmt::format("in x: f32[N]; in w: f32[N, 6]; in at: i32[N]; out y; y[i < N] = {}", formula), 70);
  }
  runs("in x: f32[N]; out y; lower[i < N, j < N] = j <= i; y[i] = sum[j](where(lower[i, j], x[j], 0))");
  runs("in x: f32[N]; out y; y[i < N + 1] = sum[j < i](x[j])");
  runs("inout x: f32[N]; x[i] = sum[j < i + 1](x[j]); x[i] += max[i < j < N](x[j])");
}

TEST_CASE("an infinity behind a mask that is a factor still spoils a running sum") {
  runs("in x: f32[N]; out y; y[i < N] = sum[j](x[j] * (j <= i))", 150, 0,
       [](oracle::Arrays& inputs) { inputs.at("x").values<float>()[100] = std::numeric_limits<float>::infinity(); });
}

TEST_CASE("a reduction runs along any axis, and along two") {
  runs("in x: f64[N, 11]; out y, z; y[i < N, c] = sum[j < i + 1](x[j, c]); z[c, i < N] = min[i <= j < N](x[j, c])", 70);
  runs("in x: i32[2, N, 3]; out y; y[b, i < N, c] = sum[i < j < N](x[b, j, c])", 70);
  runs("in x: u8[N, 9]; out y; y[i < N, j < 9] = sum[a < i + 1, b < j + 1](x[a, b])", 40);
}

TEST_CASE("a running sum shares a kernel with the rest of its row") {
  const std::string text =
      "in x: f32[40, N]; out y; e[r, j] = exp(x[r, j]); c[r, i < N] = sum[j < i + 1](e[r, j]); y[r, i] = c[r, i] / "
      "c[r, N - 1]";
  runs(text, 30, 1e-5);
  const auto scheduled = compiler::run_pipeline(checked("size N = 1000; " + text), quick_settings()[0].target);
  CHECK(scheduled.routines[0].kernels.size() == 1);
}

TEST_CASE("a long running sum is accurate, and is shared among groups") {
  constexpr int size = 300'001;
  const language::Program program = checked(fmt::format(
      "size N = {}; in x: f32[N]; out y, z; y[i < N] = sum[j < i + 1](x[j]); z[i < N] = sum[i <= j < N](x[j])", size));
  oracle::Arrays inputs = whole_inputs(program, 1);
  std::ranges::fill(inputs.at("x").values<float>(), 0.1F);
  for (const Setting& setting : quick_settings()) {
    CAPTURE(setting.name);
    oracle::Arrays results = execute(program, setting, inputs);
    const auto y = results.at("y").values<float>();
    const auto z = results.at("z").values<float>();
    double worst = 0;
    for (int i = 0; i < size; ++i) {
      const double exact = static_cast<double>(0.1F) * (i + 1);
      worst = std::max({worst, std::abs(y[i] / exact - 1), std::abs(z[size - 1 - i] / exact - 1)});
    }
    CHECK(worst < 1e-5);
  }
  const Paths paths = paths_of(compiler::run_pipeline(program, {.vector_bytes = 32, .processors = 2}));
  CHECK(paths.contains("scans"));
  CHECK(paths.contains("several groups"));
}

TEST_CASE("a reduction whose results share no terms is not a running one") {
  const auto is_running = [](const std::string& formula) {
    language::Program program =
        checked("in x: f32[99]; in a: f32[99, 99]; in at: i32[99]; out y; y[i < 99] = " + formula);
    return compiler::has_running_reduction(program, std::get<compiler::Statement>(program.routines[0].body.back()));
  };
  CHECK(is_running("argmax[j < i + 1](x[at[j]])"));
  CHECK_FALSE(is_running("sum[j < i + 1](a[i, j])"));
  CHECK_FALSE(is_running("sum[j](where(j <= i and j > i - 9, x[j], 0))"));
}

}  // namespace
}  // namespace arrayjit::testing
