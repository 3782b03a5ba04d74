#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "arrays.hpp"
#include "compiler/execute.hpp"

namespace arrayjit::testing {
namespace {

/// Optimizing the kernels takes most of the time, and is left to the test compiler_optimized, which sets this variable.
void agrees(const std::string& text, double tolerance = 0, const std::function<void(oracle::Arrays&)>& adjust = {}) {
  const bool optimizes = std::getenv("ARRAYJIT_TEST_OPTIMIZED") != nullptr;
  agrees_in(optimizes ? settings() : quick_settings(), text, tolerance, adjust);
  agrees_in(gpu_settings(), text, tolerance, adjust);
}

TEST_CASE("a matrix product with ragged edges is right in every layout") {
  agrees("in a: f32[67, 300]; in b: f32[300, 53]; out c\nc[i, j] = sum[k](a[i, k] * b[k, j])");
  agrees("in a: f64[35, 41]; in b: f64[29, 35]; out c\nc[j, i] = sum[k](a[k, i] * b[j, k])");
}

TEST_CASE("producers fold into the packing, and an epilogue follows the product") {
  agrees(
      "in x: u8[50, 70]; in w: f32[45, 70]; in b: f32[45]; out y\n"
      "p[n, i] = f32(x[n, i]) - 1\ny[n, o] = relu(sum[i](p[n, i] * w[o, i]) + b[o])");
}

TEST_CASE("a contraction over several axes is right") {
  agrees(
      "in p: f32[3, 5, 9, 6]; in q: f32[10, 6, 4, 5]; out y\ny[a, b, c, d] = sum[e, f](p[a, e, b, f] * q[d, f, c, e])");
}

TEST_CASE("a padded convolution stays inside its input") {
  agrees(
      "in x: f32[9, 11, 5]; in w: f32[3, 3, 5, 18]; out y: f32[9, 11, 18]\n"
      "y[i, j, o] = sum[r, s, c](pad(x[i + r - 1, j + s - 1, c], 0) * w[r, s, c, o])");
}

TEST_CASE("attention is right with its scores in scratch memory") {
  agrees(R"(in q, k, v: f32[2, 75, 12]; out y
            s[h, i, j] = where(j <= i, sum[d](q[h, i, d] * k[h, j, d]) / 8, -inf)
            m[h, i] = max[j](s[h, i, j])
            e[h, i, j] = exp(s[h, i, j] - m[h, i])
            y[h, i, d] = sum[j](e[h, i, j] * v[h, j, d]) / sum[j](e[h, i, j]))",
         1e-5);
}

TEST_CASE("the nearest neighbour is the first among equals, across chunks and blocks") {
  agrees("in p: f32[5, 6]; in q: f32[9000, 6]; out y\ny[i] = argmin[j](sum[d]((p[i, d] - q[j, d]) ** 2))");
  agrees("in p: f32[70, 6]; in q: f32[400, 6]; out y\ny[i] = argmin[j](sum[d]((p[i, d] - q[j, d]) ** 2))");
}

TEST_CASE("the first NaN wins in whichever lane, chunk or block it lies") {
  agrees(
      "in x: f32[20, 9001]; out a, b, c, d\na[i] = argmax[j](x[i, j]); b[j] = argmin[i](x[i, j])\n"
      "c[i] = min[j](x[i, j]); d = argmax[j](x[3, j])",
      0, [](oracle::Arrays& inputs) {
        const std::span<float> x = inputs.at("x").values<float>();
        for (std::size_t i = 30'000; i < x.size(); i += 4999) x[i] = std::numeric_limits<float>::quiet_NaN();
      });
}

TEST_CASE("transposes are right for each width of element") {
  agrees(
      "in x: f32[77, 77]; in n: u8[21, 35]; in d: f64[19, 10]; out y, z, w, b\n"
      "y[i, j] = x[i, j] + x[j, i]; z[i, j] = n[j, i]; w[i, j] = exp(d[j, i]); b[i, j] = n[j, i] > 1",
      1e-12);
}

TEST_CASE("elements a short step apart are right, and nothing past the first or the last is read") {
  for (const std::string type : {"u8", "i16", "f32", "f64"}) {
    agrees("in x: " + type + R"([421]; out back, two, three, five, eight, down
        back[i < 421] = x[420 - i]; two[i < 211] = x[2 * i]; three[i < 141] = x[3 * i]; five[i < 85] = x[5 * i]
        eight[i < 53] = x[8 * i + 4]; down[i < 61] = x[420 - 7 * i] > 0)");
  }
  agrees("in x: f64[19]; out y; y[i < 57, d < 7] = x[3 * d]");
  agrees("in x: f32[3, 10, 74]; out y: f32[3, 5, 37]; y[c, i, j] = max[r < 2, s < 2](x[c, 2 * i + r, 2 * j + s])");
  agrees("in x: i32[203, 6]; in b: bool[203, 3]; out y, z; y[i] = argmax[j](x[i, j]); z[i] = any[j](b[i, j])");
}

TEST_CASE("short rows that are computed a column at a time are stored in order") {
  for (const std::string columns : {"2", "3", "4", "7"}) {
    agrees("inout x: f32[2, 203, " + columns + "]; in n: u8[203, " + columns + R"(]; out flags, bytes
        flags[i, d] = sqrt(f32(n[i, 0])) < n[i, d] + d; bytes[i, d] = u8(sqrt(f32(n[i, 1]))) + n[i, d]
        x[b, i, d] = x[b, i, d] / sqrt(1 + f32(n[i, 0])))");
  }
}

TEST_CASE("a product of few terms, whose results are prefetched, is right") {
  agrees("in a: f32[45, 6]; in b: f32[6, 301]; out y; y[i, j] = sum[k](a[i, k] * b[k, j])");
}

TEST_CASE("reductions with few results are right when threads share their terms") {
  agrees("in x: f32[9000, 21]; out y, t\ny[d] = sum[n](x[n, d]) + max[n](x[n, d]); t = sum[n, d](x[n, d] * x[n, d])");
}

TEST_CASE("short sums of integers inside a repeated term do not crash libgccjit" * doctest::skip(HAS_GCCJIT == 0)) {
  agrees_in({settings().back()},
            "in x: u32[5, 8]; out y; t[i < 48, j < 5] = i32(sum[k < 5](i32(x[j, k]) * i32(x[k, 1])))\n"
            "y[j < 5, i < 48] = sum[k < 8](f64(t[i, j]) + f64(t[i, j]))");
}

TEST_CASE("a chain of products contracted in pairs is right") {
  agrees("in a, b, c, d: f32[11, 11]; out y\ny[i, m] = sum[j, k, l](a[i, j] * b[j, k] * c[k, l] * d[l, m])");
  agrees(
      "in a: i64[3, 3]; out y\ny = sum[b, c, d, e, f, g](a[b, c] * a[c, d] * a[d, e] * a[e, f] * a[f, g] * a[g, b]"
      " * a[b, d] * a[c, e] * a[d, f] * a[e, g] * a[f, b] * a[g, c])");
}

TEST_CASE("chunks past a dependent limit are skipped, and none before it") {
  agrees("in x: f32[700]; out y, z\ny[i < 700] = sum[j < i + 1](x[j]); z[i < 700] = argmax[j < 700 - i](x[j] * j)");
}

TEST_CASE("a mask skips the same work however it is spelt") {
  for (const std::string masked : {"j <= i, P, -inf", "j > i + 3, -inf, P", "j < 2 * i - 70, P, -inf",
                                   "j >= 100, -inf, P", "j < 60 + 20 * n[h], P, -inf", "j >= i, P, -inf"}) {
    std::string scores = masked;
    scores.replace(scores.find('P'), 1, "sum[d](q[h, i, d] * k[h, j, d])");
    agrees("in q, k, v: f32[2, 140, 5]; in n: i32[2]; out y; s[h, i, j] = where(" + scores + R"() / 8
              m[h, i] = max[j](s[h, i, j]); e[h, i, j] = exp(s[h, i, j] - m[h, i])
              p[h, i, j] = e[h, i, j] / sum[l](e[h, i, l]); y[h, i, d] = sum[j](p[h, i, j] * v[h, j, d]))",
           1e-5);
  }
}

TEST_CASE("an infinity behind a mask still spoils the products that it is in") {
  agrees("in a: f32[200, 200]; in b: f32[200, 20]; out y; y[i, n] = sum[k](where(k <= i, a[i, k], 0) * b[k, n])", 0,
         [](oracle::Arrays& inputs) {
           inputs.at("b").values<float>()[190 * 20 + 3] = std::numeric_limits<float>::infinity();
           inputs.at("b").values<float>()[5 * 20 + 4] = std::numeric_limits<float>::infinity();
         });
}

TEST_CASE("a local is computed whole if any reader goes past the mask, or the limit comes later") {
  const std::string scores = "in q, k: f32[150, 9]; out y, z; s[i, j] = where(j <= i, sum[d](q[i, d] * k[j, d]), 0)\n";
  agrees(scores + "y[i] = sum[j](s[i, j]); z[i] = argmin[j](s[i, j] + abs(j - 140))");
  agrees(
      "in q: f32[150, 150]; out y; s[i, j] = exp(q[i, j]); n[i] = argmax[j](q[i, j] * j)\n"
      "y[i] = max[j](where(j < n[i], s[i, j], 0)) + sum[j](where(j < n[i], s[i, j] * 2, 0))",
      1e-5);
  agrees(
      "inout c: f32[150]; in a: f32[150, 150]; out y; t[i, j] = where(j <= i, a[i, j], c[i])\n"
      "c[i] = c[i] + 5; y[i] = max[j](t[i, j])");
}

TEST_CASE("a limit keeps the value that its mask saw") {
  agrees(
      "inout c: i32; in a: f32[150, 150]; out y; n = c + 140; t[i, j] = where(j < n, a[i, j], 0)\n"
      "c = c - 130; y[i] = sum[j](t[i, j])");
}

TEST_CASE("masks are right with limits outside the range, gathered or computed, and in any type") {
  for (const std::string limit : {"i - 200", "3 * i + 9", "70 * n[i]", "140 - i", "8 * argmax[k](b[i, k])"}) {
    agrees(
        "in a: i16[150, 150]; in b: f64[150, 17]; in n: i32[150]; out w, x, y, z\n"
        "t[i, j] = where(j < " +
        limit +
        ", a[i, j], 0); w[i] = sum[j](t[i, j]); x[i] = min[j](t[i, j] + i)\n"
        "y[i, d] = sum[j](f64(t[i, j]) * b[j, d]); z[i] = all[j](t[i, j] != 0)");
  }
}

TEST_CASE("a mask's limit may be a run-time index") {
  const language::Program program = checked(R"(index step < 300; in q: f32[20, 9]; in k, v: f32[300, 9]; out y, z
      s[i, j] = where(j <= step, sum[d](q[i, d] * k[j, d]), 0)
      y[i, d] = sum[j](s[i, j] * v[j, d]); z[i] = max[j](s[i, j] - 100))");
  oracle::Arrays inputs = whole_inputs(program, 1);
  inputs.at("v").values<float>()[200 * 9 + 4] = std::numeric_limits<float>::infinity();
  for (const Setting& setting : {settings()[1], settings()[2], gpu_settings()[1]}) {
    REQUIRE(compiler::explain_plan(program, setting.target).find("sum[j < step + 1]") != std::string::npos);
    for (const std::int64_t step : {0, 64, 200, 299}) {
      INFO("at step ", step, " on ", setting.name);
      CHECK(first_difference(execute(program, setting, inputs, {{"step", step}}),
                             oracle::interpret(program, inputs, {{"step", step}})) == "");
    }
  }
}

TEST_CASE("a sum of negative zeros is a positive one, whether it is written out or not") {
  agrees(
      "in x: f32[5, 40]; out one, four, five, square\none[i] = sum[r < 1](x[r, i]); four[i] = sum[r < 4](x[r, i] * 2)\n"
      "five[i] = sum[r](x[r, i]); square[i < 39] = sum[r < 2, s < 2](x[r, i + s])",
      0, [](oracle::Arrays& inputs) { std::ranges::fill(inputs.at("x").values<float>(), -0.0F); });
}

TEST_CASE("the greater of two u64 may be negative as an i64, so a subscript made of it is checked") {
  const Array u = array_of(std::vector<std::uint64_t>{std::uint64_t{0} - 3, 7, std::uint64_t{1} << 63U});
  const Setting& setting = settings()[1];
  const language::Program signs = checked("in u: u64[3]; out y; y[i] = i64(max(u[i], 5)) < 0");
  CHECK(elements_of(execute(signs, setting, {{"u", u}}).at("y")) == std::vector{1.0, 0.0, 1.0});
  const language::Program gather = checked("in u: u64[3]; out y; t[k < 10] = k; y[i] = t[min(i64(relu(u[i])), 9)]");
  CHECK_REFUSED(execute(gather, setting, {{"u", u}}), "out of range");
}

TEST_CASE("updates add up when their subscripts come to a constant") {
  for (const std::string bin : {"label[n] % 1", "min(abs(i64(label[n])), 0)"}) {
    agrees("in label: i32[50]; in w: f32[3]; out y: f32[1, 3]; y[" + bin + ", j] += exp(w[j])", 1e-5);
  }
}

TEST_CASE("colliding updates are made when their result does not depend on what was there") {
  agrees(
      "in x: f32[6, 9]; in at: i32[6]; inout seen, best: bool[9]; inout kept: i32[9]; inout low: u8[9]\n"
      "seen[at[n] % 9] max= true; best[argmax[k](x[n, k])] max= true; kept[at[n] % 9] *= 0; low[at[n] % 9] min= 0");
}

TEST_CASE("a sum that is contracted in pairs counts the values of an index that no factor uses") {
  agrees("in a, b, c: f32[11, 11]; out y; y[i, l] = sum[j, k, r < 7](a[i, j] * b[j, k] * c[k, l])");
}

TEST_CASE("a scale that keeps a sum in range is not taken out of it") {
  for (const float size : {1e25F, 1e-25F}) {
    const auto scaled = [&](oracle::Arrays& inputs) {
      for (float& x : inputs.at("x").values<float>()) x *= size;
      inputs.at("s").values<float>()[0] = 1 / size;
    };
    agrees(R"(in x, w: f32[40, 50]; in s: f32; out square, fourth, written, product
        square[i] = sum[k]((x[i, k] * s) ** 2); fourth = mean[i, k]((x[i, k] * s) ** 4)
        written[i] = sum[k](s * x[i, k] * x[i, k]) * s
        product[i, j] = sum[k]((abs(x[i, k]) * s) ** 3 * abs(w[j, k])))",
           1e-5, scaled);
  }
}

