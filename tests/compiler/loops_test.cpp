// Where loops, branches and varying ranges run, and that they are right there.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <limits>

#include "arrays.hpp"
#include "compiler/execute.hpp"
#include "compiler/paths.hpp"

namespace arrayjit::testing {
namespace {

const compiler::Target four_cores{.vector_bytes = 32, .fast_fma = true, .breaks = true, .processors = 4};

bool loops_take(const std::string& text, std::string_view path, const compiler::Target& target = four_cores) {
  return paths_of(compiler::run_pipeline(checked(text), target)).contains(path);
}

std::size_t launches_of(const std::string& text) {
  return compiler::lower(checked(text), four_cores).routines[0].launches.size();
}

/// The last of these settings cannot leave a loop early, as a plugin for ABI 1.0 cannot.
std::vector<Setting> loop_settings() {
  std::vector<Setting> all = quick_settings();
  all.insert(all.end(), gpu_settings().begin(), gpu_settings().end());
  all.push_back(quick_settings()[2]);
  all.back().target.breaks = false;
  return all;
}

void loops_agree(const std::string& text, double tolerance = 0,
                 const std::function<void(oracle::Arrays&)>& adjust = {}) {
  agrees_in(loop_settings(), text, tolerance, adjust);
}

/// Rows of 0 to 12 entries.
void fill_rows(oracle::Arrays& arrays) {
  std::int32_t end = 0;
  for (std::int32_t& start : arrays.at("row").values<std::int32_t>())
    start = std::exchange(end, end + (end * 7 + 5) % 13);
  for (std::int32_t& column : arrays.at("column").values<std::int32_t>()) column = (end += 5) % 9;
}

TEST_CASE("a loop of small statements is one kernel, and the next round takes its values from registers") {
  const std::string text = R"(in a: i32[41]; in b: i32[53]; out y; tmp d: i32[42, 54]
    for i < 41 { for j < 53 { d[i + 1, j + 1] = min(min(d[i, j + 1], d[i + 1, j]) + 1, d[i, j] + (a[i] != b[j])) } }
    y = d[41, 53])";
  CHECK(launches_of(text) == 3);
  CHECK(compiler::explain_plan(checked(text), four_cores).find("d.last = d.new") != std::string::npos);
  loops_agree(text);
  loops_agree(
      "in x: i64[90]; inout y: i64[90]; for 1 <= t < 89 reversed { y[t] = y[t + 1] - y[t - 1] + x[t]; y[t] += 0 }");
  loops_agree(
      "in x: i64[9]; inout y: i64[9]; for i < 9 { for i < k < 9 { y[i] = 2 * y[i] + x[k] }; y[8 - i] += y[i] }");
}

TEST_CASE("a kernel that pauses goes on where it stopped, however deep that was") {
  const std::string text = R"(out steps, odd: i64; out last: i64[30]
    for 1 <= start < 30 reversed {
      n = start
      while n != 1 {
        if n % 2 == 0 { n = n // 2; for k < n % 5 { steps += k } } else { m = n; while m > 0 { m -= 7; odd += 1 }; n = 3 * n + 1 }
        last[start] = steps
      }
      steps += 1000
    })";
  CHECK(loops_take(text, "pauses"));
  loops_agree(text);
  CHECK_FALSE(loops_take("out y: i64; for t < 1000 { y = 3 * y + t }", "pauses"));
  loops_agree("out y: i64; for -700 <= t < 2000 reversed { y = 3 * y + t }");
}

TEST_CASE("a loop moves inside the rows that are independent") {
  for (const char* loop : {
           "for 1 <= t < 30 { y[t, c] = y[t - 1, c] - x[t, c] }",
           "for t < 29 reversed { s = t % 3 * t; y[t, 1 <= c < 300] = s * y[t + 1, c] // 7 + x[t, c] }",
           "for 1 <= t < 301 { y[r, t] += y[r, t - 1] }",
           "for t < 40 { m[c] = max[r](y[r, c]); y[r, c] = (y[29 - r, c] + x[r, c] - m[c]) % 11 }",
           "for c < 301 { s = i32(0); for t < 30 { s = s // 2 + x[t, c]; y[t, c] = s } }",
       }) {
    const std::string text = fmt::format("in x: i32[30, 301]; inout y: i32[30, 301]\n{}", loop);
    CAPTURE(text);
    CHECK(loops_take(text, "loops inside rows"));
    loops_agree(text);
  }
}

TEST_CASE("a loop whose rounds are independent is no loop at all") {
  for (const char* loop : {"for i < 20 { for j < 20 { s = a[i, j] + 1; y[i, j] = s * s } }",
                           "for 1 <= i < 20 reversed { for j < i { y[i, j] += sum[k < j](a[i, k] * a[k, j]) } }",
                           "for i < min(n, 9) { y[i + 2, j] = a[j, i] }"}) {
    const std::string text =
        fmt::format("in a: f32[20, 20]; inout y: f32[20, 20]; n = clamp(i64(a[0, 0]), 1, 9)\n{}", loop);
    CAPTURE(text);
    CHECK_FALSE(loops_take(text, "loops in kernels"));
    CHECK_FALSE(loops_take(text, "loops of launches"));
    loops_agree(text);
  }
  CHECK(loops_take("inout y: f32[20]; for i < 10 { y[2 * i] = y[i] }", "loops in kernels"));
}

TEST_CASE("large rounds are launches, and a stencil swaps two buffers") {
  const auto stepping = [](int size, int rounds, const std::string& body) {
    return fmt::format("size N = {}; inout u: i32[N, N]; for t < {} {{ {} }}", size, rounds, body);
  };
  const std::string inside = "u[1 <= i < N - 1, 2 <= j < N - 1] = u[i - 1, j] + u[i, j + 1] - t";
  for (const std::string& body :
       {inside, inside + "; u[0, j] = u[1, j]", inside + "; " + inside, "if t % 3 != 1 { " + inside + " }",
        std::string("v[i, j] = u[j, i] + t; u[i, j] = v[i, j]")}) {
    CAPTURE(body);
    if (body != inside + "; " + inside) CHECK(loops_take(stepping(200, 5, body), "swapped buffers"));
    for (const int rounds : {0, 3, 4}) loops_agree(stepping(21, rounds, body));
  }
  CHECK_FALSE(loops_take(stepping(200, 5, "m = max[i, j](u[i, j]); u[i, j] += m"), "swapped buffers"));
  CHECK(launches_of(stepping(200, 1'000'000, inside)) == launches_of(stepping(200, 5, inside)));
}

TEST_CASE("the host reads the bounds and conditions that kernels compute") {
  const std::string text = R"(inout x: i64[N]; size N = 300; out rounds: i64
    while max[i](x[i]) < 500 {
      if x[rounds] % 2 == 0 { x[i] = 2 * abs(x[i]) + 1 } else { for 0 <= k < min(x[0], 3) { x[i] += x[k] % 4 + 1 }; x[0] += 1 }
      rounds += 1
    })";
  CHECK(loops_take(text, "branches of launches", quick_settings()[2].target));
  loops_agree(text);
}

