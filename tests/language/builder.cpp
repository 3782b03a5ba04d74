#include "arrayjit/builder.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <limits>
#include <type_traits>

#include "arrays.hpp"
#include "core/types.hpp"
#include "language/ir/blocks.hpp"
#include "language/language.hpp"

namespace arrayjit::build {
namespace {

// Mistakes of category do not compile.
template <typename T>
constexpr bool can_pad = requires(T x) { pad(x, 0); };
template <typename T>
constexpr bool can_sum_over = requires(T x) { sum(x, 1); };
template <typename T>
constexpr bool can_merge = requires(T x) { merged(x); };
template <typename T>
constexpr bool can_add = requires(T x) { x + 1; };

static_assert(std::is_assignable_v<Target, Expr> && std::is_assignable_v<Target, Target>);
static_assert(!std::is_assignable_v<Target&, Expr> && !std::is_assignable_v<Target&, Target>);
static_assert(!std::is_assignable_v<Element, Expr> && !std::is_assignable_v<Element, Element>);
static_assert(!std::is_assignable_v<Expr, Expr> && !std::is_constructible_v<bool, Expr>);
static_assert(!std::is_constructible_v<Size, Index> && !std::is_constructible_v<Size, double>);
static_assert(std::is_same_v<decltype(std::declval<Size>() * 2 + 1), Size>);
static_assert(std::is_same_v<decltype(std::declval<Size>() * 0.5), Expr>);
static_assert(can_pad<Element> && !can_pad<Expr> && can_sum_over<Index> && !can_sum_over<Size>);
static_assert(can_add<Element> && !can_add<Operand> && can_merge<Element> && !can_merge<Expr>);

std::string dump(const language::Program& program, language::ExprId id) {
  const language::Expr& expr = program[id];
  std::string text = fmt::format("({} {} {}", name_of(expr.op), name_of(expr.type), expr.payload);
  for (const language::ExprId operand : expr.operands) text += " " + dump(program, operand);
  return text + ")";
}

std::string dump(const language::Program& program, const language::Block& block) {
  std::string text = " {\n";
  for (const language::Node& node : block) {
    const auto* loop = std::get_if<language::For>(&node);
    text += fmt::format("{}{}", node.index(), loop != nullptr && loop->is_reversed ? " reversed" : "");
    for_each_head(node, [&](language::ExprId head) { text += dump(program, head); });
    for_each_body(node, [&](const language::Block& body) { text += dump(program, body); });
    if (!std::holds_alternative<language::Statement>(node)) continue;
    const auto& [target, indices, subscripts, value, collides, guard] = std::get<language::Statement>(node);
    text += fmt::format(" {} {} {}", static_cast<int>(target), indices.size(), collides);
    for (const language::ExprId subscript : subscripts) text += dump(program, subscript);
    text += " = " + dump(program, value) + (guard ? dump(program, *guard) : "") + "\n";
  }
  return text + "}\n";
}

/// All that a caller or the compiler sees of a program, but for its places.
std::string dump(const language::Syntax& syntax, const language::Signature& signature) {
  std::string text;
  for (const auto& [name, kind, type, rank, has_default] : language::parameters(syntax)) {
    text += fmt::format("{} {} {} {}\n", name, static_cast<int>(kind), rank.value_or(99), has_default);
  }
  const auto [program, defaults] = language::check(syntax, signature);
  for (const auto& [array, value] : defaults)
    text += std::visit([](auto x) { return fmt::format("{} {}\n", std::real(x), std::imag(x)); }, value);
  for (const language::ArrayDecl& array : program.arrays) {
    text += fmt::format("{} {} {}\n", array.name, static_cast<int>(array.role), describe(array.type, array.shape));
  }
  for (const auto& [name, extent] : program.indices) text += fmt::format("{} < {}\n", name, extent);
  for (const auto& [name, extent] : program.run_indices) text += fmt::format("index {} < {}\n", name, extent);
  for (const auto& check : program.checks) text += fmt::format("{} {}\n", check.extent, check.after_value);
  for (const auto& [name, range, depth] : program.counters)
    text += fmt::format("{} from {} to {} at {}\n", name, range.low, range.high, depth);
  for (const language::Routine& routine : program.routines) text += routine.name + dump(program, routine.body);
  return text;
}

/// A program in the making, with the declarations that most tests need.
struct Building {
  Program program;
  Size n = program.size("N", 6);
  Operand x = program.in("x", DType::f32, {n});
  Operand ids = program.in("ids", DType::i32, {n});
  Index i{"i"};
  Index j{"j"};

