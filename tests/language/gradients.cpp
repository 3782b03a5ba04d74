#include "example.hpp"

namespace arrayjit::example {

TEST_CASE("a grad is by an element of a float array, and has the type that this computes in") {
  const auto slope = [](const std::string& given) {
    return run("in x; out g; loss = sum[i](x[i] ** 3); g[i] = grad(loss, x[i])", given);
  };
  CHECK(slope("x = f32[1, -2, 0]") == "g = f32[3, 12, 0]");
  CHECK(slope("x = f64[0.5]") == "g = f64[0.75]");
  CHECK(slope("x = f16[3]") == "g = f32[27]");
  CHECK(run("in x; out g; y = x * x; g = grad(y, x) + grad(y, y)", "x = f32(3)") == "g = f32(7)");
}

TEST_CASE("the subscripts in a grad are like any others") {
  const auto slope = [](const std::string& statement) {
    return run("in x: f32[N]; in k; out g; loss = sum[i](x[i] * x[i])\n" + statement, "x = f32[1, 2]; k = i32[1, 2]");
  };
  CHECK(slope("g[i < N] = grad(loss, x[N - 1 - i])") == "g = f32[4, 2]");
  CHECK(slope("g = grad(loss, x[k[0]])") == "g = f32(4)");
  CHECK(slope("g = grad(loss, x[k[1]])").find("out of range") != std::string::npos);
  CHECK(slope("g = grad(loss, x[2])").find("out of range") != std::string::npos);
  CHECK(slope("g = grad(loss, x)").starts_with("2:16: x has axes, so it needs subscripts"));
}

TEST_CASE("a grad sees the values that its loss was computed from") {
  const std::string given = "x = f32[1, 2]";
  CHECK(run("inout x; loss = prod[i](x[i]); x[i] = 0; x[i] -= grad(loss, x[i])", given) == "x = f32[-2, -1]");
  CHECK(run("in x; out g; t[i] = x[i]; t[0] = 3 * t[1]; loss = prod[i](t[i]); g[i] = grad(loss, t[i])", given) ==
        "g = f32[2, 6]");
  CHECK(run("in x; out h; f = sum[i](x[i] ** 3); s = sum[i](grad(f, x[i])); h[i] = grad(s, x[i])", given) ==
        "h = f32[6, 12]");
}

TEST_CASE("a grad takes a float scalar and an element of a float array") {
  const auto refusal = [](const std::string& call) {
    return run("in x; in n; in z; out g; loss = sum[i](x[i]); count = n[0]; wave = z[0]\ng[i < 1] = " + call,
               "x = f32[1]; n = i32[1]; z = c64[1+0j]");
  };
  const std::string usage = "grad takes the name of a scalar and an element of an array: grad(loss, w[i])";
  CHECK(refusal("grad(loss)") == "2:12: grad takes 2 arguments, not 1");
  CHECK(refusal("grad(2 * loss, x[i])") == "2:17: " + usage);
  CHECK(refusal("grad(loss, -x[i])") == "2:23: " + usage);
  CHECK(refusal("grad(loss, i)") == "2:23: " + usage);
  CHECK(refusal("grad(x[0], x[i])").starts_with("2:17: grad differentiates a scalar, and x has axes"));
  CHECK(refusal("grad(count, x[i])").starts_with("2:17: grad needs floats, but count is i32; cast it"));
  CHECK(refusal("grad(loss, n[i])").starts_with("2:23: grad needs floats, but n is i32; cast it"));
  CHECK(refusal("grad(wave, x[i])").starts_with("2:17: grad needs floats, but wave is c64; take real(...)"));
  CHECK(refusal("grad(loss, z[i])").starts_with("2:23: grad needs floats, but z is c64; make a complex array"));
}

TEST_CASE("a function may take a grad by its parameter, and the name is free") {
  const std::string given = "x = f32[1, 2]";
  CHECK(run("in x; out g\ndef slope(v) -> d { e = sum[i](v[i] * v[i]); d[i] = grad(e, v[i]) }\ng = slope(x)", given) ==
        "g = f32[2, 4]");
  CHECK(run("in x; out grad; loss = prod[i](x[i]); grad[i] = grad(loss, x[i])", given) == "grad = f32[2, 1]");
  CHECK(run("in x; out y; def grad(a, b) = a - b\ny = grad(x[0], 3)", given) == "y = f32(-2)");
}

}  // namespace arrayjit::example
