#include "example.hpp"
#include "language/limits.hpp"

namespace arrayjit::example {

TEST_CASE("a loop runs its statements in order, forwards or backwards") {
  const auto digits = [](const std::string& head) { return run("out y: i64; for " + head + " { y = 10 * y + t }"); };
  CHECK(digits("t < 4") == "y = i64(123)");
  CHECK(digits("2 <= t < 5") == "y = i64(234)");
  CHECK(digits("2 < t < 5 reversed") == "y = i64(43)");
  CHECK(digits("-2 <= t < 0") == "y = i64(-21)");
  CHECK(digits("5 <= t < 2") == "y = i64(0)");
  CHECK(digits("9223372036854775807 < t < 2 reversed") == "y = i64(0)");
  CHECK(run("out y: i64; for i < 3 { for i < j < 3 { y = 100 * y + 10 * i + j } }") == "y = i64(10212)");
}

TEST_CASE("in a loop, a statement may be a recurrence, and still sees arrays as they were before it") {
  CHECK(run("in x: i32[N]; out y: i32[N]; y[0] = x[0]; for 1 <= t < N { y[t] = y[t - 1] + x[t] }",
            "x = i32[1, 2, 4]") == "y = i32[1, 3, 7]");
  CHECK(run("out y: i32[3]; for t < 2 { y[i] = pad(y[i - 1], 0) + 1 }") == "y = i32[1, 2, 2]");
  CHECK(run("out y: i32[3]; y[0] = 1; y[1 <= i < 3] = y[i - 1]").find("a recurrence needs a 'for' loop") !=
        std::string::npos);
  CHECK(run("out y: i32[3]; y[i] = y[i - 1]")
            .ends_with("a recurrence needs a 'for' loop; to shift the old values, use pad or where"));
}

TEST_CASE("a loop's bounds are computed once, and may come from data") {
  CHECK(run("out n: i32; n = 3; for t < n { n += 1 }") == "n = i32(6)");
  CHECK(run("in x; out y: i64; for x[0] <= t < max[i](x[i]) { y += t }", "x = u8[2, 5]") == "y = i64(9)");
  CHECK(run("out y: i64; for t < 2.5 { y += t }").starts_with("1:21: a range is an integer"));
}

TEST_CASE("habits from other languages get the spelling to use") {
  const auto says = [](const std::string& text, const std::string& advice) {
    return run("in x; out y; " + text, "x = i32[1, 2]").find(advice) != std::string::npos;
  };
  CHECK(says("for t < 2 { y = t; break }", "there is no 'break'; put the condition in a 'while'"));
  CHECK(says("y = 0; if y { y = 1 } elif y { y = 2 }", "write 'else if'"));
  CHECK(says("y[i < 2] = sum[j <= i](x[j])", "write '< ... + 1'"));
  CHECK(says("y[i] = cumsum(x[i])", "did you mean 'sum[j < i + 1](x[j])'"));
  CHECK(says("def f(v) -> r { for i < 2 { r[i] = v[i] } }; y = f(x)", "as in 'tmp r: f32[N]'"));
  CHECK(says("y = sort[j < x[0]](uniform(1, j))[0]", "a sort needs a bound on its length"));
}

TEST_CASE("a loop's variable is an i64 that is known only inside it") {
  CHECK(run("out y; for t < 3 { y = t }") == "y = i64(2)");
  CHECK(run("out y; for t < 3 { y = t / 4 }") == "y = f32(0.5)");
  CHECK(run("out y: i64; for t < 3 { y += sum[t < t](t) }; for t < 2 { y += 10 }") == "y = i64(21)");
  CHECK(run("out y; for t < 3 { }; y[t < 2] = t") == "y = i64[0, 1]");
  CHECK(run("out y; for t < 3 { }; y = t").starts_with("1:27: 't' is neither a scalar"));
  CHECK(run("for t < 3 { t = 1 }") == "1:13: t is the variable of a loop, so it cannot be assigned; use 'while'");
  CHECK(run("for t < 3 { for t < 2 { } }").starts_with("1:17: t is already the variable of a loop around this one"));
  CHECK(run("size N = 1; for N < 3 { }").starts_with("1:17: N is already a size"));
  CHECK(run("t = 1; for t < 3 { }").starts_with("1:12: t is already a scalar"));
  CHECK(run("for t < 3 { y[i < t] = 1 }").starts_with("1:15: shapes are fixed"));
}

TEST_CASE("while and if take any scalar as a condition") {
  CHECK(run("in start; out steps: i64; n = start\n"
            "while n != 1 { if n % 2 == 0 { n = n // 2 } else { n = 3 * n + 1 }; steps += 1 }",
            "start = i64(27)") == "steps = i64(111)");
  CHECK(run("inout x; while any[i](x[i] > 1) { x[i] /= 2 }", "x = f32[1, 4]") == "x = f32[0.25, 1]");
  const std::string sign = "in x; out y: i32\nif x > 0 { y = 1 }\nelse if x { y = -1 }\nelse\n{ y = 7 }";
  CHECK(run(sign, "x = f32(2)") == "y = i32(1)");
  CHECK(run(sign, "x = f32(nan)") == "y = i32(-1)");
  CHECK(run(sign, "x = f32(0)") == "y = i32(7)");
  CHECK(run("in x: f32[N]; if x[i] > 0 { }")
            .starts_with(
                "1:20: a condition is a scalar, but i is an index of nothing; write any[i](...) or all[i](...)"));
  CHECK(run("in x: f32[N]; while x { }").starts_with("1:21: x has axes, so it needs subscripts"));
}

TEST_CASE("what starts as zeros does so once for each run") {
  CHECK(run("out y: i32; tmp t: i32[2]; for k < 3 { t[k % 2] += 1; y += t[0] }") == "y = i32(4)");
  CHECK(run("out y: i32; for k < 3 { tmp t: i32; y += t; t = 5 }") == "y = i32(10)");
  CHECK(run("out y; for k < 0 { y[i < 2] = 1 }") == "y = i64[0, 0]");
  CHECK(run("in c; out y; if c { t = 4 }; y = t", "c = bool(false)") == "y = i64(0)");
  CHECK(run("out y: i32; routine a { for k < 2 { y += 1 } } routine b { while y < 5 { y += 2 } }") == "y = i32(6)");
  CHECK(run("out y; for k < 3 { y = t; t = 5 }") ==
        "1:24: t is read before it is assigned; to start it as zeros, declare it with its type");
}

TEST_CASE("a scalar names a constant only where no loop or branch may have changed it") {
  const std::string given = "x = f32(8); yes = bool(true)";
  CHECK(run("in x; out y; d = 4; for t < 2 { y = x / sqrt(d) }", given) == "y = f32(4)");
  CHECK(run("out y; d = 2; for t < 2 { y[i < d] = t }") == "y = i64[1, 1]");
  CHECK(run("out y: i64; d = 1; for t < 3 { y += d; d = 5 }") == "y = i64(11)");
  CHECK(run("out y: i64; d = 1; for t < 3 { y += d; if t == 1 { d = 5 } }") == "y = i64(7)");
  CHECK(run("out y; d = 3; while d > 0 { d -= 1 }; y = d") == "y = i64(0)");
  CHECK(run("in yes; out y; if yes { d = 1 } else { d = 2 }; y = d", given) == "y = i64(1)");
  CHECK(run("in yes; out y; if not yes { d = 1 } else { y = d }", given) == "y = i64(0)");
}

TEST_CASE("a later round widens what an earlier statement reads") {
  CHECK(run("in x, big; out y; t = x; for k < 2 { y = t; t = big }", "x = u8(1); big = i32(1000)") == "y = i32(1000)");
}

TEST_CASE("a loop's bounds and a branch's condition prove subscripts, unless they read what may change") {
  const auto checks = [](const std::string& statements) {
    return checked("size N = 9; inout x: f32[N]; inout a: f32[N, N]; inout k: i64\n" + statements).checks.size();
  };
  CHECK(checks("for 1 <= t < N { x[t] = x[t - 1] }") == 0);
  CHECK(checks("for i < N { for j < i { x[i - j - 1] += a[i, j] } }") == 0);
  CHECK(checks("for t < N { if t > 0 { x[t - 1] = 0 } else { x[t + 8] = 0 } }") == 0);
  CHECK(checks("for p < N { a[p < i < N, p < j < N] -= a[i, p] * a[p, j] }") == 0);
  CHECK(checks("for i < N reversed { x[i] -= sum[i < j < N](a[i, j] * x[j]) + sum[j < i](x[i - j]) }") == 0);
  CHECK(checks("if k >= 0 and k < N { k += 100; x[k] = 0 }") == 1);
}

TEST_CASE("a failed check ends the loops around it, and one that is not reached is no error") {
  CHECK(run("in x; out k: i64; while x[k] != 7 { k += 1 }", "x = i32[1, 2]") ==
        "1:27: subscript 2 is out of range for axis 0 of x, whose size is 2");
  CHECK(
      run("inout x; for t < 2 ** 62 { while true { x[t - 1] = 0 } }", "x = i32[1]").starts_with("1:43: subscript -1"));
  CHECK(run("inout x; if x[0] > 1 { x[5] = 0 }; for t < 0 { x[5] = argmax[j < 0](j) }", "x = i32[1]") == "x = i32[1]");
}

TEST_CASE("the words of loops and branches are still names") {
  CHECK(run("in for, while; out if, else\nif[i] = for[i] + while[i]\nelse = sum[reversed](if[reversed])",
            "for = f32[1, 2]; while = f32[3, 4]") == "else = f32(10); if = f32[4, 6]");
  CHECK(run("out for; for = 1; for += 2; for max= 2; if = 1; if if { for *= 2 }\nelse = 5; for += else") ==
        "for = i64(11)");
  CHECK(run("out y: i64; reversed = 3; for for < reversed reversed { y = 10 * y + for }") == "y = i64(210)");
  CHECK(run("out y: i64; for max < 3 { if max == 2 { y = max } }") == "y = i64(2)");
}

TEST_CASE("mistakes in the form of a loop or a branch are named") {
  CHECK(run("for t { }") == "1:5: expected a variable with its range, as in 'for t < T' or 'for 1 <= t < T'");
  CHECK(run("for t in range(3) { }").starts_with("1:5: expected a variable with its range"));
  CHECK(run("for t < 3: y = 1") == "1:10: expected '{', but found ':'");
  CHECK(run("for t < 3 {\ny = 1") == "1:11: this '{' is not closed");
  CHECK(run("k = 1; if k = 1 { }") == "1:13: '=' assigns; to compare, write '=='");
  CHECK(run("while true { } else { }") == "1:16: this 'else' follows no 'if'");
  CHECK(run("whlie k { }") == "1:1: unknown keyword 'whlie'; did you mean 'while'?");
  CHECK(run("for t < 3 { routine r { } }") == "1:13: a routine cannot be inside a loop or a branch");
  CHECK(run("routine r { }\nif true { }") == "2:1: in a program with routines, every assignment goes inside one");
}

TEST_CASE("loops and branches nest up to a limit") {
  const auto nested = [](std::size_t depth, const std::string& inner) {
    std::string text = "out y: i64\n";
    for (std::size_t i = 0; i < depth; ++i) text += i % 2 == 0 ? "for t" + std::to_string(i) + " < 1 {" : "if true {";
    return text + inner + std::string(depth, '}');
  };
  CHECK(run(nested(language::max_control_depth, "y += 1")) == "y = i64(1)");
  CHECK(run(nested(100000, "y += 1")).ends_with("loops and branches may be nested up to 32 deep"));
}

}  // namespace arrayjit::example
