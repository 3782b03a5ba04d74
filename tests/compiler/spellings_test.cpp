// Natural spellings that would be slow if taken at their word. Each case checks the result, and the path that is taken.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "arrays.hpp"
#include "compiler/execute.hpp"
#include "compiler/paths.hpp"

namespace arrayjit::testing {
namespace {

using compiler::cpu::Accumulate;

const compiler::Target laptop{.vector_bytes = 32, .fast_fma = true, .prefetch = true, .processors = 2};

template <typename Action>
std::vector<Action> actions_of(const std::string& text) {
  std::vector<Action> all;
  const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), laptop);
  for (const compiler::Schedule& schedule : scheduled.routines[0].schedules) {
    for (const Action& one : actions_in<Action>(std::get<compiler::cpu::Schedule>(schedule).steps)) all.push_back(one);
  }
  return all;
}

/// The instructions of one kind, with that many lanes, in all kernels.
std::ptrdiff_t count_of(const std::string& text, aj_op op, int lanes) {
  std::ptrdiff_t count = 0;
  for (const ir::Kernel& kernel : compiler::lower(checked(text), laptop).kernels) {
    count +=
        std::ranges::count_if(kernel.instructions, [&](const auto& one) { return one.op == op && one.lanes == lanes; });
  }
  return count;
}

void is_right(const std::string& text, double tolerance = 0, const std::function<void(oracle::Arrays&)>& adjust = {}) {
  agrees_in({settings()[0]}, text, tolerance, adjust);
}

TEST_CASE("a product in blocks is right in every layout, with ragged edges and any operands") {
  const Setting small = with_tiny_caches(*settings()[0].machine, 32, 16, 1);
  for (const char* term : {"a[i, k] * b[k, j]", "at[k, i] * bt[j, k]", "abs(a[i, k] + 1) * f32(narrow[k, j])"}) {
    const std::string text = fmt::format(
        "in a: f32[101, 14]; in b: f32[14, 301]; in at: f32[14, 101]; in bt: f32[301, 14]; in narrow: i8[14, 301]\n"
        "out y; y[i, j] = sum[k]({})",
        term);
    Setting wide = small;
    wide.target.l2_bytes *= 4;
    CAPTURE(text);
    CHECK(paths_of(compiler::run_pipeline(checked(text), wide.target)).contains("blocks of panels"));
    agrees_in({wide}, text);
  }
}

TEST_CASE("a large product keeps a block of panels in half of L2, and a band of rows in L1") {
  const auto tiles = actions_of<Accumulate>("in a, b: f32[1500, 1500]; out y; y[i, j] = sum[k](a[i, k] * b[k, j])");
  REQUIRE(tiles.size() == 1);
  const compiler::cpu::RegisterTile& tile = tiles[0].tile;
  const double block_bytes = static_cast<double>(tile.block) * compiler::points_in(tile.chunk) * sizeof(float);
  CHECK(block_bytes > laptop.l2_bytes / 4);
  CHECK(block_bytes <= laptop.l2_bytes / 2);
  CHECK(tiles[0].streamed.size() == 1);
  CHECK(tiles[0].next_rows.size() == 1);
}

TEST_CASE("one triangle of a symmetric reduction is computed, and mirrored") {
  for (const char* term : {"a[k, i] * a[k, j]", "(a[k, i] - a[k, j]) ** 2"}) {
    const std::string text = fmt::format("in a: f32[64, 261]; out y; y[i, j] = sum[k]({}) + j", term);
    CHECK(!actions_of<compiler::cpu::Clip>("size N = 1000; in a: f32[N, N]; out y; y[i, j] = sum[k](" +
                                           std::string(term) + ")")
               .empty());
    is_right(text);
  }
  CHECK(actions_of<compiler::cpu::Clip>("in a: f32[999, 999]; out y; y[i, j] = sum[k](a[k, i] * a[j, k])").empty());
  CHECK(actions_of<compiler::cpu::Clip>("in a: f32[999, 999]; out y; y[i, j] = sum[k](a[k, i] - a[k, j])").empty());
}

