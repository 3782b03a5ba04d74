// Work that follows a range, and not the whole axis.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <limits>

#include "compiler/execute.hpp"
#include "compiler/paths.hpp"

namespace arrayjit::testing {
namespace {

using compiler::cpu::Accumulate;

void holds_everywhere(const std::string& text, double tolerance = 0,
                      const std::function<void(oracle::Arrays&)>& adjust = {}) {
  agrees_in({quick_settings()[0], quick_settings()[3], gpu_settings()[1]}, text, tolerance, adjust);
}

/// The schedules of a program for a CPU and for a GPU.
struct OnBoth {
  explicit OnBoth(const std::string& text)
      : cpu(compiler::run_pipeline(checked(text), {.vector_bytes = 32, .fast_fma = true, .processors = 2})),
        gpu(compiler::run_pipeline(checked(text), gpu_settings()[0].target)) {}

  template <typename Action>
  std::vector<Action> actions() const {
    std::vector<Action> all;
    for (const compiler::Schedule& schedule : cpu.routines[0].schedules)
      std::ranges::copy(actions_in<Action>(std::get<compiler::cpu::Schedule>(schedule).steps), std::back_inserter(all));
    return all;
  }

  /// Those that are not inside another.
  std::vector<compiler::gpu::Fold> folds() const {
    std::vector<compiler::gpu::Fold> all;
    for (const compiler::Schedule& schedule : gpu.routines[0].schedules) {
      for (const compiler::gpu::Step& step : std::get<compiler::gpu::Schedule>(schedule).steps)
        all.insert(all.end(), step.folds.begin(), step.folds.end());
    }
    return all;
  }

