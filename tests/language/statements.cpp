#include "example.hpp"

namespace arrayjit::example {

namespace {

bool collides(const std::string& subscripts) {
  const std::string declarations = "in a: f32[3, 2]; in ids: i32[3]; out y: f32[99, 99]\n";
  return std::get<language::Statement>(
             checked(declarations + "y[" + subscripts + "] += a[i, j]").routines[0].body.back())
      .collides;
}

}  // namespace

TEST_CASE("the right side sees arrays as they were before the statement") {
  CHECK(run("inout a; a[i, j] = a[j, i]", "a = i32[[1, 2], [3, 4]]") == "a = i32[[1, 3], [2, 4]]");
  CHECK(run("inout a; a[0 * i] += a[0] + 0 * a[i]", "a = i32[1, 0, 0]") == "a = i32[4, 0, 0]");
}

TEST_CASE("elements that a statement does not reach keep their values, which start as zeros") {
  CHECK(run("inout a; a[i < 1] = 9", "a = i32[1, 2]") == "a = i32[9, 2]");
  CHECK(run("in a; out y: i32[5]; y[2 * i] = a[i]", "a = i32[1, 2]") == "y = i32[1, 0, 2, 0, 0]");
  CHECK(run("out y: f16[2]; tmp t: u8; y[i] = y[i] + t + 1; t = 1") == "y = f16[1, 1]");
}

TEST_CASE("each update operator combines with the old value") {
  const std::string given = "a = i32[6, 6]; x = i32[2, 9]";
  CHECK(run("inout a; in x; a[i] += x[i]", given) == "a = i32[8, 15]");
  CHECK(run("inout a; in x; a[i] -= x[i]", given) == "a = i32[4, -3]");
  CHECK(run("inout a; in x; a[i] *= x[i]", given) == "a = i32[12, 54]");
  CHECK(run("inout a; in x; a[i] max= x[i]", given) == "a = i32[6, 9]");
  CHECK(run("inout a; in x; a[i] min= x[i]", given) == "a = i32[2, 6]");
}

TEST_CASE("no colliding update is lost") {
  CHECK(run("in ids; out c: u8[3]; c[ids[n]] += 1", "ids = i32[2, 0, 2, 2]") == "c = u8[1, 0, 3]");
  CHECK(run("in w, h; out c: f32[4]; c[j + k] -= w[j] * h[k]", "w = f32[1, 2]; h = f32[1, 2, 3]") ==
        "c = f32[-1, -4, -7, -6]");
  CHECK(run("in x; out m; m[k < 2] = -inf; m[i // 2] max= x[i]", "x = f32[3, 1, 2, 4]") == "m = f32[3, 4]");
}

TEST_CASE("a target collides unless its subscripts determine every index") {
  for (const std::string subscripts : {"2 * i + j, 0", "i + 3 * j, 0", "9 - 2 * i - j, 0", "2 * i + 3 * j, 0",
                                       "i + j, 1 + j", "i + j, 9 + i - j", "1 + i, j + ids[i]", "i + ids[0], 1 + j"}) {
    CAPTURE(subscripts);
    CHECK(!collides(subscripts));
  }
  for (const std::string subscripts : {"i + j, 0", "i + 2 * j, 0", "i + j, 2 * i + 2 * j", "ids[i], 1 + j",
                                       "i // 2, 1 + j", "i - i, 1 + j", "i * j, 1 + i"}) {
    CAPTURE(subscripts);
    CHECK(collides(subscripts));
  }
}

TEST_CASE("a plain assignment that could collide suggests an update") {
  CHECK(run("in ids; out y\ny[ids[i]] = 1", "ids = i32[0, 1]") ==
        "2:1: an element of y could be written twice, since its subscripts do not determine i; to add the values to "
        "what y holds, write '+='; to move them, put the subscript on the right side");
  const std::string flatten = "in x: i32[R, C]; out y: i32[R * C]; y[i * C + j] = x[i, j]";
  CHECK(run(flatten, "x = i32[[1], [2]]") == "y = i32[1, 2]");
  CHECK(run(flatten, "x = i32[[], []]") == "y = i32[]");
}

TEST_CASE("an update needs something to start from") {
  CHECK(run("inout w; W[i] -= w[i]") ==
        "1:10: '-=' updates W, which is neither declared nor assigned yet; did you mean 'w'?");
  CHECK(run("out y; y += 1") == "1:8: '+=' needs the type and shape of y: declare them, or assign it first");
  CHECK(run("out y: f32; y max= 1") ==
        "1:13: 'max=' needs a starting value for y: assign it first, or declare it as an inout");
  CHECK(run("out y: f32; y += 2; y *= 3") == "y = f32(6)");
}

TEST_CASE("the first assignment gives an undeclared array its type and shape") {
  CHECK(run("out y; y[i < 2] = i32(1); y[0] = 2") == "y = i32[2, 1]");
  CHECK(run("out y; y[0] = 1").starts_with("1:10: only a bare index can give an axis of y its size"));
  CHECK(run("out y; y = 0; y += 0.5") ==
        "1:15: y is i64 and this value is a float; cast the value, or declare the type of y");
  CHECK(run("inout w; w = w / 2", "w = i32(3)").starts_with("1:10: w is i32 and this value is a float"));
  CHECK(run("out y: i32; y = 2.5") == "y = i32(2)");
}

TEST_CASE("an undeclared array is as wide as its later assignments need") {
  const auto after = [](const std::string& statement, const std::string& a, const std::string& b) {
    return run("in a, b; out y; y[i] = a[i]; " + statement, "a = " + a + "; b = " + b);
  };
  CHECK(after("y[i] += b[i]", "u8[200]", "u8[200]") == "y = i32[400]");
  CHECK(after("y[i] += b[i]", "bool[true]", "bool[true]") == "y = i32[2]");
  CHECK(after("y[i] -= b[i]", "u32[1]", "i8[2]") == "y = i64[-1]");
  CHECK(after("y[i] *= b[i]", "i32[2]", "i64[4294967296]") == "y = i64[8589934592]");
  CHECK(after("y[i] min= b[i]", "u8[1]", "i8[-1]") == "y = i32[-1]");
  CHECK(after("y[0] = b[0]", "u8[1, 255]", "i8[-1]") == "y = i16[-1, 255]");
  CHECK(after("y[0] = 4294967298", "i32[1, 1]", "i8[0]") == "y = i64[4294967298, 1]");
  CHECK(after("y[0 * i] += b[i]", "i32[0, 0]", "i32[2147483647, 1]") == "y = i64[2147483648, 0]");
  CHECK(after("y[i] += b[i]", "f16[2048]", "f16[1]") == "y = f32[2049]");
  CHECK(after("y[0] = b[0]", "f16[1, 2049]", "bf16[131072]") == "y = f32[131072, 2048]");
  CHECK(after("y[i] max= b[i]", "f32[0]", "f64[0.1]") == "y = f64[0.1]");
  CHECK(after("y[i] max= b[i]", "f32[0]", "i32[16777217]") == "y = f64[16777217]");
  CHECK(after("y[0] = 1e300", "f32[0]", "i8[0]") == "y = f64[1e+300]");
  CHECK(after("y[0] = b[0]", "i64[0]", "u64[1]") ==
        "1:30: y is i64 and this value is u64, and no type holds both; cast the value, or declare the type of y");

  CHECK(after("y[i] max= b[i]", "u8[1]", "u8[2]") == "y = u8[2]");
  CHECK(after("y[i] = 255 - y[i]; y[0] = 0", "u8[1, 1]", "i8[0]") == "y = u8[0, 254]");
  CHECK(after("y[i] = where(b[i], -inf, y[i])", "f16[1, 1]", "i8[0, 1]") == "y = f16[1, -inf]");
}

TEST_CASE("an array has its wider type from the start, in every routine") {
  CHECK(run("in a; out y, z; routine one { y = a; z = y } routine two { y += a }", "a = u8(200)") ==
        "y = i32(400); z = i32(200)");
  const auto chain = [](int length) {
    std::string text = "out t0";
    for (int i = 0; i <= length; ++i) text += "; t" + std::to_string(i) + " = u8(1)";
    for (int i = 0; i < length; ++i) text += "; t" + std::to_string(i) + " = t" + std::to_string(i + 1);
    return run(text + "; t" + std::to_string(length) + " = -1");
  };
  CHECK(chain(3) == "t0 = i64(1)");
  CHECK(chain(20).ends_with("depends on too long a chain of later assignments; declare it"));
}

TEST_CASE("an undeclared inout refuses integers that its data's type may not hold") {
  CHECK(run("inout a; a[i] += a[i]", "a = u8[100]") == "a = u8[200]");
  CHECK(run("inout a; a[i] += a[i]", "a = u8[200]") ==
        "1:10: a is u8, as its data is, and cannot hold 400; cast the value, or declare the type of a");
  CHECK(run("inout a; a[0 * i] += a[i]", "a = u8[200, 200]") ==
        "1:10: a is u8, as its data is, and may not hold this i32; cast the value, or declare the type of a");
  CHECK(run("inout a; in k; a[i] += k", "a = i32[1]; k = i64(-2)") == "a = i32[-1]");
  CHECK(run("inout a; in k; a[0 * i] += k[i]", "a = i32[1]; k = i64[1, 4294967296]") ==
        "1:16: a is i32, as its data is, and cannot hold 4294967296; cast the value, or declare the type of a");
  CHECK(run("inout a; in k; a[i] = a[i] - k", "a = u32[1]; k = i64(2)").ends_with("declare the type of a"));
  CHECK(run("inout a; a[i] *= 2 ** 40", "a = i32[1]").ends_with("declare the type of a"));
  CHECK(run("inout a; a[i] = min(a[i] + 99, 255)", "a = u8[200]") == "a = u8[255]");
  CHECK(run("inout a; a[i] += i + sum[j](a[j])", "a = i32[1, 2]") == "a = i32[4, 6]");
  CHECK(run("inout a; in b; a[i] -= b[i]", "a = f16[1]; b = f64[0.5]") == "a = f16[0.5]");
  CHECK(run("inout a: u8[1]; a[i] += a[i]", "a = u8[200]") == "a = u8[144]");
}

TEST_CASE("a statement that looks like a recurrence, but would read only zeros, is refused") {
  const auto with = [](const std::string& statements) {
    return run("in x: i32[N]; out y: i32[N]\n" + statements, "x = i32[1, 2, 3, 4]");
  };
  CHECK(with("y[i] = x[i] + pad(y[i - 1], 0)") ==
        "2:19: this reads elements of y that are not assigned yet, and would see only zeros; a statement reads y as it "
        "was before, so a recurrence needs a 'for' loop; if zeros are meant, assign them first");
  const char* const table =
      "tmp d: i32[N, N]; d[0, j] = j; d[i, 0] = i; d[i, j] = pad(d[i - 1, j - 1], 0) + "
      "pad(d[i - 1, j + 1], 0); y[i] = 0";
  for (const char* statements : {"y[0] = x[0]; y[i] = where(i > 0, y[i - 1] + x[i], y[i])",
                                 "y[0] = x[0]; y[i] = pad(y[i - 1], 0) + x[i]", "y[i] = x[i] + y[i - 1]", table,
                                 "y[i] += x[i] - sum[j < i](y[j])", "t = y[0]; y[i] = where(i > 0, y[i - 1], t)",
                                 "d[i < N - 2] = 0; y[0] = 1; y[1] = 1; y[i + 2] = y[i + 1] + y[i + 0] + d[i]"}) {
    CAPTURE(statements);
    CHECK(with(statements).find("a recurrence needs a 'for' loop") != std::string::npos);
  }
  CHECK(with("y[i] = y[i] + x[i]") == "y = i32[1, 2, 3, 4]");
  CHECK(with("y[1] = 1; y[i] = pad(y[i - 1], 0) + pad(y[i + 1], 0)") == "y = i32[1, 0, 1, 0]");
  CHECK(with("y[i] = 0; y[0] = 1; y[i] = pad(y[i - 1], 0)") == "y = i32[0, 1, 0, 0]");
  CHECK(with("y[0] = 1; y[1] = 2; y[2] = 3; y[i] = pad(y[i - 1], 0)") == "y = i32[0, 1, 2, 3]");
  CHECK(with("y[0] = 1; y[i] = y[N - 1 - i] + sum[j](x[j] * y[j])") == "y = i32[1, 1, 1, 2]");
  CHECK(with("y[i < 3] = x[i]; y[3] = sum[j](y[j])") == "y = i32[1, 2, 3, 6]");
  CHECK(with("tmp h: i32[2]; h[i] = 0; y[i < 2] = x[i]; y[2 + j] = y[1 - j] + h[j]") == "y = i32[1, 2, 2, 1]");
  CHECK(with("routine start { y[0] = 1 } routine shift { y[i] = pad(y[i - 1], 0) }") == "y = i32[0, 1, 0, 0]");
}

TEST_CASE("a scalar is not taken for an index") {
  const auto with = [](const std::string& statements) {
    return run("in x: i32[N]; out y: i32[N]\nn = 1; " + statements, "x = i32[2, 4]");
  };
  CHECK(with("y[n] = x[n] // 2") ==
        "2:10: n is a scalar, not an index, so this would write y at one position only; give the index a name of its "
        "own, or if one position is meant, set y to zeros first");
  CHECK(with("y[x[n] // 4] += x[n]").starts_with("2:12: n is a scalar"));
  CHECK(with("y[n] += pad(x[n], 0)").starts_with("2:10: n is a scalar"));
  CHECK(with("t[i, n] = x[i] * x[n]; y[i] = 0").starts_with("2:13: n is a scalar"));
  CHECK(with("y[i] = 0; y[n] = x[n]") == "y = i32[0, 4]");
  CHECK(with("y[n] = n") == "y = i32[0, 1]");
  CHECK(run("in x; index n < 2; out y: i32[2]; y[n] = x[n]", "x = i32[2, 4]; n = 1") == "y = i32[0, 4]");
}

TEST_CASE("a condition in a subscript is not taken for a range or a mask") {
  const auto with = [](const std::string& statement) {
    return run("in x: i32[N]; out y: i32[N]; out bins: i32[2]; bins[0] = 0; y[0] = 0\n" + statement,
               "x = i32[1, 2, 3]");
  };
  CHECK(with("y[(i < N - 2) + 1] = x[i]") ==
        "2:4: this condition counts as 0 or 1, and is neither a range nor a mask; a range is a whole subscript, as in "
        "y[i < N], and a mask goes on the right: where(condition, value, y[i])");
  for (const char* statement : {"y[(i < N - 2) + 1] += x[i]", "y[i <= 1] = x[i]", "y[0 < i and i < 2] += x[i]",
                                "y[x[i] > 1] += 1", "bins[x[i] > 1] = 1", "m[i] = x[i] > 1; y[m[i]] = 0"}) {
    CAPTURE(statement);
    CHECK(with(statement).find("neither a range nor a mask") != std::string::npos);
  }
  CHECK(with("y[i + 1] = 0").find("a range can be written only on a whole subscript") != std::string::npos);
  CHECK(with("y[0] = sum[i](x[x[i] > 1])").starts_with("2:17: this condition counts as 0 or 1, and is not a mask"));
  CHECK(with("bins[1] = 7; y[i] = bins[x[i] > 1] + x[i64(x[i] > 2)]") == "bins = i32[0, 7]; y = i32[1, 8, 9]");
  CHECK(with("y[0] = x[-1]").ends_with("a negative one does not count from the end"));
  CHECK(with("bins[i >= 1] += x[i]; y[i64(x[i] > 1)] += 1") == "bins = i32[1, 5]; y = i32[1, 2, 0]");
}

TEST_CASE("only arrays with values are read, and inputs are not written") {
  CHECK(run("in x; x = 1") == "1:7: x is an input, which is read-only; declare it as an inout to update it");
  CHECK(run("in image; out y; y = imag[0]") == "1:22: unknown array 'imag'; did you mean 'image'?");
  CHECK(run("out y; y = t[0]; t[i < 1] = 1") == "1:12: t is read before it is assigned");
  CHECK(run("out y; y = y + 1") == "1:12: y is read before it is assigned");
  CHECK(run("out y; tmp t: f32; y = t") == "1:24: t is never assigned");
}

TEST_CASE("an out passes from the routine that first writes it to later ones") {
  CHECK(run("out g: i32[2]\nroutine a { g[0] = 5 }\nroutine b\n{\n g[i] += 1\n}") == "g = i32[6, 1]");
  CHECK(run("out g; routine a { g = 2 } routine b { g *= 3 }") == "g = i64(6)");
  CHECK(run("out g, y: i32; routine a { y = g } routine b { g = 1 }")
            .starts_with("1:32: g is first written by the later routine b"));
}

TEST_CASE("an intermediate belongs to one routine") {
  CHECK(run("out y; tmp t: i32; routine a { t += 5 } routine b { t += 1; y = t }") == "y = i32(1)");
  CHECK(run("out y; routine a { t = 1 } routine b { t[i < 2] = 0.5; y = t[1] }") == "y = f32(0.5)");
  CHECK(run("out y; routine a { t = 1 } routine b { y = t }") ==
        "1:44: t is an intermediate of routine a; declare it as an out to pass it on");
}

TEST_CASE("routines are distinct, flat, and hold every assignment") {
  CHECK(run("routine a {} routine a {}") == "1:22: there is already a routine a");
  CHECK(run("routine a { routine b {} }") == "1:13: routines do not nest; is a '}' missing?");
  CHECK(run("t = 1; routine a {}") == "1:1: in a program with routines, every assignment goes inside one");
}

}  // namespace arrayjit::example