TEST_CASE("a product under a triangular mask is right wherever the diagonal cuts its tiles") {
  Setting small = with_tiny_caches(*settings()[0].machine, 32, 16, 2);
  small.target.l2_bytes *= 4;
  const std::string text =
      "in a: f32[333, 14]; in b: f32[14, 301]; out y; y[i, j] = where(j < i, sum[k](a[i, k] * b[k, j]), 7)";
  CHECK(paths_of(compiler::run_pipeline(checked(text), small.target)).contains("clipped results"));
  agrees_in({small}, text);
}

TEST_CASE("an update that reads its target copies only what it reads") {
  const std::string update = "; in at: u8[20]; in g: f32[20, 8]; w[at[n], d] -= g[n, d] * w[at[n], d] + w[0, d]";
  CHECK(compiler::lower(checked("inout w: f32[1000000, 8]" + update), laptop).workspace_bytes < 10'000);
  is_right("inout w: f32[500, 8]" + update);
  is_right("inout w: i32[500]; in at: u8[20]; w[abs(w[at[n]])] += sum[k < 9](w[at[n] + k])");
  is_right("inout a: f32[40, 40]; a[i, j] -= a[i, 3] * a[3, j]");
}

TEST_CASE("subscripts that clamp, reflect or wrap load whole vectors between their borders") {
  for (const char* subscript :
       {"clamp(i - 5, 0, 98)", "(i - shift) % 99", "(i + 70) % 99", "abs(i - 13)", "98 - abs(98 - abs(i - 9))"}) {
    const std::string text = fmt::format("in x: f32[99]; in shift: i64; out y; y[i < 110] = x[{}]", subscript);
    CAPTURE(text);
    CHECK(count_of(text, AJ_OP_LOAD, 8) > 0);
    for (const std::int64_t shift : {std::int64_t{3}, std::numeric_limits<std::int64_t>::min() + 20}) {
      is_right(text, 0, [&](oracle::Arrays& inputs) {
        std::iota(inputs.at("x").values<float>().begin(), inputs.at("x").values<float>().end(), 0.0F);
        inputs.at("shift").values<std::int64_t>()[0] = shift;
      });
    }
  }
}

TEST_CASE("windows through a clamp or a remainder are stored once") {
  for (const char* subscript : {"clamp(i + r - 4, 0, 59)", "(i - r) % 60"}) {
    const std::string text =
        fmt::format("in x: f32[60]; in w: f32[9]; out y; y[i < 60] = sum[r](x[{}] * w[r])", subscript);
    const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), laptop);
    CHECK(scheduled.program.arrays[scheduled.routines[0].plan.groups[0].statements[0].target].shape == Shape{68});
    is_right(text);
  }
}

TEST_CASE("an index that subscripts divide is counted in two, whatever it leaves over") {
  const std::string flat =
      "in a: f32[30, 20]; in b: f32[20, 24]; out y; y[i < 715] = sum[k](a[i // 24, k] * b[k, i % 24])";
  CHECK(count_of(flat, AJ_OP_DIV, 1) == 0);
  is_right(flat);
  is_right("in x: f32[7, 30]; out y; y[n, i < 59] = x[n, i // 2] + i");
  is_right("in x: f32[6, 10]; in v: f32[60]; out y; y = sum[k](x[k // 10, k % 10] * v[k])");
  is_right("in x: i32[61]; inout y: i32[16]; y[i // 4] += x[i] * y[i % 4]");
}

