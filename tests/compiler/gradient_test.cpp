// What `grad` gives at kinks, what it refuses, and the programs that have tripped its backward passes.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>

#include "arrays.hpp"
#include "compiler/execute.hpp"
#include "compiler/paths.hpp"

namespace arrayjit::testing {
namespace {

using Slopes = std::vector<double>;

std::vector<Setting> gradient_settings() {
  return {quick_settings()[0], quick_settings()[2], gpu_settings()[0], gpu_settings()[1]};
}

void gradients_agree(const std::string& text) { agrees_in(gradient_settings(), text, 1e-10); }

/// Checks the gradient by `x` of the `loss` that some statements assign, in the interpreter too.
void has_slopes(const std::string& statements, const Slopes& x, const Slopes& expected) {
  const std::string text = fmt::format("in x: f64[{}]; out g\n{}\ng[i] = grad(loss, x[i])", x.size(), statements);
  CAPTURE(text);
  const language::Program program = checked(text);
  const oracle::Arrays inputs{{"x", array_of(x)}};
  const auto check = [&](const oracle::Arrays& results) {
    CHECK(first_difference(results, {{"g", array_of(expected)}}, 1e-14) == "");
  };
  check(oracle::interpret(program, inputs));
  for (const Setting& setting : gradient_settings()) check(execute(program, setting, inputs));
}

void differentiate(const std::string& statements) {
  compiler::run_pipeline(checked("in x: f64[3]; in w: f64[3]; out g\n" + statements), {});
}

TEST_CASE("ties of max and min share a gradient equally") {
  has_slopes("loss = max[i](x[i])", {2, 1, 2, 2, 2}, {0.25, 0, 0.25, 0.25, 0.25});
  has_slopes("loss = min[i](x[i])", {0.0, 1, -0.0}, {0.5, 0, 0.5});
  has_slopes("loss = sum[i](max(x[i], 1) + 10 * min(2, x[i]))", {0, 1, 2, 3}, {10, 10.5, 6, 1});
  has_slopes("loss = 3 * max(x[0], x[1], x[2], x[3])", {5, 5, 4, 5}, {1, 1, 0, 1});
  has_slopes("t[i < 1] = x[0]; t[j // 5] max= where(j > 0, x[j], 0); loss = 3 * t[0]", {5, 5, 4, 5, 1},
             {1, 1, 0, 1, 0});
  has_slopes("loss = sum[i < 3](max[j < i + 1](x[j]))", {1, 1, 2}, {1.5, 0.5, 1});
}

TEST_CASE("relu and abs have no slope at zero, and clamp has one at its bounds") {
  has_slopes("loss = sum[i](relu(x[i]))", {-1, 0, 1}, {0, 0, 1});
  has_slopes("loss = sum[i](abs(x[i]))", {-1, 0, 1}, {-1, 0, 1});
  has_slopes("loss = sum[i](clamp(x[i], 0, 2))", {-1, 0, 1, 2, 3}, {0, 1, 1, 1, 0});
  has_slopes("loss = clamp(x[0], x[1], x[2]) + clamp(x[3], x[1], x[2])", {1, 1, 2, 3}, {1, 0, 1, 0});
}

TEST_CASE("the first two derivatives of a product are exact with zeros") {
  has_slopes("loss = prod[i](x[i])", {2, 0, 3}, {0, 6, 0});
  has_slopes("loss = prod[i](x[i])", {0, 0, 3}, {0, 0, 0});
  const std::string second = "p = prod[i](x[i]); loss = sum[i]((i + 1) * grad(p, x[i]))";
  has_slopes(second, {2, 0, 3}, {6, 9, 4});
  has_slopes(second, {0, 0, 3}, {6, 3, 0});
}

TEST_CASE("an infinity or a NaN in a product does not spoil its own gradient") {
  has_slopes("t[i] = x[i]; t[j // 4] *= f64(x[j] > 0); loss = t[2] + t[3]", {1, 1, INFINITY, NAN}, {0, 0, 1, 1});
}

TEST_CASE("a NaN that a reduction or a colliding update gives takes the gradient") {
  for (const char* choice : {"min=", "max="}) {
    has_slopes(fmt::format("t[i] = x[i]; t[j // 3] {} f64(x[j] > 0); loss = t[1] + 2 * t[2]", choice), {-1, 1, NAN},
               {0, 1, 2});
  }
  has_slopes("t[i < 3] = max[j < 3 - i](x[i + j]); loss = t[2]", {1, 2, NAN}, {0, 0, 1});
  has_slopes("loss = min[i](x[i])", {1, NAN, 2, NAN}, {0, 0.5, 0, 0.5});
  has_slopes("t[i < 1] = x[0]; t[j // 3] max= where(j > 0, x[j], 0); loss = t[0]", {5, NAN, 4}, {0, 1, 0});
}

TEST_CASE("a second derivative stays zero where the first was masked") {
  has_slopes("r[i] = sqrt(x[i]); e = sum[i](where(x[i] > 0, r[i], 0)); loss = sum[i](grad(e, x[i]))", {-1, 1},
             {0, -0.25});
}

TEST_CASE("a stable sort says which of two equal values gets a gradient") {
  has_slopes("loss = sum[r](r * sort[i](x[i])[r])", {4, 1, 4, 1}, {2, 0, 3, 1});
}

TEST_CASE("an element that is saved from an overwritten array may be picked by a sort or a search") {
  const std::string table = "a[i, j < 4] = x[i] + j; ";
  const Slopes x{3, 1, 4, 2};
  has_slopes("for r < 3 { " + table + "s[k < 4] = sort[i](a[i, i] * a[i, i])[k] }; loss = sum[k](s[k])", x,
             {6, 4, 12, 10});
  has_slopes(table + "s[k < 2] = sort[i](a[i, i] * a[i, i])[k]; a[i, j] = 0; loss = sum[k](s[k])", x, {6, 4, 0, 0});
  has_slopes("loss = 0.0 * x[0]; for r < 3 { " + table + "loss += sin(a[argmax[i](a[i, r]), 0] - 4) }", x,
             {0, 0, 3, 0});
  gradients_agree(R"(in x: f64[9, 7]; out g; a[i, j] = x[i, j]
    for r < 3 { s[j] = sum[k < 2](a[argmax[i](a[i, j]), j] ** 2 * a[argmin[i](a[i, k]), k]); a[i, j] = sin(a[i, j] + s[j]) }
    loss = sum[i, j](a[i, j]); g[i, j] = grad(loss, x[i, j]))");
}

TEST_CASE("comparisons, rounding, integers and random numbers are constants") {
  has_slopes("loss = sum[i](x[i] + floor(x[i]) + sign(x[i]) + (x[i] > 0) + i32(x[i]) + uniform(i32(x[i]), i))",
             {0, 1.5}, {1, 1});
  has_slopes("loss = sum[i](f64(x[i] > 0))", {0, 1.5}, {0, 0});
}

TEST_CASE("what where does not choose adds nothing, even through an intermediate") {
  has_slopes("loss = sum[i](where(x[i] > 0, x[i] * sqrt(x[i]), 0))", {-1, 0, 4, NAN}, {0, 0, 3, 0});
  for (const auto& [formula, slope] : std::map<std::string, double>{
           {"sqrt(x[i])", 0.5}, {"log(x[i])", 1}, {"1 / x[i]", -1}, {"x[i] ** -0.5", -0.5}, {"exp(1 - x[i])", -1}}) {
    has_slopes(fmt::format("t[i] = {}; loss = sum[i](where(x[i] > 0, t[i], 0))", formula), {-1000, 0, 1},
               {0, 0, slope});
  }
}

TEST_CASE("a gradient of zero stays zero through a power that is multiplied out") {
  for (const int power : {-2, 2, 3, 4, 5}) {
    const language::Program program = checked(fmt::format(
        "in x: f64[3]; out g; t[i] = x[i] ** {}; loss = sum[i](where(x[i] > 0, t[i], 0)); g[i] = grad(loss, x[i])",
        power));
    for (const Setting& setting : gradient_settings()) {
      CHECK(first_difference(execute(program, setting, {{"x", array_of(Slopes{NAN, 0, 1})}}),
                             {{"g", array_of(Slopes{0, 0, static_cast<double>(power)})}}, 0) == "");
    }
  }
}

TEST_CASE("a grad by what its loss does not depend on is refused") {
  CHECK_REFUSED(differentiate("loss = sum[i](x[i])\ng[i] = grad(loss, w[i])"),
                "p.aj:3:8: error: loss does not depend on w");
  CHECK_REFUSED(differentiate("t = w[0]; t = x[0]; loss = t; g[i] = grad(loss, w[i])"), "loss does not depend on w");
  CHECK_REFUSED(differentiate("out loss\nroutine a { loss = x[0] }\nroutine b { g[i] = grad(loss, x[i]) }"),
                "loss is not assigned before this in its routine");
  CHECK_REFUSED(differentiate("loss = x[0]; for t < 2 { g[i] = grad(loss, x[i]); loss = x[t] }"),
                "the loop around this assigns loss only later");
}

TEST_CASE("a grad is by one value of an array") {
  CHECK_REFUSED(differentiate("t[i] = x[i]; u = t[0]; t[i] *= 2; loss = u * t[1]; g[i] = grad(loss, t[i])"),
                "loss also depends on an earlier value of t");
  CHECK_REFUSED(differentiate("t = x[0]; loss = 0.0; for k < 3 { loss += t; t *= w[k] }\ng = grad(loss, t)"),
                "loss is computed from values of t that a loop or a branch replaces");
  CHECK_REFUSED(differentiate("t = 1.0; for k < 3 { t *= x[k]; g[i] = grad(t, x[i]) }"),
                "t depends on x through earlier rounds of the loop around this grad");
}

TEST_CASE("a grad through a while is refused, but not one inside it or beside it") {
  CHECK_REFUSED(differentiate("t = x[0]; while t < 9 { t *= t }\ng[i] = grad(t, x[i])"),
                "p.aj:3:8: error: t depends on x through a 'while'");
  has_slopes("t = 2.0; while t < 9 { t *= t }\nloss = t * x[0]", {1}, {16});
  gradients_agree(R"(inout x: f64[5]; out steps: i32
    while steps < 4 { loss = sum[i](x[i] ** 2); x[i] -= grad(loss, x[i]) / 4; steps += 1 })");
}

TEST_CASE("a loop is replayed, or cut into segments, only if it would save much") {
  const std::string text = R"(in x: f64[9]; in w: f64[100]; out g; u[i] = x[i]
    for t < 100 { u[i] = sin(u[(i + 1) % 9] + w[t]) + u[i] / 2 }
    loss = sum[i](u[i]); g[t] = grad(loss, w[t]))";
  CHECK(!paths_of(compiler::run_pipeline(checked(text), {})).contains("replayed loops"));
  CHECK(paths_of(compiler::run_pipeline(checked(text), {.modest_bytes = 1000})).contains("segments"));
  gradients_agree(text);
}

TEST_CASE("a loop that reads much of an array and writes little saves only what it overwrites") {
  const auto is_undone = [](const std::string& text) {
    CAPTURE(text);
    const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), {});
    CHECK(paths_of(scheduled).contains("undone arrays"));
    gradients_agree(text);
  };
  const std::string solve = "for i < 9 { y[i] = sin(y[i]) - sum[j < i](a[i, j] * y[j]) / 9 }\n";
  const std::string start = "in a: f64[9, 9]; in b: f64[9]; out g; y[k] = b[k]\n";
  const std::string end = "loss = sum[k](y[k] ** 2); g[k, l] = grad(loss, a[k, l])";
  is_undone(start + solve + end);
  is_undone(start + solve + solve + "y[k] = cos(y[k]); " + end);
  is_undone(start + "for step < 3 { y[k] = tanh(y[k]); " + solve + "}\n" + end);
  is_undone(start + "for step < 3 { if b[step] > 0 { y[step] = 1 }\n" + solve + "}\n" + end);
  is_undone(start + solve + "e = sum[k](y[k] ** 2); loss = sum[k](grad(e, b[k]) ** 2); g[k, l] = grad(loss, a[k, l])");
}