  std::string checked(const language::Signature& signature = {}) const {
    return dump(*language::syntax_of(program, "built"), signature);
  }

  /// Also of the builder's own text, which would mislead in an error if it meant something else.
  void check_same_as(const std::string& rest, const language::Signature& signature = {}) const {
    const std::string text = "size N = 6; in x: f32[N]; in ids: i32[N]\n" + rest;
    CAPTURE(program.text());
    CHECK(checked(signature) == dump(*language::parse({"parsed", text}), signature));
    CHECK(checked(signature) == dump(*language::parse({"shown", program.text()}), signature));
  }
};

TEST_CASE_FIXTURE(Building, "built declarations are those of the text") {
  const Size h = program.size("H", floor_div(n, 2));
  const Operand loose = program.in("loose");
  const Expr rate = program.scalar("rate", DType::f64, 1 / sqrt(h));
  const Expr count = program.scalar("count", DType::u8);
  const Expr step = program.run_index("step", n - 1);
  const Variable w = program.inout("w", DType::bf16, {2 * h + 1, 2});
  const Variable total = program.inout("total");
  const Variable t = program.tmp("t", DType::f16, {n});
  const Variable y = program.out("y");
  t(i) = x(i) * rate + count;
  w(step, j) = t(step) + loose(j);
  total() = total() + w(0, 0);
  y(i) = t(i);
  check_same_as(R"(size H = N // 2; in loose; in rate: f64 = 1 / sqrt(H); in count: u8; index step < N - 1
      inout w: bf16[2 * H + 1, 2]; inout total; tmp t: f16[N]; out y
      t[i] = x[i] * rate + count; w[step, j] = t[step] + loose[j]; total = total + w[0, 0]; y[i] = t[i])",
                {{{"loose", {DType::i8, {2}}}, {"total", {DType::f32, {}}}}, {}});
}

TEST_CASE_FIXTURE(Building, "built operators on bits are those of the text") {
  const Variable y = program.out("y", DType::i32, {n});
  y(i) = (~ids(i) & (ids(i ^ 1) | 3)) << (popcount(ids(i)) >> 1);
  y(i) &= ids(i);
  y(ids(i) & 3) |= 1;
  y(i) ^= 5;
  y(i) <<= 2;
  y(i) >>= ids(i);
  check_same_as(R"(out y: i32[N]; y[i] = (~ids[i] & (ids[i ^ 1] | 3)) << (popcount(ids[i]) >> 1)
      y[i] &= ids[i]; y[ids[i] & 3] |= 1; y[i] ^= 5; y[i] <<= 2; y[i] >>= ids[i])");
}

TEST_CASE_FIXTURE(Building, "built routines and updates are those of the text") {
  const Variable y = program.out("y", DType::f32, {4});
  program.routine("count");
  y(ids(i)) += x(i);
  y(floor_div(i, 2)) -= x(i);
  program.routine("empty");
  program.routine("scale");
  y(i) *= 2;
  y(ids(i)).assign_max(x(i));
  y(0).assign_min(y(1));
  y(2) = y(3);
  check_same_as(R"(out y: f32[4]
      routine count { y[ids[i]] += x[i]; y[i // 2] -= x[i] }
      routine empty {}
      routine scale { y[i] *= 2; y[ids[i]] max= x[i]; y[0] min= y[1]; y[2] = y[3] })");
}

TEST_CASE_FIXTURE(Building, "built ranges and reductions are those of the text") {
  const Variable y = program.out("y");
  const Variable eye = program.out("eye");
  const Index r("r", n - 2);
  const Index upto("upto", r + 1);
  y(r) = sum(upto, x(upto)) + prod({i, j}, x(i) + ids(j)) + mean(std::vector{i}, x(i) * sum(i, x(i)));
  y(r) += max_over(i, x(i)) + min_over(i, x(i)) + argmax(i, x(i)) + argmin(upto, x(upto));
  eye.at({r, r}) = any(i, x(i) > r) || all(j, pad(x(j - 1), 0) < x(j));
  check_same_as(R"(out y, eye
      y[r < N - 2] = sum[upto < r + 1](x[upto]) + prod[i, j](x[i] + ids[j]) + mean[i](x[i] * sum[i](x[i]))
      y[r < N - 2] += max[i](x[i]) + min[i](x[i]) + argmax[i](x[i]) + argmin[upto < r + 1](x[upto])
      eye[r < N - 2, r] = any[i](x[i] > r) or all[j](pad(x[j - 1], 0) < x[j]))");
}

TEST_CASE_FIXTURE(Building, "built lower bounds and sorts are those of the text") {
  const Variable a = program.inout("a", DType::f32, {n, n});
  const Variable y = program.out("y");
  const Index row("row", 1, n - 1);
  const Index right("right", row + 1, n);
  const Index p("p", ids(row), max_over(i, ids(i)));
  a(row, right) /= sum(p, x(p)) + argmax(right, x(right));
  y(j) = sort(i, -x(i), j) + argsort(row, x(row), ids(j) % 2);
  check_same_as(R"(inout a: f32[N, N]; out y
      a[1 <= row < N - 1, row + 1 <= right < N] /= (
          sum[ids[row] <= p < max[i](ids[i])](x[p]) + argmax[row + 1 <= right < N](x[right]))
      y[j] = sort[i](-x[i])[j] + argsort[1 <= row < N - 1](x[row])[ids[j] % 2])");
}

TEST_CASE_FIXTURE(Building, "a built grad is that of the text") {
  const Variable loss = program.out("loss");
  const Variable g = program.out("g");
  loss() = sum(i, x(i) * x(i));
  g(j) = grad(loss(), x(ids(j)));
  check_same_as("out loss; out g; loss = sum[i](x[i] * x[i]); g[j] = grad(loss, x[ids[j]])");
}

TEST_CASE_FIXTURE(Building, "built loops and branches are those of the text") {
  const Variable y = program.out("y", DType::f32, {n});
  const Variable steps = program.out("steps", DType::i32);
  const Index t("t", 1, n);
  const Index k("k", t);
  program.routine("solve");
  program.loop(t, [&] {
    y(t) = y(t - 1) + sum(k, x(k));
    program.loop_reversed(k, [&] { y(k) -= sum(t, x(t)); });
  });
  y(t) *= 2;
  program.loop_while(any(i, y(i) > 1) && steps() < 9, [&] {
    const auto halve = [&] { y(i) /= 2; };
    program.branch(steps() % 2, halve, [&] { program.branch(ids(0) < 0, halve); });
    steps() += 1;
  });
  check_same_as(R"(out y: f32[N]; out steps: i32
      routine solve {
        for 1 <= t < N { y[t] = y[t - 1] + sum[k < t](x[k]); for k < t reversed { y[k] -= sum[1 <= t < N](x[t]) } }
        y[1 <= t < N] *= 2
        while any[i](y[i] > 1) and steps < 9 {
          if steps % 2 { y[i] /= 2 } else if ids[0] < 0 { y[i] /= 2 }
          steps += 1
        }
      })");
}

TEST_CASE_FIXTURE(Building, "a loop whose body throws adds nothing") {
  const Variable y = program.out("y", DType::f32, {n});
  const auto body = [&] {
    y(i) = 1;
    program.routine("inside");
  };
  CHECK_REFUSED(program.loop_while(true, body), "a routine cannot be inside a loop");
  const std::function<void()> endless = [&] { program.branch(true, endless); };
  CHECK_REFUSED(endless(), "may be nested up to 32 deep");
  CHECK_REFUSED(program.loop(i, body), "index 'i' is the variable of a loop, so it needs a limit");
  y(i) = 2;
  check_same_as("out y: f32[N]; y[i] = 2");
}

TEST_CASE_FIXTURE(Building, "built operators and functions are those of the text") {
  const Expr a = x(i);
  const Expr k = ids(i);
  const std::vector<std::pair<Expr, std::string>> formulas = {
      {+a - -k * (a - (k - 1)) / (2 * a), "+A - -K * (A - (K - 1)) / (2 * A)"},
      {floor_div(k, 3) % 2 + pow(pow(a, k), 2) + pow(-a, pow(a, k)), "K // 3 % 2 + (A ** K) ** 2 + (-A) ** A ** K"},
      {((a < 1) == (k <= 2)) != (a > k), "((A < 1) == (K <= 2)) != (A > K)"},
      {!(a >= 0 && k) || (!k && true), "not (A >= 0 and K) or not K and true"},
      {abs(sign(sqrt(rsqrt(exp(exp2(expm1(a))))))), "abs(sign(sqrt(rsqrt(exp(exp2(expm1(A)))))))"},
      {log(log2(log1p(sin(cos(tan(tanh(erf(a)))))))), "log(log2(log1p(sin(cos(tan(tanh(erf(A))))))))"},
      {isnan(relu(sigmoid(floor(ceil(round(trunc(a))))))), "isnan(relu(sigmoid(floor(ceil(round(trunc(A)))))))"},
      {fma(atan2(a, k), max(i, a), min(a, n)), "fma(atan2(A, K), max(i, A), min(A, N))"},
      {where(k >= 0, x(k), clamp(a, -1, 2.0)), "where(K >= 0, x[K], clamp(A, -1, 2.0))"},
      {uniform(k, i) + normal(7, k) + call("exp", {a}), "uniform(K, i) + normal(7, K) + exp(A)"},
      {cast(DType::boolean, a) + cast(DType::f8e5m2, k) + cast(DType::u16, a), "bool(A) + f8e5m2(K) + u16(A)"},
      {k + std::numeric_limits<std::int64_t>::min(), "K + -9223372036854775808"},
      {k * 3.0 + a * -0.0 + std::numeric_limits<float>::infinity(), "K * 3.0 + A * -0.0 + inf"},
  };
  std::string text = "out y: f64[N]\n";
  const Variable y = program.out("y", DType::f64, {n});
  for (const auto& [formula, spelling] : formulas) {
    y(i) = formula;
    text += "y[i] = ";
    for (const char c : spelling) text += c == 'A' ? "x[i]" : c == 'K' ? "ids[i]" : std::string(1, c);
    text += '\n';
  }
  check_same_as(text);
}

TEST_CASE_FIXTURE(Building, "a size with no default need not be in any shape") {
  const Size m = program.size("M");
  program.out("y")(Index("r", m)) = 1;
  CHECK(checked({{}, {{"M", 3}}}).find("y 1 i64[3]") != std::string::npos);
  CHECK_REFUSED(checked(), "size M has no value");
}

TEST_CASE_FIXTURE(Building, "an error in a built program shows its line, with a caret") {
  const Operand table = program.in("my table", DType::f32, {n, 2});
  program.out("y")(i) = (x(i) + 1.0) * table(i, j);
  CHECK_THROWS_WITH_AS(checked(),
                       "built:6:37: error: index j is not on the left side; to sum over it, write sum[j](...)\n"
                       "y[i] = (x[i] + 1.0) * \"my table\"[i, j]\n"
                       "                                    ^",
                       Error);
}

TEST_CASE_FIXTURE(Building, "a built merge is that of the text") {
  const Variable g = program.inout("g", DType::f32, {n});
  const Variable loss = program.inout("loss", DType::f32, {});
  program.routine("gradient");
  g(i) += merged(x(ids(i)));
  program.routine("total");
  loss() += merged(loss());
  check_same_as(R"(inout g: f32[N]; inout loss: f32
      routine gradient { g[i] += merged(x[ids[i]]) }
      routine total { loss += merged(loss) })");
}

TEST_CASE_FIXTURE(Building, "mistakes in a built program are refused") {
  const Variable y = program.out("y", DType::f32, {n});
  SUBCASE("an array of another program, even of the same name") {
    y(i) = Program().in("x")(i);
    CHECK_REFUSED(checked(), "x was declared by another program");
  }
  SUBCASE("an index that only shares its name with the target's") {
    y(i) = x(Index("i"));
    CHECK_REFUSED(checked(), "index i_2 is not on the left side");
  }
  SUBCASE("two parameters of one name") {
    program.size("x");
    CHECK_REFUSED(checked(), "x is already declared");
  }
  SUBCASE("a comparison for a range") {
    y(i < 3) += x(i);
    CHECK_REFUSED(checked(), "this is a comparison, not a range");
  }
  SUBCASE("a limit that could not be kept") {
    y(Index("r", 3) + 1) = 0;
    CHECK_REFUSED(checked(), "index r has a limit, so it must be a whole subscript of y");
  }
  SUBCASE("an unknown function") {
    y(i) = call("epx", {x(i)});
    CHECK_REFUSED(checked(), "did you mean 'exp'?");
  }
  SUBCASE("a reduction over no index") {
    y(i) = sum(std::vector<Index>{}, x(i));
    CHECK_REFUSED(checked(), "sum needs the indices that it runs over");
  }
  SUBCASE("two arrays for one merge buffer") {
    y(i) = merged(x(i)) + merged(ids(i));
    CHECK_REFUSED(checked(), "this routine merges x already");
  }
  SUBCASE("a merge of an intermediate") {
    const Variable t = program.tmp("t");
    t(i) = x(i);
    y(i) = merged(t(i));
    CHECK_REFUSED(checked(), "t is an intermediate");
  }
  SUBCASE("one variable for two nested loops") {
    const Index t("t", n);
    program.loop(t, [&] { program.loop(t, [&] { y(t) = 0; }); });
    CHECK_REFUSED(checked(), "t is already the variable of a loop around this one");
  }
  SUBCASE("a sort with no rank") { CHECK_REFUSED(reduction("sort", i, x(i)), "sort takes a rank too"); }
  SUBCASE("a wrong rank") {
    y(i) = x(i, i);
    CHECK_REFUSED(checked(), "x is f32[6], so it takes 1 subscript, not 2");
  }
  SUBCASE("an assignment outside the routines") {
    y(i) = 0;
    CHECK_REFUSED(program.routine("late"), "every assignment goes inside one");
  }
  SUBCASE("a name too long") {
    y(Index(std::string(257, 'i'))) = 0;
    CHECK_REFUSED(checked(), "a name may have up to 256 bytes");
  }
}

TEST_CASE_FIXTURE(Building, "an expression that doubles at each step meets a limit") {
  Expr value = x(i);
  for (int step = 0; step < 200; ++step) value = value * value;
  program.out("y")(i) = value;
  CHECK_REFUSED(checked(), "assign one that is used often to an intermediate");
}

TEST_CASE_FIXTURE(Building, "an expression may be as deep as in the text, and no deeper") {
  Expr value = x(i);
  for (int depth = 2; depth < 1024; ++depth) value = 1 - value;
  CHECK_REFUSED(1 - value, "more than 1024 operations deep");
  program.out("y")(i) = value;
  CHECK_NOTHROW(language::check(*language::syntax_of(program, "built"), {}));
}

}  // namespace
}  // namespace arrayjit::build