TEST_CASE("the two bounds of a loop of launches are kept apart") {
  loops_agree(R"(in x: i32[9, 40]; in ends: i32[2]; inout y: i32[40]
    for max(ends[0], 0) <= t < min(ends[1] + 6, 9) { y[r] += sort[j](x[t, j] + y[j])[r] })");
}

TEST_CASE("values pass between a loop's statements in registers, but not past a store that may change them") {
  const std::string text = R"(inout x, y: i32[30, 50]
    for n < 9 { odd[i, j] = x[i, j] % 2; next[i, j] = x[i, j] // 2 + y[i, j]; y[i, j] = x[i, j] * odd[i, j]; x[i, j] = next[i, j] })";
  CHECK(compiler::explain_plan(checked(text), four_cores).find("next[i, j] =") == std::string::npos);
  loops_agree(text);
  loops_agree(R"(inout y: i32[9, 50]; inout z: i32[50]; in back: u8
    for 1 <= t < 9 { y[t, c] += z[c]; z[c] = y[max(t - back, 0), c]; y[t - 1, c] = y[t, c] - z[c] })");
  loops_agree(R"(in x: i32[9, 7, 50]; in table: i32[7, 50]; inout y: i32[50]
    for t < 9 { best[c] = argmax[k](x[t, k, c] * y[c]); y[c] += table[best[c], c] - best[c] })");
}

TEST_CASE("a product over a block of a matrix has only that block's results") {
  const std::string text = R"(inout a: i32[70, 70]
    for b < 5 { a[16 * b <= i < 70, 16 * b <= j < min(16 * b + 16, i + 1)] -= sum[k < 16 * b](a[i, k] * a[j, k]) })";
  CHECK(compiler::explain_plan(checked(text), four_cores).find("a.new: i32[70, 16]") != std::string::npos);
  loops_agree(text);
}