TEST_CASE("a loop with no known end has a second derivative, and leaves a range from data its own length") {
  const auto with_three_rounds = [](oracle::Arrays& inputs) { inputs.at("n").values<std::int64_t>()[0] = 3; };
  agrees_in({quick_settings()[0]}, R"(in n: i64; in x: f64; out g
    u = x; for t < n { u = sin(u) + 1 }
    slope = grad(u, x); g = grad(slope, x))",
            1e-10, with_three_rounds);
  agrees_in({quick_settings()[0]}, R"(in n: i64; in a: i64[4]; in x: f64[5, 3]; out g
    for k < n { y[j < 3, i < 5] = var[a[k] - 9 <= p < a[k + 1]](x[i, k] * p) }
    loss = sum[j, i](y[j, i] ** 2); g[i, k] = grad(loss, x[i, k]))",
            1e-10, with_three_rounds);
}

TEST_CASE("the adjoint of a column's segment takes time for that segment alone") {
  agrees_in(gradient_settings(), R"(in row: i32[5]; in x: f64[9, 4]; out g
    y[c < 4] = sum[row[c] <= p < row[c + 1]](where(p < 7, x[p, c], 0))
    loss = sum[c](y[c] ** 2); g[p, c] = grad(loss, x[p, c]))",
            1e-10, [](oracle::Arrays& inputs) {
              inputs.at("row") = array_of<std::int32_t>({0, 2, 2, 6, 99});
            });
}