TEST_CASE("a softmax whose scaled input is written out at each use has no NaN, however large that is") {
  const auto enlarge = [](oracle::Arrays& inputs) {
    for (float& x : inputs.at("x").values<float>()) x = x * 1.1e30F - 1e31F;
  };
  agrees(R"(in x: f32[9, 40]; out p, q, r, pair
      top[i] = max(x[i, 0] * 0.0883, x[i, 1] * 0.0883); gap[i, j < 2] = x[i, j] * 0.0883 - top[i]
      pair[i] = sum[j](exp(gap[i, j]))
      m[i] = max[j](x[i, j] * 0.0883); e[i, j] = exp(x[i, j] * 0.0883 - m[i]); p[i, j] = e[i, j] / sum[k](e[i, k])
      both[i] = m[i] + log(sum[k](e[i, k])); q[i, j] = exp(x[i, j] * 0.0883 - both[i])
      r[i, j] = exp(min[k](x[i, k] * 0.0883) - x[i, j] * 0.0883))",
         1e-5, enlarge);
}

TEST_CASE("a virtual sum over windows has one value, however it is read") {
  language::Program program = checked(
      "in x: f32[300]; out y, z; t[i < 292] = sum[r < 9]((x[i + r] + 1) * (x[i + r] - 2))\n"
      "y[i] = t[i]; z[i < 30] = t[9 * i]");
  for (const language::ArrayId id : program.arrays.ids()) {
    if (program.arrays[id].name == "t") program.arrays[id].mode = MemoryMode::virtual_array;
  }
  std::vector<float> x(300);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = std::sin(static_cast<float>(i));
  for (const Setting& setting : settings()) {
    CAPTURE(setting.name);
    const oracle::Arrays results = execute(program, setting, {{"x", array_of(x, {300})}});
    const auto all = elements_of(results.at("y"));
    const auto some = elements_of(results.at("z"));
    for (std::size_t i = 0; i < some.size(); ++i) REQUIRE(some[i] == all[9 * i]);
  }
}