TEST_CASE("a transposed convolution takes only the terms that count, and the NaN of the others") {
  const std::string text = R"(in x: f32[3, 9, 9]; in w: f32[3, 5, 4, 4]; out y: f32[5, 19, 20]
      y[o, i, j] = sum[c, r, s](where((i - r) % 2 == 0 and (j - s) % 2 == 0 and r != 1,
                                      pad(x[c, (i - r) // 2, (j - s) // 2], 0), 0) * w[c, o, r, s]))";
  CHECK(compiler::points_in(actions_of<Accumulate>(text).back().tile.chunk) == 3 * 2 * 2);
  const auto with_infinity = [](oracle::Arrays& inputs) { inputs.at("w").values<float>()[22] = INFINITY; };
  agrees_in({settings()[0], gpu_settings()[1]}, text, 0, with_infinity);
  is_right("in x: i32[40]; out y; y[i < 7] = sum[r < 36](where((i + r + 2) % 3 == 0, x[r] * r, 0))");
}

TEST_CASE("contraction sees through division, negation and casts, where integers cannot have wrapped") {
  const auto is_contracted = [](const std::string& type, const std::string& term, const std::string& cast = "") {
    const auto text = [&](int size) {
      return fmt::format(
          "in a, b, c: {0}[{1}, {1}]; in d: f32[{1}]; in e: f64[{1}, {1}]; out y; y[i, l] = {3}(sum[j, k]({2}))", type,
          size, term, cast);
    };
    is_right(text(9), 1e-5, [](oracle::Arrays& inputs) { std::ranges::fill(inputs.at("d").values<float>(), 3.0F); });
    return compiler::lower(checked(text(200)), laptop).routines[0].work < 5e8;
  };
  CHECK(is_contracted("f32", "-a[i, j] * b[j, k] * c[k, l] / d[i]"));
  CHECK(is_contracted("f32", "a[i, j] / d[k] * -(b[j, k] * c[k, l])"));
  CHECK(is_contracted("f32", "a[i, j] * b[j, k] * e[k, l]"));
  CHECK(is_contracted("i8", "a[i, j] * b[j, k] * c[k, l]"));
  CHECK_FALSE(is_contracted("i32", "a[i, j] * b[j, k] * c[k, l]"));
  CHECK(is_contracted("i32", "a[i, j] * 123456789 * b[j, k] * c[k, l]", "i32"));
  CHECK(is_contracted("f32", "a[i, j] / ((4 + b[j, k]) * (4 + c[k, l]))"));
}

TEST_CASE("contraction keeps a cast that rounds, and a ratio whose parts are out of range") {
  const auto first_result = [](const std::string& factors) {
    const std::string text =
        R"(out y; a[i < 30, j < 30] = f32(1); wide[k < 30] = f64(16777217); tiny[k < 30] = f32(1e-30)
        large[k < 30] = f32(1e10); y[i] = sum[j, k](a[i, j] * )" +
        factors + ")";
    return elements_of(execute(checked(text), settings()[0], {}).at("y"))[0];
  };
  CHECK(first_result("f64(a[j, k]) * f32(wide[k])") == 900.0 * 16777216);
  CHECK(first_result("a[j, k] * large[k] * (tiny[k] / tiny[k])") == doctest::Approx(9e12));
}

TEST_CASE("a long chain is refused only for the loops that are left") {
  const std::string chain = "x[i, a] * x[a, b] * x[b, c] * x[c, d] * x[d, e] * x[e, f] * x[f, g] * x[g, h] * x[h, j]";
  const auto work = [](const std::string& term) {
    return compiler::lower(checked("in x: f32[256, 256]; out y; y[i, j] = sum[a, b, c, d, e, f, g, h](" + term + ")"),
                           laptop)
        .routines[0]
        .work;
  };
  CHECK(work(chain) < 1e9);
  CHECK_REFUSED(work("2 * abs(" + chain + ")"), "more than 2^62 steps");
}

TEST_CASE("a sum under a limit or a mask still fuses its products") {
  const std::string text = "in a, b: f32[70, 70]; out y; y[i, j] = sum[k < i + 1](a[i, k] * b[k, j])";
  CHECK(count_of(text, AJ_OP_FMA, 8) >= 8);
  is_right(text, 0, [](oracle::Arrays& inputs) { inputs.at("b").values<float>()[69 * 70] = INFINITY; });
}

TEST_CASE("many tiny axes merge into a few long ones") {
  const std::string text = R"(in p: f32[3, 2, 3, 2, 3, 2]; in q: f32[2, 3, 3, 2, 3, 2]; out y
      y[a, f, b, g, c, h] = sum[k, l, m](p[a, k, b, l, c, m] * q[m, f, g, k, h, l]) + a)";
  CHECK(actions_of<Accumulate>(text).back().tile.term_order.size() == 1);
  is_right(text);
}

TEST_CASE("sums of narrow integers use narrow arithmetic only where that is exact") {
  const auto product = [](int terms) {
    return fmt::format("in a, b: i8[9, {}]; out y; y[i, j] = sum[k](a[i, k] * b[j, k])", terms);
  };
  CHECK(count_of(product(1024), AJ_OP_FMA, 8) > 0);
  CHECK(count_of(product(1025), AJ_OP_FMA, 8) == 0);
  for (const int terms : {1024, 1100, 131'072}) {
    const Array lowest = array_of(std::vector<std::int8_t>(9 * terms, terms == 1100 ? -127 : -128), {9, terms});
    const oracle::Arrays results = execute(checked(product(terms)), settings()[0], {{"a", lowest}, {"b", lowest}});
    CHECK(elements_of(results.at("y")) ==
          std::vector<double>(81, 1.0 * terms * (terms == 1100 ? 127 * 127 : 128 * 128)));
  }
}

TEST_CASE("any and all stop once every result is decided, and not before") {
  const std::string text = R"(in x: i32[3, 20000]; out rows, whole, columns
      rows[n] = any[i](x[n, i] > 5); whole = all[n, i](x[n, i] < 8); columns[n < 11] = any[i](x[0, i] == n + 6))";
  CHECK(actions_of<compiler::cpu::UnlessDecided>(text).size() == 3);
  is_right(text, 0, [](oracle::Arrays& inputs) {
    const auto x = inputs.at("x").values<std::int32_t>();
    x[1] = 6;
    x[19'999] = 7;
    x[59'999] = 16;
  });
}

TEST_CASE("dividing by a run-time scalar multiplies, and is exact at the ends of every type") {
  for (const DType type : {DType::i32, DType::u32, DType::i64, DType::u64}) {
    const std::string text = fmt::format(
        "in x: {0}[32]; in d: {0}[32]; out q, r; q[n, i] = x[i] // d[n]; r[n, i] = x[i] % d[n]", name_of(type));
    CHECK(count_of(text, AJ_OP_DIV, static_cast<int>(32 / size_of(type))) == 0);
    is_right(text, 0, [&](oracle::Arrays& inputs) {
      const std::uint64_t top = std::uint64_t{1} << (8 * size_of(type) - 1);
      const std::vector<std::uint64_t> sizes{0,      1,          2,           3,       7,       10,      86400,   86399,
                                             0xffff, 0x7ffffffe, 0x100000001, top / 3, top / 2, top - 2, top - 1, top};
      for (std::size_t at = 0; at < 32; ++at) {
        const auto value = static_cast<std::int64_t>(at < 16 ? sizes[at] : 0 - sizes[at - 16]);
        for (const char* name : {"x", "d"})
          oracle::store(inputs.at(name).writable_data(), at, oracle::integer(value, type));
      }
    });
  }
}

TEST_CASE("a subnormal weight of a softmax counts as zero in a sum of products, and is exact wherever it shows") {
  const auto result_of = [](const std::string& statements) {
    std::vector<float> scores(40, -1000);
    std::vector<float> values(40);
    scores[3] = 5;
    scores[21] = -90;
    values[21] = 1e30F;
    const oracle::Arrays inputs{{"s", array_of(scores, {40})}, {"v", array_of(values, {40})}};
    const auto program = checked("in s, v: f32[40]; out y; m = max[j](s[j]); " + statements);
    return elements_of(execute(program, settings()[0], inputs).at("y"))[0];
  };
  CHECK(result_of("y = sum[j](exp(s[j] - m) * v[j])") == 0);
  CHECK(result_of("e[j] = exp((s[j] - m) * 1.01); p[j] = e[j] / sum[k](e[k]); y = sum[j](p[j] * v[j])") == 0);
  const auto exact = doctest::Approx(std::exp(-95.0) * 1e30).epsilon(1e-3).scale(0);
  CHECK(result_of("out e; e[j] = exp(s[j] - m); y = sum[j](e[j] * v[j])") == exact);
  CHECK(result_of("e[j] = exp(s[j] - m); y = e[21] * v[21]") == exact);
  CHECK(result_of("y = sum[j](exp(s[j] - s[3]) * v[j])") == exact);
  CHECK(result_of("t[j] = s[j] - 1; y = sum[j](exp(t[j] - max[k](s[k] - 1)) * v[j])") == exact);
}

double work_of(const std::string& text) { return compiler::lower(checked(text), laptop).routines[0].work; }

TEST_CASE("a sum whose terms must equal an index reads or updates there, whatever the keys") {
  const std::string inputs = "in x: f32[90, 40]; in key, other: i32[90]; out y; ";
  for (const char* statements : {
           "y[v < 400] = sum[n](key[n] * 70 == v)",
           "y[a < 20, b < 20] = sum[n](key[n] == a and b == other[n] + 18)",
           "y[v < 400, d < 2] = sum[n](where(key[n] == v, x[n, d] * v, 0))",
           "mask[n, v < 400] = key[n] == v; y[v] = sum[n](mask[n, v] * other[n])",
           "y[n] = sum[d, m](where(d == key[n] + 38 and m == n, x[m, d], 0))",
       }) {
    CAPTURE(statements);
    CHECK(work_of(inputs + statements) < 400 * 90 / 2);
    agrees_in({settings()[0], gpu_settings()[0]}, inputs + statements);
  }
  is_right(inputs + "y[v < 400] = sum[n]((key[n] == v) * x[n, 0])", 0,
           [](oracle::Arrays& arrays) { arrays.at("x").values<float>()[0] = std::numeric_limits<float>::infinity(); });
}

TEST_CASE("a float mask reads or updates at its key too, and brings the NaN of zero times an infinity") {
  const std::string inputs = "in x: f32[90, 40]; in w: f32[40, 40, 2]; in key, other: i32[90]; out y; ";
  for (const auto& [statements, dense_terms] : std::vector<std::pair<std::string, double>>{
           {"y[v < 200, d] = sum[n]((key[n] == v) * x[n, d])", 200 * 90 * 40},
           {"hot[n, v < 200] = f32(key[n] == v); y[v, d] = sum[n](x[n, d] * hot[n, v])", 200 * 90 * 40},
           {"y[v < 200, d] = sum[n](where(v == key[n] + 198, x[n, 0], 0) * x[n, d] * other[n])", 200 * 90 * 40},
           {"y[n, d] = sum[m]((key[n] == m) * x[m, d])", 90 * 90 * 40},
           {"y[n, o < 40] = sum[e, i](x[n, i] * w[e, o, i % 2] * (key[n] + 37 == e))", 90 * 40 * 40 * 40},
       }) {
    CAPTURE(statements);
    CHECK(work_of(inputs + statements) < 2 * dense_terms);  // Each of those would take over four instructions.
    is_right(inputs + statements);
    agrees_in({settings()[0], gpu_settings()[0]}, inputs + statements, 0, [](oracle::Arrays& arrays) {
      const auto x = arrays.at("x").values<float>();
      const auto key = arrays.at("key").values<std::int32_t>();
      std::ranges::copy(std::array{1, 1, 2, -1, 0, 300}, key.begin());
      // Columns with infinities under one key, under two, under one that is out of range, and with a NaN.
      for (const int at : {1, 40 + 1, 2, 80 + 2, 120 + 3, 160 + 4, 200 + 5}) x[at] = INFINITY;
      x[80 + 6] = NAN;
      arrays.at("w").values<float>()[38 * 80 + 7] = -INFINITY;
    });
  }
}

TEST_CASE("an update that wraps around whole axes does not collide") {
  const auto collides = [](const std::string& update) {
    const std::string text = "in x: f32[12, 10]; in by: i32[10]; in far: i64; inout y: f32[12, 10]; " + update;
    is_right(text);
    const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), laptop);
    return std::ranges::any_of(scheduled.routines[0].plan.groups, [](const compiler::Group& group) {
      return std::ranges::any_of(group.statements, &language::Statement::collides);
    });
  };
  CHECK_FALSE(collides("y[(i + j // 3 - 1) % 12, j] += x[i, j]"));
  CHECK_FALSE(collides("y[(by[j] - i) % 12, (j + 3) % 10] max= x[i, j] * i + y[i, j]"));
  CHECK_FALSE(collides("y[(i + 5) % 12, (j - i) % 10] -= sum[k < j](x[i, k] * by[j])"));
  CHECK(collides("y[(i + 1) % 11, j] += x[i, j]"));
  CHECK(collides("y[2 * i % 12, j] += x[i, j]"));
  CHECK(collides("y[(i + j) % 12, 0] += x[i, j]"));
  CHECK(collides("y[(i + far) % 12, j] += x[i, j]"));
}

TEST_CASE("a reduction of gathered rows is computed once for each row of a small table") {
  const std::string inputs = "in h: f32[6, 30]; in w: f32[30, 20]; in at: i32[200]; out y: f32[200, 20]; ";
  for (const char* statements : {
           "y[at[e] + 9, o] += sum[d](h[abs(at[e]), d] * w[d, o])",
           "row[e, d] = h[abs(at[e]), d]; m[e, o] = sum[d](row[e, d] * w[d, o]); y[at[e] + 9, o] += m[e, o]",
           "y[e, o] = where(at[e] >= 0, max[d](h[at[e], d] - w[d, o]), 7)",
       }) {
    CAPTURE(statements);
    CHECK(work_of(inputs + statements) < 200 * 20 * 30);
    agrees_in({settings()[0], gpu_settings()[0]}, inputs + statements);
  }
  is_right(inputs + "y[e, o] = sum[d](where(w[d, o] > 99, h[at[e] * 9, d], w[d, o]))");
  is_right(inputs + "y[e, o] = sum[d](pad(h[at[e] * 3, d], 5) * w[d, o])");
  is_right(inputs + "y[e, o] = sum[d](h[abs(at[e]), d] * w[d, o] + e)");
}

TEST_CASE("the powers of a polynomial share their factors, however they are written") {
  const auto polynomial = [](const std::string& power) {
    return "in x: f64[8]; in c: f64[8]; out y; y[n] = sum[k](c[k] * " + power + ")";
  };
  const auto horner = count_of(polynomial("x[n] ** min(k, 1)"), AJ_OP_FMA, 4);
  for (const char* power : {"x[n] ** k", "prod[j < k](x[n])", "prod[j < k - 2](x[n] - c[j])"}) {
    CAPTURE(power);
    CHECK(actions_of<Accumulate>(polynomial(power)).empty());
    CHECK(count_of(polynomial(power), AJ_OP_FMA, 4) + count_of(polynomial(power), AJ_OP_MUL, 4) <= 2 * horner);
    is_right(polynomial(power));
  }
  is_right(polynomial("prod[j < 7 - k](x[n] + k) * prod[j < k + n](2)"));
}

TEST_CASE("the powers of one base share its logarithm") {
  const std::string text = "in x: f64[7]; out y; y[n, t < 203] = x[n] ** (t / 4 - 9)";
  // Each logarithm has one division.
  const std::string divisions = "in x: f64[7]; in p: f64[203]; out y; y[n, t] = x[n] ** p[t]";
  CHECK(count_of(divisions, AJ_OP_DIV, 4) == 1);
  is_right(text, 1e-14, [](oracle::Arrays& arrays) {
    using Limits = std::numeric_limits<double>;
    std::ranges::copy(std::array{1.5, -2.0, 0.0, 1e-310, Limits::infinity(), Limits::quiet_NaN(), 1.0},
                      arrays.at("x").values<double>().begin());
  });
}

TEST_CASE("a long formula for the place of an update is computed ahead, in vectors") {
  const auto is_inlined = [](const std::string& formula) {
    const std::string text = "in x: u8[90]; out y: i64[400000]; at[i < 85] = " + formula + "; y[at[i]] += 1";
    is_right(text);
    return !compiler::run_pipeline(checked(text), laptop).routines[0].plan.inlined.empty();
  };
  CHECK_FALSE(is_inlined("sum[k < 6](x[i + k] * 4 ** k)"));
  CHECK(is_inlined("sum[k < 2](x[i + k] * 4 ** k)"));
}

TEST_CASE("the first place where a condition holds or fails is found as a least position") {
  for (const char* search : {"argmax[e](x[n] < c[e])", "argmin[e](x[n] < c[e])", "argmax[e](x[n] + c[e] == 99)",
                             "argmax[e](abs(i32(c[e] - x[n])) % 2)"}) {
    const std::string text = fmt::format("in x: f32[50]; in c: f32[37]; out y; y[n] = {}", search);
    CAPTURE(text);
    const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), laptop);
    const language::ExprId value = scheduled.routines[0].plan.groups.back().statements.back().value;
    CHECK(scheduled.program[compiler::outer_reductions(scheduled.program, value).at(0)].reducer() ==
          language::Reducer::min);
    is_right(text);
  }
  is_right("in c: f32[37]; out y; y[n < 37] = argmin[e < n + 1](c[e] > -2) + argmax[e < n + 1](u32(c[e] > 2))");
}

TEST_CASE("only the results of a product that are picked are computed, if they are few") {
  const std::string text = R"(in a, b: f32[60, 60]; in at: i32[60]; out y
      every[i, j] = sum[k](a[i, k] * b[j, k]); y[i] = every[i, abs(at[i])])";
  CHECK(work_of(text) < 60 * 60 * 10);
  is_right(text);
}

