#include <doctest/doctest.h>
#include <fmt/format.h>

#include <complex>
#include <limits>
#include <random>

#include "arrays.hpp"
#include "compiler/execute.hpp"
#include "compiler/paths.hpp"

namespace arrayjit::testing {
namespace {

using Exact = std::complex<long double>;

std::vector<Setting> cpus_and_a_gpu() {
  std::vector<Setting> all = quick_settings();
  all.push_back(gpu_settings()[1]);
  return all;
}

/// Holds a formula of `a[i]` and `b[i]` to C's result in higher precision, over the whole range and on both sides of
/// each axis. Errors count against the result's modulus.
template <typename T>
void sweep(const std::string& formula, Exact (*exact)(Exact, Exact)) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> sizes{0, Limits::denorm_min(), Limits::min(), T(1e-4), T(0.6), T(0.8), 1,
                       3, Limits::max() / 3,    Limits::max()};
  for (const T size : std::vector(sizes)) sizes.push_back(-size);
  std::mt19937 random(1);
  const auto draw = [&] {
    const int exponent = static_cast<int>(random() % (2 * Limits::max_exponent)) - Limits::max_exponent;
    const T any = std::ldexp(std::uniform_real_distribution<T>(-1, 1)(random), random() % 2 == 0 ? exponent : 2);
    return random() % 3 == 0 ? sizes[random() % sizes.size()] : any;
  };
  std::vector<std::complex<T>> a(20000);
  std::vector<std::complex<T>> b(a.size());
  for (auto* operand : {&a, &b}) std::ranges::generate(*operand, [&] { return std::complex<T>{draw(), draw()}; });

  const std::string type = fmt::format("{}[{}]", name_of(dtype_of<std::complex<T>>()), a.size());
  const language::Program program = checked(fmt::format("in a, b: {0}; out y: {0}; y[i] = {1}", type, formula));
  for (const Setting& setting : {quick_settings()[0], quick_settings()[1]}) {
    const Array y = execute(program, setting, {{"a", array_of(a)}, {"b", array_of(b)}}).at("y");
    std::size_t compared = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const Exact want = exact(a[i], b[i]);
      if (!(std::max(std::abs(want.real()), std::abs(want.imag())) < 0.99L * Limits::max())) continue;
      const Exact got = y.values<std::complex<T>>()[i];
      ++compared;
      if (std::abs(got - want) <= 4 * (std::abs(want) * Limits::epsilon() + Limits::denorm_min())) continue;
      FAIL(formula, " of ", a[i], " and ", b[i], " on ", setting.name, " is ", got, ", not ", want);
    }
    CHECK(compared > a.size() / 2);
  }
}

TEST_CASE_TEMPLATE("complex functions overflow only with their results, and have C's branch cuts", T, float, double) {
  sweep<T>("a[i] / b[i]", [](Exact a, Exact b) { return a / b; });
  sweep<T>("abs(a[i])", [](Exact a, Exact) { return Exact(std::abs(a)); });
  sweep<T>("angle(a[i])", [](Exact a, Exact) { return Exact(std::arg(a)); });
  sweep<T>("sqrt(a[i])", [](Exact a, Exact) { return std::sqrt(a); });
  sweep<T>("log(a[i])", [](Exact a, Exact) { return std::log(a); });
  sweep<T>("exp(a[i])", [](Exact a, Exact) { return std::exp(a); });
}

TEST_CASE("complex zeros and infinities are as in C") {
  using Number = std::complex<float>;
  constexpr float inf = std::numeric_limits<float>::infinity();
  const auto gives = [](const std::string& formula, Number z, Number want) {
    const auto results =
        execute(checked("in z: c64[1]; out y; y[i] = " + formula), quick_settings()[0], {{"z", array_of<Number>({z})}});
    return first_difference(results, {{"y", array_of<Number>({want})}}).empty();
  };
  CHECK(gives("sqrt(z[i])", {-4, -0.0F}, {0, -2}));
  CHECK(gives("sqrt(z[i])", {-0.0F, -0.0F}, {0, -0.0F}));
  CHECK(gives("sqrt(z[i])", {-inf, 1}, {0, inf}));
  CHECK(gives("sqrt(z[i])", {1, -inf}, {inf, -inf}));
  CHECK(gives("log(z[i])", {0, -0.0F}, {-inf, -0.0F}));
  CHECK(gives("exp(z[i])", {inf, 0}, {inf, 0}));
  CHECK(gives("2 * z[i]", {inf, 1}, {inf, 2}));
  CHECK(gives("(1 + 1j) / z[i]", {0, 0}, {inf, inf}));
  CHECK(gives("(1 + 1j) / z[i]", {inf, 0}, {0, 0}));
  CHECK(gives("z[i] ** z[i]", {0, 0}, {1, 0}));
  CHECK(gives("z[i] ** 2.5", {0, 0}, {0, 0}));
  CHECK(gives("prod[k < 3](z[i])", {0, 2}, {0, -8}));
  CHECK(gives("z[i] ** (i + 2) * 1j ** (i + 1)", {1, 1}, {-2, 0}));
  CHECK(gives("log(z[i])", {0, NAN}, {NAN, NAN}));
  CHECK(gives("log(z[i])", {NAN, inf}, {inf, NAN}));
  CHECK(gives("exp(z[i])", {-inf, inf}, {0, 0}));
  CHECK(gives("sqrt(c64(real(z[i])) / -1)", {4, 0}, {0, -2}));
}