TEST_CASE("small powers in halves are right at the ends of the range") {
  agrees(
      "in x: f64[6]; out y, z; y[i] = log2(x[i] ** -2) + log2(x[i] ** 0.5)\n"
      "z[i] = log2(x[i] ** -1.5) - log2(x[i] ** -0.5)",
      1e-12, [](oracle::Arrays& inputs) {
        inputs.at("x") = array_of(std::vector<double>{0x1p-1074, 0x1p-600, 0x1p-511, 0x1p520, 0x1p700, 0x1p1023}, {6});
      });
}

/// The largest error of `x ** exponent` in ULP, for results from below the least subnormal to half the largest float.
template <typename Float>
long double worst_power_error(double exponent, const Setting& setting) {
  using Limits = std::numeric_limits<Float>;
  constexpr int count = 20'000;
  constexpr int lowest = Limits::min_exponent - Limits::digits - 2;
  std::vector<Float> x(count);
  for (int i = 0; i < count; ++i) {
    const long double result = lowest + (Limits::max_exponent - 1.0L - lowest) * i / count;
    x[i] = static_cast<Float>(std::exp2(result / exponent));
  }
  const std::string type = sizeof(Float) == 4 ? "f32" : "f64";
  const language::Program program =
      checked("in x: " + type + "[20000]; out y; y[i] = x[i] ** " + std::to_string(exponent));
  const std::vector<double> y = elements_of(execute(program, setting, {{"x", array_of(x)}}).at("y"));
  long double worst = 0;
  for (int i = 0; i < count; ++i) {
    const long double exact = std::pow(static_cast<long double>(x[i]), static_cast<long double>(exponent));
    const int last_place = std::max(std::ilogb(exact) + 1, Limits::min_exponent) - Limits::digits;
    const long double error = std::ldexp(std::abs(y[i] - exact), -last_place);
    if (!(error <= worst)) worst = std::isnan(error) ? HUGE_VALL : error;
  }
  return worst;
}

