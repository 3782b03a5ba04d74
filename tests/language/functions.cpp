#include <fmt/format.h>

#include "example.hpp"
#include "language/ir/blocks.hpp"
#include "language/ir/rewrite.hpp"

namespace arrayjit::example {

namespace {

/// The arrays that a program's statements assign, in order.
std::string targets(const std::string& text) {
  const language::Program program = checked(text);
  std::vector<std::string> names;
  for_each_statement(program.routines[0].body, [&](const language::Statement& statement) {
    names.push_back(program.arrays[statement.target].name);
  });
  return fmt::format("{}", fmt::join(names, " "));
}

/// Defines f0 by `first`, and each of `count` more by `next`, in which {0} is its name and {1} that of the one before.
std::string chain(const std::string& first, const std::string& next, int count) {
  std::string text = first + "\n";
  for (int i = 1; i <= count; ++i)
    text += fmt::format(fmt::runtime(next), "f" + std::to_string(i), "f" + std::to_string(i - 1)) + "\n";
  return text;
}

}  // namespace

TEST_CASE("a formula means its body written out") {
  const auto with = [](const std::string& rest) {
    return run("in x, at; out y\n" + rest, "x = f32[1, 2, 4]; at = i32[2, -1]");
  };
  CHECK(with("def twice(v) = 2 * v; y[v] = twice(twice(x[v] + 1))") == "y = f32[8, 12, 20]");
  CHECK(with("def half(n) = n // 2; y[i < half(5)] = x[half(i + 3)]") == "y = f32[2, 4]");
  CHECK(with("def back(i) = 2 - i; y[i] = 0 * x[i]; y[back(i)] = x[i]") == "y = f32[4, 2, 1]");
  CHECK(with("def guard(c, v) = where(c, v, 9); y[n] = guard(at[n] >= 0, x[at[n]])") == "y = f32[4, 9]");
  CHECK(with("def first(a, b) = a; y = first(x[0], sum[k](x[k]))") == "y = f32(1)");
  CHECK(with("def answer() = 6 * 7; y = x[0] * answer()") == "y = f32(42)");
  CHECK(with("def same(v) = v[]; y = same(2)") == "y = i64(2)");
  CHECK(with("y = late(3); def late(v) = -v") == "y = i64(-3)");
  CHECK(run("def cube(v) = v ** 3; size N = 2; in r: f32 = cube(N); out y; y = r") == "y = f32(8)");
}

TEST_CASE("the indices of a formula capture none of its caller's") {
  CHECK(run("def f(v) = sum[i < 3](i * v); out y; y[i < 2] = f(i) + f(f(sum[i < 3](i)))") == "y = i64[27, 30]");
  CHECK(run("def f(n) = sum[k < n](k); def g(n) = sum[k < n](f(k)); out y; y[k < 5] = g(k)") ==
        "y = i64[0, 0, 0, 1, 4]");
}

TEST_CASE("a reduction in an argument is computed once") {
  const language::Program program =
      checked("in x: f32[4]; out y; def f(v) = where(v > 0, v * v, sum[k < 2](k * v)); y = f(max[i](x[i]))");
  int reductions = 0;
  visit(program, std::get<language::Statement>(program.routines[0].body[0]), [&](language::ExprId id) {
    reductions += program[id].op == language::Op::reduce ? 1 : 0;
    return true;
  });
  CHECK(reductions == 2);
  CHECK(targets("in x: f32[4]; out y; def f(m) -> r { r = m + 1; r *= m }; y = f(max[i](x[i]))") == "f.m y y");
  // What a guard proved about one copy does not hold for the next.
  CHECK(run("in x, k; out y; def f(c, v) = where(c, v, 0) + v; y = f(k >= 0 and k < 2, sum[j < 1](x[k]))",
            "x = f32[1, 2]; k = i64(2)")
            .find("subscript 2 is out of range") != std::string::npos);
}

TEST_CASE("a function hides a built-in one, and leaves other names free") {
  CHECK(run("def exp(a, b) = a + b; def where(v) = v; def f32(v) = 3; out y; y = exp(where(1), f32(0))") ==
        "y = i64(4)");
  CHECK(run("def max(a) = -a; out y; y = max[i < 3](max(i)); y max= max(-4)") == "y = i64(4)");
  CHECK(run("def a(v) = abs(v); def abs(v) = 0; out y; y = a(-2) + abs(-5)") == "y = i64(2)");
  CHECK(run("def f(f) = f + 1; out f; f = f(1)") == "f = i64(2)");
  CHECK(run("out def; def = 1; def max= 2; def def(def) = def; def += def(3)") == "def = i64(5)");
  CHECK(run("def f() -> in, if { in = 1; if = 2 }; out out, for; out, for = f(); for, out = f()") ==
        "for = i64(1); out = i64(2)");
}

TEST_CASE("a function with statements takes arrays, slices and scalars") {
  const auto with = [](const std::string& call) {
    return run("in w, at; out y\ndef scaled(x, by) -> r { r[i] = x[i] * by }\n" + call,
               "w = i32[[1, 2], [3, 4]]; at = u8[1, 0]");
  };
  CHECK(with("y = scaled(at, 3)") == "y = i32[3, 0]");
  CHECK(with("y = scaled(w[1], w[0, 1] + 1)") == "y = i32[9, 12]");
  CHECK(with("y = scaled(w[at[0]], 0.5)") == "y = f64[1.5, 2]");
  CHECK(with("y = scaled(w[argmin[i](at[i])], sum[i](at[i]))") == "y = i64[3, 4]");
  CHECK(with("y = scaled(at, 0); for t < 2 { y += scaled(w[t], 10 ** t) }") == "y = i64[31, 42]");
  CHECK(with("y[i, j] = w[i, j]; y[0] = scaled(y[1], 2)") == "y = i32[[6, 8], [3, 4]]");
  CHECK(with("def row(m, k) -> r { r = scaled(m[k], k) }; y = row(w, 1)") == "y = i32[3, 4]");
  CHECK(with("def ignore(a, b, c) -> r { r = 1 }; y = ignore(w, w[0], sum[i](at[i]))") == "y = i64(1)");
  CHECK(with("def iota(n) -> r { r[i < n] = i }; y = iota(1 + 2)") == "y = i64[0, 1, 2]");
}

TEST_CASE("a call may assign its own arguments") {
  const auto with = [](const std::string& rest) { return run("inout a, b\n" + rest, "a = i32[1, 2]; b = i32[3, 4]"); };
  CHECK(with("def swap(p, q) -> r, s { r[i] = q[i]; s[i] = p[i] }; a, b = swap(a, b)") ==
        "a = i32[3, 4]; b = i32[1, 2]");
  CHECK(with("def f(x) -> y { y[i] = 2 * x[i]; y[i] += x[1 - i] }; a = f(a); b = f(a)") ==
        "a = i32[4, 5]; b = i32[13, 14]");
  CHECK(with("def f(x) -> y: i32[2] { y[0] = x[1] }; a = f(a); b = f(b)") == "a = i32[2, 0]; b = i32[4, 0]");
  CHECK(with("def f(x, n) -> y { y[i] = x[i]; for t < n { y[i] += n } }; a = f(b, a[1]); b[i] = 0") ==
        "a = i32[7, 8]; b = i32[0, 0]");
}

TEST_CASE("a call leaves no copy that its body written out would not need") {
  const std::string head =
      "in x: f32[4]; out h\ndef f(v) -> y { t = v[0]; y[i] = v[i] - t; for k < 3 { y[i] *= y[k] } }\n";
  CHECK(targets(head + "h = f(x)") == "f.t h h");
  CHECK(targets(head + "h = f(x); h = f(h)") == "f.t h h f#2.t h h");
  CHECK(targets(head + "def g(v) -> a, b { a = f(v); b = f(a) }; u, h = g(x)") == "f.t u u f#2.t h h");
  CHECK(targets("inout h: f32[4]; def f(v) -> y { y[i] = v[i]; y[i] += v[0] }; h = f(h)") == "f.y f.y h");
  CHECK(targets("inout h: f32[4]; def f(v) -> y { t = v[0]; y[i] = v[i] - t }; for k < 3 { h = f(h) }") == "f.t h");
}

TEST_CASE("a result is stored as any value is") {
  const std::string head = "def f(v) -> y { y[i < 2] = v + i }\n";
  CHECK(run(head + "out h: u8[2]; h = f(255)") == "h = u8[255, 0]");
  CHECK(run(head + "in small; out h; h[i] = small[i]; h = f(1000)", "small = u8[1, 2]") == "h = i64[1000, 1001]");
  CHECK(run(head + "out h: f32[3]; h = f(1)") == "2:16: f gives i64[2], but h is f32[3]");
  CHECK(run(head + "out h: f32[2]; h[0] = f(1)") == "2:16: f gives i64[2], but h is f32[2] and has 1 subscript here");
  CHECK(run("def three() -> n { n = 3 }; out y; n = three(); y[i < n] = i") == "y = i64[0, 1, 2]");
}

TEST_CASE("the sizes in a parameter's type are bound anew in each call, unless they are declared") {
  const std::string halve = "def halve(x: i32[2 * N]) -> y, n { y[i < N] = x[2 * i] + x[2 * i + 1]; n = N }\n";
  CHECK(run("in x: i32[N]; out y, a, b, c\n" + halve + "t, a = halve(x); y, b = halve(t); c = N",
            "x = i32[1, 2, 3, 4]") == "a = i64(2); b = i64(1); c = i64(4); y = i32[10]");
  CHECK(run("in x\n" + halve + "t, a = halve(x)", "x = i32[1, 2, 3]") ==
        "2:18: axis 0 of x is declared as 2, with N = 1, but is 3 in the argument");
  const std::string given = "x = i32[1, 2, 3, 4]; z = i32[1]";
  const std::string heads = "in x, z; out y; def f(v: i32[H * D]) -> r { r[h < H, d < D] = v[h * D + d] }; y = f(x)";
  CHECK(run("size H = 2; " + heads, given) == "y = i32[[1, 2], [3, 4]]");
  CHECK(run(heads, given) == "1:30: size H has no value: no argument gives it; to fix it, write 'size H = ...'");
  CHECK(run("size N = 3; in x; def f(v: i32[N]) -> r { r = 1 }; y = f(x)", given) ==
        "1:32: size N is 3 in the program, but 4 on axis 0 of v");
  CHECK(run("in x, z; def f(a: i32[N], b: i32[N]) -> r { r = 1 }; y = f(x, z)", given) ==
        "1:34: size N is 4 on axis 0 of a, but 1 on axis 0 of b");
  CHECK(run("in x: i32[N]; out y; def f() -> r { tmp t: i32[N + K]; t[i] += 1; r = sum[i](t[i]) }; y = f()",
            given + "; K = 2") == "y = i64(6)");
}

TEST_CASE("a parameter's type converts its argument, but not from a float to an integer") {
  const std::string given = "x = u8[200, 3]; w = f64[0.1]";
  CHECK(run("in x; out y; def f(v: f64[N]) -> r { r[i] = pad(v[i + 1], 0.1) + 0 * v[i] }; y = f(x)", given) ==
        "y = f64[3, 0.1]");
  CHECK(run("in w; out y; def f(v: f64[N]) -> r { r = v[0] }; def g(v: f32[N]) -> r { r = f(v) }; y = g(w)", given) ==
        "y = f64(0.10000000149011612)");
  CHECK(run("def f(v: f64) = v / 3; out y; y = f(1)") == "y = f64(0.3333333333333333)");
  CHECK(run("def f(n: i32) -> r { r[i < n] = n }; out y; y = f(2)") == "y = i32[2, 2]");
  CHECK(run("in w; def f(v: i32[N]) -> r { r = v[0] }; y = f(w)", given) ==
        "1:49: this argument is a float, but its parameter is i32; cast it with i32(...)");
  CHECK(run("def f(v: u8) = v; y = f(300)") ==
        "1:25: this argument is 300, but its parameter is u8, which cannot hold it");
}

TEST_CASE("a function's arrays start as zeros at each call") {
  const std::string count =
      "def f(k) -> y { tmp t, y: i32[3]; t[k] += 1; for s < 2 { y[i] += t[i] } }\nout h: i32[3]\n";
  CHECK(run(count + "h = f(0); h = f(1)") == "h = i32[0, 2, 0]");
  CHECK(run(count + "for s < 3 { h = f(s) }") == "h = i32[0, 0, 2]");
  CHECK(run(count + "def g() -> y: i32[3] { for s < 2 { y += f(s) } }; for s < 3 { h += g() }") == "h = i32[6, 6, 0]");
  CHECK(run("def f(c) -> y { if c { y = 5 } }; out h: i64; for s < 3 { h += f(s == 0) }") == "h = i64(5)");
}

TEST_CASE("a body sees only its parameters, its own arrays, sizes and earlier functions") {
  CHECK(run("in w; def f(v) = v * w") == "1:22: w is not visible inside f; pass it as an argument");
  CHECK(run("t[i < 2] = 1; def f() -> y { y = t[0] }") == "1:34: t is not visible inside f; pass it as an argument");
  CHECK(run("index s < 2; def f() = s").starts_with("1:24: s is not visible"));
  CHECK(run("out t; def f() -> y { t += 1; y = 1 }; t = 1").starts_with("1:23: t is not visible"));
  CHECK(run("in n; out y, t; def f() -> y { t = 5; y[n < 2] = n + t }; t = 1; y = f()", "n = i32(1)") ==
        "t = i64(1); y = i64[5, 6]");
  CHECK(run("size N = 5; out y; def f(N) = N; def g() = N; y = 10 * f(1) + g()") == "y = i64(15)");
  CHECK(run("def f() -> y { t = 1; y = t }; a = f(); b = t").starts_with("1:45: 't' is neither a scalar"));
  CHECK(run("def f(v) = f(v - 1)") == "1:12: f calls itself; there is no recursion, so use a loop");
  CHECK(run("def f(v) -> y { y = f(v) }").starts_with("1:21: f calls itself"));
  CHECK(run("def f(v) = g(v); def g(v) = f(v)").starts_with("1:12: g comes later; there is no recursion"));
}

TEST_CASE("mistakes in a function or a call are named") {
  const std::string f = "in x: f32[3]; def f(v) -> y { y[i] = v[i] }\n";
  CHECK(run(f + "y = f(x, x)") == "2:5: f takes 1 argument, not 2");
  CHECK(run(f + "y, z = f(x)") == "2:8: f gives 1 result, not 2");
  CHECK(run(f + "y, z = exp(1)").starts_with("2:8: only a function with statements gives several results"));
  CHECK(run(f + "y = 2 * f(x)") == "2:9: f has statements, so its call is the whole right side of one: y = f(...)");
  CHECK(run(f + "y[i] = f(x)") == "2:3: f has statements, so it gives whole arrays; write y = f(...)");
  CHECK(run(f + "y = f(x[0] + 1)") == "2:7: v of f has 1 axis, so it takes an array, or one with leading subscripts");
  CHECK(run(f + "s = 1; y = f(s)").starts_with("2:14: v of f has 1 axis, so it takes an array"));
  CHECK(run(f + "y = f(x[0])") == "2:7: v of f has 1 axis, but x is f32[3] and has 1 subscript here");
  CHECK(run(f + "y = f(z)").starts_with("2:7: unknown array 'z'"));
  CHECK(run(f + "x = f(x)").starts_with("2:1: x is an input, which is read-only"));
  CHECK(run(f + "def f(v) = 1") == "2:5: there is already a function f");
  CHECK(run("def f(v) -> y { v = 1 }").starts_with("1:17: v is a parameter, which is read-only"));
  CHECK(run("def f(v) -> y { z = v }").starts_with("1:13: the result y is never assigned"));
  CHECK(run("def f(v, v) = 1") == "1:10: v is already declared");
  CHECK(run("def f(v) -> y { y = v[0] + v[0, 0] }") == "1:28: v has 1 axis, but is used here with 2");
  CHECK(run("def f(v: f32) -> y { y = v[0] }") == "1:26: v has 0 axes, but is used here with 1");
  CHECK(run("def f(n) -> y { tmp y: f32[n]; y[i] = 1 }") ==
        "1:28: n is used as a size here, but is declared as a parameter");
  CHECK(run("def f(v) = sum[i](v[i])").starts_with("1:7: v has axes, but a formula takes only values"));
  CHECK(run("def f(v) = merged(v); y = f(1)") ==
        "1:12: this merged needs an element of an array, but is given another value");
  CHECK(run("def f(v) { y = v }") ==
        "1:10: expected '=' and a formula, or '->' and the names of results, but found '{'");
  CHECK(run("def f(v) -> y { in z }") == "1:17: a function may declare only tmp arrays; 'in' goes outside it");
  CHECK(run("def f(v) -> y { y = v\ndef g(v) = v") == "2:1: functions do not nest; is a '}' missing?");
  CHECK(run("if true { def g(v) = v }") == "1:11: a function cannot be inside a loop or a branch");
  CHECK(run("def f() = sum[i < 2](i); in r: f32 = f()").starts_with("1:29: a default may use only numbers and sizes"));
}

TEST_CASE("an error inside a function names each call that led to it") {
  const std::string program =
      "in x, k\ndef pick(v, n) -> y { y = v[n] }\ndef g(v, n) -> y { y = pick(v, n + 1) }\n"
      "a = g(x, k - 1)\nb = g(x, k)";
  CHECK(transcript(program, "x = f32[1, 2]; k = i64(1)") ==
        "p.aj:2:29: error: subscript 2 is out of range for axis 0 of x, whose size is 2\n"
        "def pick(v, n) -> y { y = v[n] }\n                            ^\n"
        "p.aj:3:24: note: in this call of pick\ndef g(v, n) -> y { y = pick(v, n + 1) }\n                       ^\n"
        "p.aj:5:5: note: in this call of g\nb = g(x, k)\n    ^");
  CHECK(transcript("def f(v) = uniform(v, 0)\ny = f(0.5)", "")
            .ends_with("p.aj:2:5: note: in this call of f\ny = f(0.5)\n    ^"));
}

TEST_CASE("functions that would expand past a limit are refused at the outermost call") {
  const std::string grows = "with its functions written out, the program grows by more than 250000 terms";
  CHECK(run(chain("def f0(v) = v + v", "def {0}(v) = {1}({1}(v))", 30) + "y = f30(1)").starts_with("32:5: " + grows));
  CHECK(run(chain("def f0(v) = v", "def {0}(v) = {1}({1}(v))", 30) + "y = f30(1)").starts_with("32:5: " + grows));
  CHECK(run(chain("def f0() -> y { y = 1 }", "def {0}() -> y {{ y = {1}(); y = {1}() }}", 30) + "y = f30()")
            .starts_with("32:5: " + grows));
  CHECK(run(chain("def f0(v) = v", "def {0}(v) = {1}(v)", 31) + "out y; y = f31(1)") == "y = i64(1)");
  CHECK(run(chain("def f0(v) = v", "def {0}(v) = {1}(v)", 2000) + "y = f2000(1)")
            .ends_with("calls are nested more than 32 deep"));
  CHECK(run(chain("def f0(v) = " + std::string(200, '-') + "v", "def {0}(v) = {1}({1}(v))", 3) + "y = f3(1)")
            .ends_with("this expression is more than 1024 operations deep"));
  CHECK(run(chain("def f0(v) = sum[i < 1](v)", "def {0}(v) = {1}({1}(v))", 7) + "y = f7(1)")
            .ends_with("more than 64 indices are in use here"));
  CHECK(run(chain("def f0() -> y { y = 1 }", "def {0}() -> y {{ if 1 {{ if 1 {{ y = {1}() }} }} }}", 17) + "y = f17()")
            .ends_with("loops and branches are nested more than 32 deep"));
}

}  // namespace arrayjit::example
