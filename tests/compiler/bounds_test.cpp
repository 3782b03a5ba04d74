// If the interpreter's bounds were too generous, the random programs would pass whatever the compiler did.

#include <doctest/doctest.h>

#include <limits>

#include "arrays.hpp"
#include "compiler/execute.hpp"

namespace arrayjit::testing {
namespace {

/// What `y` may be, given a vector `x`.
class Allowed {
public:
  Allowed(const std::string& statements, const std::vector<float>& x) {
    const language::Program program = checked("in x: f32[" + std::to_string(x.size()) + "]; out y; " + statements);
    y_ = oracle::permitted_results(program, {{"x", array_of(x)}}).at("y").at(0);
  }

  bool has(float value) const { return y_.permits(oracle::real(value, DType::f32)); }
  bool is_only(float value) const { return y_.leeway == oracle::Leeway::none && has(value); }
  bool is_open() const { return y_.leeway == oracle::Leeway::any; }

private:
  oracle::Bounded y_;
};

TEST_CASE("the interpreter leaves no room where no order of terms rounds") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(Allowed("y = sum[i](x[i] * x[i])", {3, -0.25F, 100}).is_only(10009.0625F));
  CHECK(Allowed("y = prod[i](x[i])", {3, -0.25F, 100}).is_only(-75));
  CHECK(Allowed("y = sum[i](x[i])", {0.1F, infinity, 7}).is_only(infinity));
  CHECK(Allowed("y = sum[i](x[i])", {-0.0F, -0.0F}).is_only(0));
  CHECK(Allowed("y = sqrt(x[0] / x[1])", {1, 3}).is_only(0.57735026F));
}

TEST_CASE("the interpreter lets a sum be reordered, but not lose a term") {
  for (const char* statements : {"y = sum[i](x[i])", "y[j < 1] = f32(0); y[i // 4] += x[i]"}) {
    const Allowed sum(statements, {0x1p24F, 1, 1, 100});
    CHECK(sum.has(0x1p24F + 100));
    CHECK(sum.has(0x1p24F + 102));
    CHECK_FALSE(sum.has(0x1p24F + 2));
  }
}

TEST_CASE("the interpreter lets a product be fused with an add, unless it has a name") {
  const std::vector<float> x{1 + 0x1p-12F, 1 + 0x1p-11F};
  const Allowed fused("y = x[0] * x[0] - x[1]", x);
  CHECK(fused.has(0));
  CHECK(fused.has(0x1p-24F));
  CHECK_FALSE(fused.has(0x1p-22F));
  CHECK(Allowed("t = x[0] * x[0]; y = t - x[1]", x).is_only(0));
}

TEST_CASE("the interpreter gives a math function 4 ULP, and follows them") {
  const Allowed power("y = exp2(x[0]) - 8", {3});
  CHECK(power.has(4 * 0x1p-20F));
  CHECK_FALSE(power.has(6 * 0x1p-20F));
  CHECK(Allowed("y = f32(exp2(x[0]) < 9)", {3}).is_only(1));
  CHECK(Allowed("y = f32(exp2(x[0]) < 8)", {3}).is_open());
}

TEST_CASE("the interpreter lets either zero be the greater") {
  const Allowed zero("y = max(x[0], x[1])", {0, -0.0F});
  CHECK(zero.has(0));
  CHECK(zero.has(-0.0F));
  CHECK_FALSE(zero.has(std::numeric_limits<float>::denorm_min()));
  CHECK(Allowed("y = relu(exp2(x[0]) - 8)", {3}).has(-0.0F));
}

}  // namespace
}  // namespace arrayjit::testing