TEST_CASE("a product over the first rows of a result leaves the tiles of the others alone") {
  const std::string text = R"(in x: i32[600, 20]; in w: i32[20, 24]; inout h: i32[600, 24]; in length: u8
    h[t < length + 9, c] = sum[k](x[t, k] * w[k, c]))";
  const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), four_cores);
  CHECK_FALSE(scheduled.routines[0].plan.groups[0].needed.empty());
  loops_agree(text);
}

TEST_CASE("a column that reads only the columns before it is updated in place") {
  const std::string text = "inout a: i32[30, 30]; for j < 30 { a[j <= i < 30, j] -= sum[k < j](a[i, k] * a[j, k]) }";
  CHECK(compiler::explain_plan(checked(text), four_cores).find("a.new") == std::string::npos);
  loops_agree(text);
  loops_agree("inout a: i32[30, 30]; for j < 30 { a[j <= i < 30, j] -= sum[k < j + 1](a[i, k] * a[j, k]) }");
}

TEST_CASE("a range along an empty axis fails only if it has a value") {
  const std::string text = "in n: u8; in at: i32[3]; inout y: i32[0, 5]; y[i < n, at[k]] += 1";
  loops_agree(text, 0, [](oracle::Arrays& arrays) { arrays.at("n").values<std::uint8_t>()[0] = 0; });
}

TEST_CASE("an update of a triangle copies nothing") {
  const std::string text = R"(inout a: f64[37, 37]; a[i, i] = 50
    for k < 37 { a[k < i < 37, k] /= a[k, k]; a[k < i < 37, k < j < 37] -= a[i, k] * a[k, j] })";
  CHECK(compiler::lower(checked(text), four_cores).workspace_bytes == 0);
  CHECK(compiler::explain_plan(checked(text), four_cores).find(".new") == std::string::npos);
  loops_agree(text, 1e-12);
  loops_agree("inout a: i32[37, 37]; a[i, i < j < 37] = a[j, i] + a[i, j - 1]");
  loops_agree("inout a: i32[37]; for k < 9 { a[k < i < 37] = a[i - 1] + a[k] }");
}

TEST_CASE("ranges from data take exactly their terms") {
  for (const char* statement :
       {"y[r < 40] = sum[row[r] <= p < row[r + 1]](value[p] * x[column[p], 0])",
        "y[r < 40, c] = sum[row[r] <= p < row[r + 1]](value[p] * x[column[p], c])",
        "y[r < 40] = sum[p](where(p >= row[r] and p < row[r + 1], value[p], 0))",
        "y[r < 40] = argmax[row[r] <= p < row[r + 1] + 1](value[p]) + mean[row[r] <= p < 500](value[p])",
        "y = sum[r < 40](max[row[r] <= p < row[r + 1] + 1](value[p]))",
        "y[k < 9] = 0.0; y[column[r + 0] + 0 * row[r]] += sum[row[r] <= p < row[r] + r](value[p])"}) {
    const std::string text =
        fmt::format("in row: i32[41]; in column: i32[500]; in value: f32[500]; in x: f32[9, 70]; out y\n{}", statement);
    CAPTURE(text);
    const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), four_cores);
    CHECK(std::ranges::any_of(scheduled.routines[0].schedules,
                              [](const auto& one) { return std::holds_alternative<compiler::nest::Schedule>(one); }));
    loops_agree(text, 1e-6, fill_rows);
  }
}

TEST_CASE("a range from data takes no time where its result is not chosen") {
  const std::array<std::int64_t, 3> ends{1, std::numeric_limits<std::int64_t>::max(), 3};
  const std::array<double, 3> x{1, 2, 4};
  const std::map<std::string, std::vector<double>> results{
      {"y[i] = where(p[i] <= 3, sum[k < p[i]](x[k]), 0)", {1, 0, 7}},
      {"y[i] = where(p[i] > 3 or x[i] < 2, -1, mean[1 <= k < p[i]](x[k] * x[k % 2]))", {-1, -1, 4}},
      {"y[i] = x[i] + where(p[1] < 9, max[k < p[1]](f64(k)), 0)", {1, 2, 4}},
      {"y[i] = p[i] <= 3 and sum[k < p[i]](x[k]) > 1", {0, 0, 1}},
      {"y[i] = p[i] > 3 or sum[k < p[i]](x[k]) > 1", {0, 1, 1}},
      {"y[i] = where(p[i] <= 3, sum[a < 2, k < p[i]](x[k] * a), 0)", {1, 0, 7}},
      {"y[i] = x[i]; for r < 2 { y[i] += where(p[i] <= 3, sum[k < p[i]](y[k]), 0) }", {4, 2, 26}}};
  for (const auto& result : results) {
    for (const Setting& setting : loop_settings()) {
      INFO(result.first, " on ", setting.name);
      const oracle::Arrays got = execute(checked("in p: i64[3]; in x: f64[3]; out y: f64[3]; " + result.first), setting,
                                         {{"p", view(ends.data(), {3})}, {"x", view(x.data(), {3})}});
      CHECK(first_difference(got, {{"y", array_of(result.second)}}) == "");
    }
  }
}

