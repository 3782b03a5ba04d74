// Whole programs, which reach a plugin as the kernels that the host's schedules make for its target.

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "arrayjit/error.hpp"
#include "arrayjit/jit.hpp"
#include "conformance/checks.hpp"
#include "core/types.hpp"

namespace arrayjit::conformance {
namespace {

/// An element, from its row-major position.
using Formula = std::function<double(int)>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Array tabulate(DType type, const Shape& shape, const Formula& formula) {
  const Array array(DType::f64, shape);
  for (int position = 0; double& element : array.values<double>()) element = formula(position++);
  return convert(array, type);
}

Array listed(DType type, const std::vector<double>& elements) {
  return tabulate(type, {std::ssize(elements)}, [&](int i) { return elements[i]; });
}

/// Small whole numbers in no pattern, whose sums are exact in any order.
double noise(int i) { return static_cast<double>((i * 2654435761U >> 16) % 15) - 7; }

double sum_of(int count, const Formula& term) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += term(i);
  return sum;
}

/// Runs a program, and compares its `y` with what is expected, to within a fraction of that.
struct Runner {
  const Options& options;

  void operator()(std::string_view source, const Arguments& arguments, const Array& answer, double within = 0) const {
    const Array y = jit(source, options)(arguments).at("y");
    expect(
        y.dtype() == answer.dtype() && y.shape() == answer.shape(),
        fmt::format("expected {}, got {}", describe(answer.dtype(), answer.shape()), describe(y.dtype(), y.shape())));
    const std::array wide = {convert(answer, DType::f64), convert(y, DType::f64).dense()};
    const std::span expected = wide[0].values<const double>();
    for (std::size_t i = 0; const double got : wide[1].values<const double>()) {
      const bool is_right = std::isfinite(expected[i])
                                ? std::abs(got - expected[i]) <= within * std::abs(expected[i])
                                : got == expected[i] || (std::isnan(got) && std::isnan(expected[i]));
      if (!is_right)
        throw Error(fmt::format("element {} of y: expected {}, got {}, from\n{}", i, expected[i], got, source));
      ++i;
    }
  }
};

// Sizes are odd, so that tiles and vectors have tails.

void stencil(Runner run) {
  constexpr int n = 101;
  run("in x; in gain: f32; index k < 3; out y\ny[i] = gain * x[i] + pad(x[i + 1], 0) + k",
      {{"x", tabulate(DType::f32, {n}, noise)}, {"gain", 0.5}, {"k", 2}},
      tabulate(DType::f32, {n}, [](int i) { return 0.5 * noise(i) + (i + 1 < n ? noise(i + 1) : 0) + 2; }));
}

void matrix_product(Runner run) {
  constexpr int m = 67, n = 45, depth = 53;  // NOLINT(readability-isolate-declaration)
  run("in a, b; out y\ny[i, j] = sum[k](a[i, k] * b[j, k])",
      {{"a", tabulate(DType::f32, {m, depth}, noise)}, {"b", tabulate(DType::f32, {n, depth}, noise)}},
      tabulate(DType::f32, {m, n}, [](int at) {
        return sum_of(depth, [=](int k) { return noise(at / n * depth + k) * noise(at % n * depth + k); });
      }));
}

void transposition(Runner run) {
  constexpr int m = 37, n = 51;  // NOLINT(readability-isolate-declaration)
  run("in x; out y\ny[i, j] = x[j, i]", {{"x", tabulate(DType::i32, {n, m}, noise)}},
      tabulate(DType::i32, {m, n}, [](int at) { return noise(at % n * m + at / n); }));
}

void many_groups(Runner run) {
  constexpr int n = 200'003;
  const double total = sum_of(n, noise);
  run("in x; out y\ntotal = sum[i](x[i])\ny[i] = x[i] + total", {{"x", tabulate(DType::f32, {n}, noise)}},
      tabulate(DType::f32, {n}, [=](int i) { return noise(i) + total; }));
}

void softmax(Runner run) {
  constexpr int rows = 19, n = 77;  // NOLINT(readability-isolate-declaration)
  run("in x; out y\nm[r] = max[i](x[r, i])\ne[r, i] = exp(x[r, i] - m[r])\ny[r, i] = e[r, i] / sum[k](e[r, k])",
      {{"x", tabulate(DType::f32, {rows, n}, noise)}},
      tabulate(DType::f32, {rows, n},
               [](int at) {
                 return std::exp(noise(at)) / sum_of(n, [=](int k) { return std::exp(noise(at / n * n + k)); });
               }),
      1e-5);
}

void gather_and_scatter(Runner run) {
  constexpr int n = 75;
  const auto id = [](int i) { return i * i % 5; };
  run("in table, ids; out y: f32[5]\ny[ids[i]] += table[ids[i] + 1]",
      {{"table", tabulate(DType::f32, {6}, noise)}, {"ids", tabulate(DType::i32, {n}, id)}},
      tabulate(DType::f32, {5},
               [&](int k) { return sum_of(n, [&](int i) { return id(i) == k ? noise(k + 1) : 0; }); }));
}

void failing_gather(Runner run) {
  const std::string expected = "subscript 1000000007 is out of range";
  const Function gather = jit("in table, ids; out y\ny[i] = table[ids[i]]", run.options);
  std::string got = "no error";
  try {
    gather({{"table", listed(DType::f32, {5, 6})}, {"ids", listed(DType::i32, {1, 1'000'000'007, 0})}});
  } catch (const Error& error) {
    got = error.what();
  }
  expect(got.find(expected) != std::string::npos, fmt::format("expected '{}', got {}", expected, got));
}

void narrow_types(Runner run) {
  constexpr int n = 43;
  const auto byte = [](int i) { return 250 - i; };
  run("in a, b, c, d; out y: f16[43]\ny[i] = a[i] * b[i] / 3 + c[i] * d[i]",
      {{"a", tabulate(DType::f16, {n}, noise)},
       {"b", tabulate(DType::bf16, {n}, byte)},
       {"c", tabulate(DType::i8, {n}, noise)},
       {"d", tabulate(DType::u8, {n}, byte)}},
      tabulate(DType::f16, {n}, [&](int i) { return noise(i) * byte(i) * 4 / 3; }));
}

void integer_edges(Runner run) {
  run("in a, b, x; out y\ny[i] = where(b[i] == 1, i32(x[i]), a[i] // b[i] * 10 + a[i] % b[i])",
      {{"a", listed(DType::i32, {-7, 7, 7, 0, 0, 0})},
       {"b", listed(DType::i32, {2, -2, 0, 1, 1, 1})},
       {"x", listed(DType::f32, {0, 0, 0, -2.9, 1e20, not_a_number})}},
      listed(DType::i32, {-39, -41, 0, -2, 2'147'483'647, 0}));
}

void math_edges(Runner run, DType type, double within) {
  const std::vector<double> x = {0, 1, -1, 0.125, 20, -20, 0x1p60, infinity, -infinity, not_a_number};
  const auto n = static_cast<int>(x.size());
  run("in x; out y\ny[k < 4, i] = where(k == 0, exp(x[i]), where(k == 1, log(x[i]), where(k == 2, tanh(x[i]), "
      "sin(x[i]))))",
      {{"x", listed(type, x)}},
      tabulate(type, {4, n},
               [&](int at) {
                 const double v = x[at % n];
                 return std::array{std::exp(v), std::log(v), std::tanh(v), std::sin(v)}[at / n];
               }),
      within);
}

void first_extreme(Runner run) {
  const auto x = [](int at) { return at == 40 || at == 58 || at == 69 ? 9 : at == 100 ? not_a_number : noise(at); };
  run("in x; out y\ny[r] = argmax[i](x[r, i])", {{"x", tabulate(DType::f32, {2, 61}, x)}},
      listed(DType::i64, {40, 39}));
}

void random_numbers(Runner run) {
  run("out y\ny[i < 2] = uniform(0, i)", {}, listed(DType::f32, {0.611033, 0.37656522}), 1e-6);
}

}  // namespace

void check_programs(Suite& suite, const std::string& scheduler, const Options& options, bool has_f64) {
  static constexpr std::pair<const char*, void (*)(Runner)> programs[] = {
      {"a stencil with scalars and a tail", stencil},
      {"a tiled matrix product", matrix_product},
      {"a transposition", transposition},
      {"work for several threads", many_groups},
      {"softmax, with rows in scratch", softmax},
      {"a gather and a scatter", gather_and_scatter},
      {"a gather that fails its check", failing_gather},
      {"narrow types", narrow_types},
      {"integer division and casts", integer_edges},
      {"f32 math at its edges", [](Runner run) { math_edges(run, DType::f32, 0x1p-20); }},
      {"argmax with ties and NaN", first_extreme},
      {"random numbers", random_numbers}};
  for (const auto& program : programs)
    suite.check(scheduler + ": " + program.first, [&] { program.second({options}); });
  suite.check_if(has_f64, "f64", scheduler + ": f64 math at its edges",
                 [&] { math_edges({options}, DType::f64, 0x1p-49); });
}

}  // namespace arrayjit::conformance