TEST_CASE("a constant power is within 4 ULP, from where it underflows to where it overflows") {
  const Setting& setting = settings()[1];
  for (const double exponent : {-32., -31., -12., -8., -6., -5., -4., -3., -2.5, -2., -1.5, 2.,
                                2.5,  3.,   3.5,  4.,  5.,  6.,  7.,  8.,  12.,  31., 32.,  33.}) {
    CAPTURE(exponent);
    CHECK(worst_power_error<float>(exponent, setting) <= 4);
    CHECK(worst_power_error<double>(exponent, setting) <= 4);
  }
}

TEST_CASE("windows over a formula are right, with any stride and direction") {
  agrees(
      "in x: f32[2, 41]; in w: f32[7]; out y: f32[2, 21]\n"
      "y[n, i] = sum[r](pad(x[n, 2 * i - r + 3], 1) * w[r]) + max[r < 5](abs(pad(x[n, i + r - 2], -1) - 1) * r)");
  agrees("in x: f32[40]; out y: f32[30]; y[i] = sum[r < 9](abs(x[i + r] - i) + abs(x[i + r] * 2 - 1) * x[r])");
}

TEST_CASE("vectors run on over short rows without mixing them up") {
  for (const std::string columns : {"2", "3", "5", "12"}) {
    agrees("size C = " + columns + "; inout x: f32[7, 37, C]; in g: f32[7, C]; in u: u8[7, 37, C]; out y, z\n" +
           "y[i, j, c] = x[i, j, c] * g[i, c] + u[i, j, c] + j - c; x[i, j < 30, c] = -x[i, j, c]\n" +
           "z[i < 5, j, c] = sum[r < 3, s < 3](x[i + r, j, c] * s) + pad(x[i, j - 1, c], 1)");
  }
}