TEST_CASE("the ties in a range from data are counted once, and not for each term") {
  const std::string plan = compiler::explain_plan(checked(R"(in row: i32[6]; in v: f64[33]; out g
    top[r < 5] = max[row[r] <= p < row[r + 1]](v[p]); loss = sum[r](top[r] ** 2); g[p] = grad(loss, v[p]))"),
                                                  {});
  CHECK(plan.find("/ top.all[r]") != std::string::npos);
}

TEST_CASE("a complex scalar keeps nothing of its earlier value") {
  gradients_agree(R"(inout w: f64[2]; out z: c128; out g
    z = complex(w[0], w[1]); w[i] *= 2; z = complex(w[0], w[1]) ** 2; loss = abs(z - 1j); g[i] = grad(loss, w[i]))");
}

TEST_CASE("an adjoint may have axes of one element") {
  agrees_in(gpu_settings(), R"(in a: f64[1100, 1, 1]; in at: u32[1100]; in w: f64[1100, 1]; in c: f64[1100, 1, 1]
    out f, g, h; t[i, j, k < 1] = a[i, j, 3 * k] * pad(w[at[i], j], 1); loss = sum[i, j, k](t[i, j, k] * c[i, j, k])
    f[i, j, k] = grad(loss, a[i, j, k]); g[i, j] = grad(loss, w[i, j]); h[i, j, k] = grad(loss, t[i, j, k]))",
            1e-10);
}

}  // namespace
}  // namespace arrayjit::testing