TEST_CASE("conjunctions are counted as products are") {
  const auto triangles = [](int nodes) {
    return fmt::format("in a: bool[{0}, {0}]; out y; y = sum[i, j, k](a[i, j] and a[j, k] and a[i, k])", nodes);
  };
  const std::string hops = "in a: i8[20, 20]; out y; y[i, j] = any[k](a[i, k] > 2 and a[k, j] > 2)";
  for (const std::string& text : {triangles(20), hops}) {
    CAPTURE(text);
    CHECK(count_of(text, AJ_OP_FMA, 8) > 0);
    is_right(text);
  }
}

TEST_CASE("a polynomial is multiplied out, and a costly function of a byte is looked up") {
  const std::string polynomial = "in x: f64[64]; in c: f64[8]; out y; y[n] = sum[k](c[k] * x[n] ** k)";
  CHECK(count_of(polynomial, AJ_OP_DIV, 4) == 0);
  is_right(polynomial);
  for (const char* type : {"u8", "i8"}) {
    const std::string curve = fmt::format("in x: {}[3000]; in g: f32; out y; y[i] = abs(x[i] + 0.5) ** (g / 7)", type);
    CHECK(count_of(curve, AJ_OP_LOAD, 1) >= 8);
    is_right(curve, 1e-6, [](oracle::Arrays& arrays) {
      auto* const bytes = static_cast<std::uint8_t*>(arrays.at("x").writable_data());
      std::iota(bytes, bytes + 3000, std::uint8_t{0});
    });
  }
}

