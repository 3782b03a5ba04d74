#include "example.hpp"

namespace arrayjit::example {

namespace {

bool collides(const std::string& subscripts) {
  const std::string declarations = "in a: f32[3, 2]; in ids: i32[3]; out y: f32[99, 99]\n";
  return checked(declarations + "y[" + subscripts + "] += a[i, j]").routines[0].statements.back().collides;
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
        "2:1: an element of y could be written twice, since its subscripts do not determine i; to add up the values, "
        "write '+='");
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
  CHECK(run("out y; y[i < 2] = i32(1); y[0] = 4294967298") == "y = i32[2, 1]");
  CHECK(run("out y; y[0] = 1").starts_with("1:10: only a bare index can give an axis of y its size"));
  CHECK(run("out y; y = 0; y += 0.5") ==
        "1:15: y is i64 and this value is a float; cast the value, or declare the type of y");
  CHECK(run("inout w; w = w / 2", "w = i32(3)").starts_with("1:10: w is i32 and this value is a float"));
  CHECK(run("out y: i32; y = 2.5") == "y = i32(2)");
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