TEST_CASE("a stencil that takes several rows at once is right at its last rows") {
  agrees(
      "in x: f32[45, 70]; out y: f32[43, 68]; t[i, j < 68] = (x[i, j] + x[i, j + 1] + x[i, j + 2]) / 4\n"
      "y[i, j] = (t[i, j] + t[i + 1, j] + t[i + 2, j]) / 2");
}

TEST_CASE("small powers in halves keep the special values of a power") {
  agrees(
      "in x: f32[9]; out a, b, c, d, e, f; a[i] = x[i] ** 0.5; b[i] = x[i] ** 1.5; c[i] = x[i] ** -0.5\n"
      "d[i] = x[i] ** -1.5; e[i] = 1 / x[i] ** -1; f[i] = 1 / x[i] ** -2",
      4e-7, [](oracle::Arrays& inputs) {
        const float inf = std::numeric_limits<float>::infinity();
        inputs.at("x") = array_of(std::vector<float>{0, -0.0F, inf, -inf, -2, 3, 1e-15F, 1e15F, NAN}, {9});
      });
}

TEST_CASE("whole powers keep signs, zeros and infinities") {
  agrees(
      "in x: f32[9]; out a, b, c, d, e, f; a[i] = x[i] ** 6; b[i] = x[i] ** 7; c[i] = x[i] ** -6; d[i] = x[i] ** -7\n"
      "e[i] = 1 / x[i] ** 9; f[i] = 1 / x[i] ** -9",
      4e-7, [](oracle::Arrays& inputs) {
        const float inf = std::numeric_limits<float>::infinity();
        inputs.at("x") = array_of(std::vector<float>{0, -0.0F, inf, -inf, -2, 3, -1e-15F, -1e15F, NAN}, {9});
      });
}