TEST_CASE("a range from data is whole wherever any of its uses is chosen") {
  const std::string start = "in row: i32[41]; in column: i32[500]; in value: i32[500]; out y; y[r < 40] = ";
  const std::string total = "sum[row[r] <= p < row[r + 1]](value[p] % 100)";
  for (const char* uses : {"where(c > 4, t, 0) + t", "t + where(c > 4, t, 0)", "where(c > 4, t, -t)",
                           "where(c > 2, where(r % 2 == 0, t, 1) + where(r % 3 == 0, 2, t), 3)"})
    loops_agree(fmt::format("def use(t, r, c) = {}\n{}use({}, r, column[r])", uses, start, total), 0, fill_rows);
}

TEST_CASE("a loop may read an intermediate that has no elements") {
  loops_agree(R"(in x: i32[0, 3]; in at: i32[3]; inout y: i32[3]
    for k < 3 { t[i, j] = x[i, j] + y[j]; y[k] += y[(k + 1) % 3] + pad(t[at[k], k], 7) })");
}

TEST_CASE("a long sum in a nest does not stall") {
  const language::Program program = checked("in n: i64[1]; out y; y[r] = sum[0 - n[r] <= p < n[r]](f32(1))");
  const std::int64_t half = 20'000'000;
  CHECK(execute(program, quick_settings()[1], {{"n", view(&half, {1})}}).at("y").values<float>()[0] == 4e7F);
}

TEST_CASE("a sum that only a scalar bounds is taken in portions, and stores no table") {
  for (const std::int32_t count : {-3, 0, 7, 20, 21, 5000}) {
    const std::string text = R"(in n: i32; in x: i32[6]; out total, most, rows
      total = sum[j < n](j % 7); most = max[j < n, k < 3](j * k % 1000); rows[i] = sum[j < n](where(j < 4000, x[i] * j, 0)))";
    const std::int64_t terms = std::max(count, 0);
    const std::int64_t kept = std::min<std::int64_t>(terms, 4000);
    std::int64_t total = 0;
    for (std::int64_t j = 0; j < terms; ++j) total += j % 7;
    const std::array<std::int32_t, 6> x{1, 2, 3, 4, 5, 6};
    for (const Setting& setting : loop_settings()) {
      INFO(count, " on ", setting.name);
      const oracle::Arrays results =
          execute(checked(text), setting, {{"n", view(&count, {})}, {"x", view(x.data(), {6})}});
      CHECK(results.at("total").values<std::int64_t>()[0] == total);
      CHECK(results.at("rows").values<std::int64_t>()[5] == 6 * kept * (kept - 1) / 2);
      if (count > 0)
        CHECK(results.at("most").values<std::int64_t>()[0] == std::min<std::int64_t>(2 * (terms - 1), 999));
    }
  }
  loops_agree("in n: i64; in x: i32[9]; out y; y[i < 9] = max[1 <= j < i, k < n](x[j] * k)");
  const std::string series = "in n: i32; out y; y = sum[j < n](1 / prod[1 <= k < j + 1](f32(k)))";
  CHECK(compiler::lower(checked(series), four_cores).workspace_bytes < 4096);
}

/// The oracle takes its extents from the checker too, so these cases give their answers.
oracle::Arrays up_to(std::int64_t n, const std::string& statements, const Setting& setting) {
  const std::array<double, 4> k{1, 2, 3, 4};
  return execute(checked("in n: i64; in k: f64[4]; out y; " + statements), setting,
                 {{"n", view(&n, {})}, {"k", view(k.data(), {4})}});
}

void gives_up_to(std::int64_t n, const std::string& statements, const std::vector<double>& expected) {
  for (const Setting& setting : loop_settings()) {
    INFO(statements, " on ", setting.name);
    CHECK(first_difference(up_to(n, statements, setting), {{"y", array_of(expected)}}) == "");
  }
}