  compiler::ScheduledProgram cpu;
  compiler::ScheduledProgram gpu;
};

std::string attention_under(const std::string& scores, int size) {
  return fmt::format(R"(size N = {}; in q, k, v: f32[N, 8]; out y
      near[i < N, j < N] = j <= i and i - j < 40; p[i, j] = sum[d](q[i, d] * k[j, d]) / 8; s[i, j] = {}
      m[i] = max[j](s[i, j]); e[i, j] = exp(s[i, j] - m[i]); y[i, d] = sum[j](e[i, j] * v[j, d]) / sum[j](e[i, j]))",
                     size, scores);
}

TEST_CASE("attention in a band keeps only the band, however its mask is spelt") {
  for (const char* scores :
       {"where(j <= i and j > i - 40, p[i, j], -inf)", "where(j > i or j + 40 <= i, -inf, p[i, j])",
        "where(j <= i, where(j > i - 40, p[i, j], -inf), -inf)", "where(abs(i - j) < 20, p[i, j], -inf)",
        "where(near[i, j], p[i, j], -inf)"}) {
    CAPTURE(scores);
    const OnBoth large(attention_under(scores, 20'000));
    for (const compiler::EmittedKernel& kernel : large.cpu.routines[0].kernels)
      CHECK(kernel.code.scratch_bytes < 100'000);
    CHECK(large.cpu.routines[0].workspace.bytes < 100'000);
    CHECK(std::ranges::count_if(large.folds(), [](const auto& fold) { return fold.stretch && fold.stretch->band; }) >=
          3);
    agrees_in({quick_settings()[3], gpu_settings()[1]}, attention_under(scores, 130), 1e-5);
  }
}

TEST_CASE("an infinity on either side of a band still spoils the products that it is in") {
  holds_everywhere(
      "in a: f32[150, 150]; in b: f32[150, 20]; out y; y[i, n] = sum[k](where(k <= i and k > i - 30, a[i, k], 0) * "
      "b[k, n])",
      0, [](oracle::Arrays& inputs) {
        inputs.at("b").values<float>()[140 * 20 + 3] = std::numeric_limits<float>::infinity();
        inputs.at("b").values<float>()[5 * 20 + 4] = std::numeric_limits<float>::infinity();
      });
}

TEST_CASE("a triangular product starts late in each tile of registers") {
  const auto product = [](int size) {
    return fmt::format(
        "size N = {}; in a: f32[N, N]; in b: f32[N, 19]; out y; y[i, j] = sum[i < k < N](a[k, i] * b[k, j])", size);
  };
  const OnBoth large(product(2000));
  REQUIRE(large.actions<Accumulate>().size() == 1);
  CHECK(large.actions<Accumulate>()[0].stretches.at(0).start);
  CHECK(large.folds().at(0).stretch.value().start);
  holds_everywhere(product(131));
}

TEST_CASE("a range that starts late is right for every reducer, even if it is empty or all idle") {
  for (const char* mask : {"j >= 2 * i", "j > 100 * n[i] and j < 200 + i", "j + i > 290 and j < 295"}) {
    holds_everywhere(fmt::format(R"(in a: f32[150, 300]; in n: i64[150]; out s, p, m, w
        s[i] = sum[j](where({0}, a[i, j], 0)); p[i] = prod[j](where({0}, i32(a[i, j]) * 2 + 1, 1))
        m[i] = min[j](where({0}, a[i, j], inf)); w[i] = argmax[j](where({0}, where(i < 99, a[i, j], -inf), -inf)))",
                                 mask));
  }
}

TEST_CASE("a narrow masked window has only its own terms") {
  const auto window = [](int size) {
    return fmt::format("in x: f32[{0}]; out y; y[i < {0}] = max[j](where(j <= i and j > i - 9, x[j], -inf))", size);
  };
  const OnBoth large(window(100'000));
  CHECK(large.folds().at(0).terms == 9);
  CHECK(compiler::work_of(large.cpu.program, large.cpu.routines[0].plan.groups.back().statements.back()) < 1e7);
  holds_everywhere(window(100));
}

TEST_CASE("an intermediate is computed only where its readers need it, across kernels and blocks") {
  const auto cache = [](int size) {
    return fmt::format(R"(in k, v: f32[{0}, 16]; in q: f32[16]; index t < {0}; out y
        s[j] = sum[d](k[j, d] * q[d]) / 8; m = max[t // 2 <= j < t + 1](s[j]); e[j] = exp(s[j] - m)
        y[d] = sum[t // 2 <= j < t + 1](e[j] * v[j, d]) / sum[t // 2 <= j < t + 1](e[j]))",
                       size);
  };
  const OnBoth large(cache(1'000'000));
  for (const compiler::ScheduledProgram* scheduled : {&large.cpu, &large.gpu}) {
    int long_statements = 0;
    for (const compiler::Group& group : scheduled->routines[0].plan.groups) {
      for (const compiler::Statement& statement : group.statements) {
        if (compiler::iterations(scheduled->program, statement.indices) < 1e6) continue;
        ++long_statements;
        CHECK(group.needed_of(statement).size() == 2);
      }
    }
    CHECK(long_statements > 0);
    CHECK(paths_of(*scheduled).contains("blocks of terms"));
  }
  const language::Program program = checked(cache(3000));
  const oracle::Arrays inputs = whole_inputs(program, 1);
  for (const std::int64_t t : {0, 700, 2999}) {
    const oracle::Arrays expected = oracle::interpret(program, inputs, {{"t", t}});
    for (const Setting& setting : {quick_settings()[2], gpu_settings()[1]}) {
      INFO("at ", t, " on ", setting.name);
      CHECK(first_difference(execute(program, setting, inputs, {{"t", t}}), expected, 1e-4) == "");
    }
  }
}

TEST_CASE("an intermediate is computed whole if one reader has no mask, or its mask changes later") {
  const std::string products = "in a: f32[900, 9]; inout n: i32; out y, z; s[j] = sum[d](a[j, d] * a[j, d])\n";
  holds_everywhere(products + "y = sum[j](where(j < n, s[j], 0)); z = max[j](s[j])");
  holds_everywhere(products +
                   "n += i32(s[899]) + 500; y = sum[j](where(j < n, s[j], 0)); z = max[j](where(j < n, s[j], 0))");
}

TEST_CASE("an unbounded range may lie beside a sort, in the mask of their reduction") {
  agrees_in({quick_settings()[0]}, R"(in n: i64; in ends: i32[2]; in x: f64[2, 9]; out y
    y[r < 2] = max[p < 9](where(p < i8(sum[j < ends[r]](sum[q < n](f64((j + q) % 2)))),
                                sort[k](x[r, k] * p)[3], -inf)))",
            1e-10, [](oracle::Arrays& inputs) {
              inputs.at("n").values<std::int64_t>()[0] = 3;
              inputs.at("ends") = array_of<std::int32_t>({4, 20});
            });
}

TEST_CASE("the tiles of a product that a mask throws away are neither packed nor folded") {
  for (const char* mask :
       {"i < 40 * n", "j <= i", "i > 30 + n and j > i - 20 and 2 * j < 170", "j < 30 * lengths[i]"}) {
    CAPTURE(mask);
    const auto product = [&](int size, int terms) {
      return fmt::format(R"(in a: f32[{0}, {1}]; in b: f32[{1}, {0}]; in n: i32; in lengths: i32[{0}]; out y
                            y[i, j] = where({2}, relu(sum[k](a[i, k] * b[k, j])), 0))",
                         size, terms, mask);
    };
    const OnBoth large(product(1000, 1000));
    CHECK_FALSE(large.actions<Accumulate>().at(0).margins.empty());
    CHECK(large.actions<compiler::cpu::Clip>().size() >= 2);
    CHECK_FALSE(large.folds().at(0).margins.empty());
    holds_everywhere(product(101, 14));
  }
}

}  // namespace
}  // namespace arrayjit::testing