TEST_CASE("a length from the data masks a reduction, whatever its type and however short the axis") {
  for (const std::string type : {"u8", "i32", "i64"}) {
    for (const std::string columns : {"6", "200"}) {
      agrees("in x: f32[5, " + columns + "]; in n: " + type + "; in lengths: " + type + "[5]; out y, z, w\n" +
             "y = sum[i](where(i < n, x[0, i], 0)); z[r] = max[i](where(i < lengths[r], x[r, i], -inf))\n" +
             "w[r] = sum[i](where(i >= lengths[0], 0, x[r, i]))");
    }
  }
}

TEST_CASE("a long sum of tenths keeps its accuracy") {
  const language::Program program = checked("in x: f32[3000000, 2]; out y\ny[j] = sum[i](x[i, j])");
  const Array x = array_of(std::vector<float>(6'000'000, 0.1F), {3'000'000, 2});
  for (const Setting& setting : settings()) {
    CAPTURE(setting.name);
    CHECK(std::abs(elements_of(execute(program, setting, {{"x", x}}).at("y"))[1] / 300'000 - 1) < 2e-5);
  }
}

TEST_CASE("colliding updates are right when they compute what is too large to store") {
  // Between rows i and j, d is (i % 3) * (j % 2), so each of 0, 1 and 2 comes a known number of times.
  const language::Program program = checked(R"(in p: f32[2100, 5]; out count, total: i64[3]; out none: i64[3]
      d[i, j] = i64(sum[k](where(k == 4, i % 3 * (j % 2), 0 * p[i, k] * p[j, k])))
      count[d[i, j]] += 1
      total[i % 3 * (j % 2)] += d[i, j]
      e[i, j] = i64(sum[k](0 * p[i, k] * p[j, k]))
      none[b] = 1
      none[e[i, j]] *= 0)");
  for (const Setting& setting : settings()) {
    CAPTURE(setting.name);
    REQUIRE(compiler::explain_plan(program, setting.target).find("too large to store") != std::string::npos);
    const oracle::Arrays results = execute(program, setting, whole_inputs(program, 1));
    CHECK(elements_of<std::int64_t>(results.at("count")) == std::vector<std::int64_t>{2'940'000, 735'000, 735'000});
    CHECK(elements_of<std::int64_t>(results.at("total")) == std::vector<std::int64_t>{0, 735'000, 1'470'000});
    CHECK(elements_of<std::int64_t>(results.at("none")) == std::vector<std::int64_t>{0, 1, 1});
  }
}

TEST_CASE("assignments to parts of an array that is too large to store keep their effect") {
  const std::string text = R"(size N = 2100; in x: i32[N]; out y
      d[i, j] = i16(x[i] * x[j] + j); d[i, i] = -i; d[i < 5, 7] = 3; d[2, j] += 1; y[j] = sum[i](d[i, j] * (i % 3 + 1)))";
  const language::Program recomputed = checked(text);
  const language::Program stored = checked("out d\n" + text);
  const Setting& setting = settings().front();
  REQUIRE(compiler::lower(recomputed, setting.target).workspace_bytes < 1 << 20);
  const oracle::Arrays inputs = whole_inputs(stored, 1);
  CHECK(first_difference(execute(stored, setting, inputs), execute(recomputed, setting, inputs)) == "");
}

TEST_CASE("an intermediate that is computed twice has one value") {
  // d is too large to store, and its two readers run along different axes.
  const language::Program program = checked(R"(in p, q: f32[4200, 19]; out same
      d[i, j] = sum[k](sin(p[i, k] + i) * cos(q[j, k] * j))
      by_row[i] = max[j](d[i, j])
      by_column[j] = max[i](d[i, j])
      found[i] = any[j](d[i, j] == by_row[i])
      same = all[i](found[i]) and all[j](any[i](d[i, j] == by_column[j])) and max[i](by_row[i]) == max[j](by_column[j]))");
  const Setting& setting = settings().front();
  REQUIRE(compiler::explain_plan(program, setting.target).find("too large to store") != std::string::npos);
  CHECK(elements_of(execute(program, setting, whole_inputs(program, 1)).at("same")) == std::vector{1.0});
}

}  // namespace
}  // namespace arrayjit::testing