TEST_CASE("a range that a subscript cuts short bounds the ranges that end by it") {
  gives_up_to(3, "y[a < 1] = max[i < n](sum[3 - i <= j < 4](k[j]))", {9});
  gives_up_to(3, "y[a < 1] = max[i < min(n, 99)](sum[j < i + 1](max[l < j + 1](l * j)) + k[i + 1])", {9});
  gives_up_to(3, "y[a < 1] = sum[i < n, j < i + 1](k[i + 1] * j)", {15});
}

TEST_CASE("a subscript does not cut a range short where a later range is empty") {
  gives_up_to(10, "y[a < 1] = sum[i < min(n, 12), j < i - 5](k[i - 6])", {30});
  gives_up_to(10, "y[a < 1] = sum[i < n, 6 <= j < i + 1](k[i - 6])", {30});
  gives_up_to(7, "y[a < 1] = sum[i < min(n, 12), j < i + 1, l < j - 2](k[i - 3])", {65});
  for (const Setting& setting : loop_settings()) {
    CHECK_REFUSED(up_to(6, "y = sum[i < min(n, 12), j < i](k[i - 1])", setting), "subscript 4 is out of range");
    CHECK_REFUSED(up_to(6, "t[i < 6, j < 6] = 0.0; t[i < n, j < i] = k[i - 1]; y = sum[i, j](t[i, j])", setting),
                  "subscript 4 is out of range");
  }
}

TEST_CASE("a gradient ends with a range that ends by an endless index") {
  const std::string gradient = "; y[a] = grad(loss, k[a])";
  gives_up_to(4, "loss = sum[j < n, l < j](k[l // 2])" + gradient, {5, 1, 0, 0});
  gives_up_to(4, "loss = sum[j < n](sum[l < j](pad(k[l], 0)))" + gradient, {3, 2, 1, 0});
  gives_up_to(4, "loss = sum[j < n](sum[l < j](sum[q < l](k[q % 4] * j)))" + gradient, {8, 3, 0, 0});
}

TEST_CASE("a loop that changes only a rank or a bound reads a table") {
  for (const char* loop : {"for r < 20 { s = s // 2 + sort[j](x[j])[r]; y[r] = s }",
                           "r = 0; while r < 9 and s < 50 { s += argsort[j](-x[j])[r]; r += 1 }; y[0] = s",
                           "for t < 90 { if x[t] > s { s = sum[j < t + 1](x[j]); y[t] = s } }"}) {
    const std::string text = fmt::format("in x: i32[90]; out y: i64[90]; s = i64(x[0]); {}", loop);
    CHECK(compiler::explain_plan(checked(text), four_cores).find("table[") != std::string::npos);
    loops_agree(text);
  }
  loops_agree("inout x: i32[90]; for r < 20 { x[r] += sort[j](x[j])[r] + sum[j < r](x[j]) }");
}

TEST_CASE("a running reduction stops where a run-time bound does") {
  for (const char* use : {"y[0] = max[t < n](sum[j < t + 1](x[j]))", "y[i < n] = sum[j < i + 1](x[j])",
                          "y[i < n] = 2 * max[j < i](x[j]) + argmax[j < i + 1](x[j])"}) {
    const std::string text = fmt::format("in x: i32[1500]; in n: u16; out y: i64[1500]; {}", use);
    CHECK(loops_take(text, "clipped results"));
    for (const int length : {0, 1, 256, 257, 1100, 1500})
      loops_agree(text, 0, [&](oracle::Arrays& arrays) { arrays.at("n").values<std::uint16_t>()[0] = length; });
  }
}

TEST_CASE("a target's subscript may be a running sum") {
  loops_agree("in x: i32[200]; out y: i32[201]; y[sum[j < i](x[j] > 0)] += max(x[i], 0)");
}

TEST_CASE("a failed check ends the loops around it") {
  for (const char* loop : {"while true { y[k] = 1; k += 1 }", "for t < 2 ** 62 { for u < 2 ** 62 { y[u] += k } }",
                           "while true { z[i] = z[i] + y[k]; k += 1 }", "for t < 2 ** 62 { z[i] = 2 * z[i] + y[t] }"}) {
    const language::Program program = checked(fmt::format("inout y: i32[5]; inout z: i32[300]; k = 0\n{}", loop));
    for (const Setting& setting : loop_settings()) {
      INFO(loop, " on ", setting.name);
      CHECK_THROWS_WITH(execute(program, setting, whole_inputs(program, 1)),
                        doctest::Contains("subscript 5 is out of range"));
    }
  }
}

}  // namespace
}  // namespace arrayjit::testing