TEST_CASE("a long complex product keeps its angle, and a complex scalar is a whole result") {
  const std::vector<std::complex<float>> terms(100'000, {0.8F, 0.6F});
  const language::Program program = checked("in z: c64[100000]; out y; y = prod[i](z[i])");
  const Array y = execute(program, quick_settings()[0], {{"z", array_of(terms)}}).at("y");
  const Exact want = std::pow(Exact(terms[0]), 100'000.0L);
  CHECK(std::abs(std::arg(Exact(y.values<std::complex<float>>()[0]) / want)) < 100'000 * 6e-8);
  CHECK(compiler::lower(program, quick_settings()[0].target).routines[0].reads.size() == 1);
}

TEST_CASE("a complex statement reads both parts of its target as they were") {
  for (const char* role : {"out", "tmp"}) {
    for (const char* statement :
         {"t[i] *= z[i]", "t[i] = t[8 - i] * 1j", "t[1 <= i < 8] *= t[i - 1]", "t[3] = t[3] * t[4]",
          "t[at[i] % 3] += t[i] * z[i]", "t[at[i] % 3] *= t[i]", "t[at[i] % 9] /= 2j", "t[i64(real(t[0])) % 9] = z[1]",
          "for 1 <= k < 9 { t[k] += t[k - 1] * 1j }"}) {
      agrees_in(cpus_and_a_gpu(),
                fmt::format("in z: c64[9]; in at: i32[9]; {} t: c64[9]; out y\nt[i] = z[i]\n{}\ny[i] = t[i]", role,
                            statement),
                1e-6);
    }
  }
}

TEST_CASE("complex products get register tiles, and long ones are contracted in pairs") {
  const std::string arrays = "in a, b, c: c64[64, 64]; out y\n";
  const compiler::Target& target = quick_settings()[0].target;
  CHECK(paths_of(compiler::run_pipeline(checked(arrays + "y[i, j] = sum[k](a[i, k] * b[k, j])"), target))
            .contains("register tiles"));
  const std::string chain = arrays + "y[i, l] = sum[j, k](a[i, j] * b[j, k] * conj(c[k, l]))";
  CHECK(compiler::lower(checked(chain), target).routines[0].work < 64.0 * 64 * 64 * 64);
  agrees_in({quick_settings()[0]},
            "in a, b: c64[12, 12]; out y; y[i, l] = sum[j, k](a[i, j] * b[j, k] * conj(a[k, l]))", 1e-6);
}

TEST_CASE("a long complex product may be sorted") {
  const std::string start = "in step: i32; in a: f64[3, 20]; in b: f64[20, 4]; in z: c128[2]; inout y: f64[20, 4]\n";
  const std::string key = "imag(sum[k](c128(a[step % 3, i]) * z[k] * b[i, j]))";
  agrees_in(cpus_and_a_gpu(), fmt::format("{}y[r, j] = sort[i]({})[r]", start, key), 1e-12);
  agrees_in(cpus_and_a_gpu(), fmt::format("{}y[r % 3, j] += sort[i]({})[r] * b[r, j]", start, key), 1e-12);
}

TEST_CASE("a complex sum may have no known end") {
  agrees_in({quick_settings()[0]}, "in n: i64; in z: c64[4]; out y; y = sum[i < n, j < 4](z[j] * f32(i))", 1e-6,
            [](oracle::Arrays& inputs) { inputs.at("n").values<std::int64_t>()[0] = 3; });
}

TEST_CASE("a complex factor that lies along memory is read as one row of reals") {
  for (const char* statement : {"y[i, j] = sum[k](a[i, k] * b[k, j])", "y[i, j] = sum[k](a[i, k] * conj(b[k, j])) + 1j",
                                "y[j] = sum[k](v[k] * b[k, j])", "y[i] = sum[k](conj(a[i, k]) * v[k])",
                                "y[i, r < 3] = sum[k](a[i, k] * b[k, 2 * r])"}) {
    const std::string text = std::string("in a: c64[9, 11]; in b: c64[11, 13]; in v: c64[11]; out y\n") + statement;
    CHECK(compiler::explain_plan(checked(text), quick_settings()[0].target).find(".parts // 2") != std::string::npos);
    agrees_in(cpus_and_a_gpu(), text, 1e-6);
  }
}

}  // namespace
}  // namespace arrayjit::testing