TEST_CASE("frames that overlap a few times are added in place") {
  const auto overlap_add = [](int hop) {
    return fmt::format("in x: f32[90, 200]; out y: f32[{0} * 89 + 200]; y[{0} * f + k] += x[f, k]", hop);
  };
  CHECK(count_of(overlap_add(50), AJ_OP_CONVERT, 4) == 0);
  CHECK(count_of(overlap_add(2), AJ_OP_CONVERT, 4) > 0);
  is_right(overlap_add(50));
}

TEST_CASE("naming a mask, a pivot row or a subscript costs nothing") {
  const auto plan_of = [](const std::string& text) {
    return compiler::run_pipeline(checked(text), laptop).routines[0].plan;
  };
  CHECK(plan_of(R"(in x, r: f64[9000]; out y; m[p < 200, n] = p / 200 <= r[n] and r[n] < (p + 1) / 200
      y[p] = sum[n](where(m[p, n], x[n], 0)) / sum[n](m[p, n]))")
            .inlined.size() == 1);
  CHECK(plan_of("in a: f32[500, 500]; out y; row[j] = a[0, j] / a[0, 0]; y[i, j] = a[i, j] - a[i, 0] * row[j]")
            .inlined.empty());

  const auto can_fail = [](const std::string& statements) {
    return compiler::lower(checked("in x: f32[64]; in at: i32[64]; out y; " + statements + "; y[i] = x[next[i] + 1]"),
                           laptop)
        .routines[0]
        .can_fail;
  };
  CHECK_FALSE(can_fail("next[i] = clamp(at[i], -1, 62)"));
  CHECK(can_fail("next[i] = clamp(at[i], -1, 63)"));
  CHECK(can_fail("next[i] = clamp(at[i], -1, 62); next[5] = at[0]"));
}

}  // namespace
}  // namespace arrayjit::testing
