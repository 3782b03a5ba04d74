#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numbers>
#include <optional>
#include <random>

#include "compiler/elementwise/floats.hpp"
#include "harness.hpp"

namespace arrayjit::test {
namespace {

using language::Op;
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64, "the reference must be more precise than f64");

constexpr double allowed_ulps = 4;
constexpr std::uint64_t rows_per_batch = 1 << 14;

struct MathFunction {
  Op op;
  Exact (*reference)(Exact, Exact);
  double f32_reach;  ///< The function does all that is interesting below this size.
  double f64_reach;

  std::size_t arity() const { return op == Op::power ? 2 : language::traits_of(op).arity; }
};

Exact log_add_exp(Exact x, Exact y) { return std::max(x, y) + std::log1p(x == y ? 1 : std::exp(-std::abs(x - y))); }

/// Where a function is a difference that cancels, the error of a smaller result is in the last place of this.
Exact least_scale(Op op, Exact x) {
  if (op == Op::lgamma && x < -2) return std::max<Exact>(2, std::lgamma(-x));
  return op == Op::logaddexp ? 1 : 0;
}

const auto math_functions = std::to_array<MathFunction>({
    {Op::exp, [](Exact x, Exact) { return std::exp(x); }, 110, 760},
    {Op::exp2, [](Exact x, Exact) { return std::exp2(x); }, 160, 1100},
    {Op::expm1, [](Exact x, Exact) { return std::expm1(x); }, 90, 715},
    {Op::log, [](Exact x, Exact) { return std::log(x); }, 20, 20},
    {Op::log2, [](Exact x, Exact) { return std::log2(x); }, 20, 20},
    {Op::log1p, [](Exact x, Exact) { return std::log1p(x); }, 20, 20},
    {Op::sin, [](Exact x, Exact) { return std::sin(x); }, 0x1p18, 0x1p31},
    {Op::cos, [](Exact x, Exact) { return std::cos(x); }, 0x1p18, 0x1p31},
    {Op::tan, [](Exact x, Exact) { return std::tan(x); }, 0x1p18, 0x1p31},
    {Op::atan2, [](Exact y, Exact x) { return std::atan2(y, x); }, 1, 1},
    {Op::tanh, [](Exact x, Exact) { return std::tanh(x); }, 10, 21},
    {Op::erf, [](Exact x, Exact) { return std::erf(x); }, 5, 7},
    {Op::sigmoid, [](Exact x, Exact) { return 1 / (1 + std::exp(-x)); }, 110, 760},
    {Op::power, [](Exact x, Exact y) { return std::pow(x, y); }, 110, 760},
    {Op::asin, [](Exact x, Exact) { return std::asin(x); }, 1, 1},
    {Op::acos, [](Exact x, Exact) { return std::acos(x); }, 1, 1},
    {Op::atan, [](Exact x, Exact) { return std::atan(x); }, 20, 20},
    {Op::sinh, [](Exact x, Exact) { return std::sinh(x); }, 91, 715},
    {Op::cosh, [](Exact x, Exact) { return std::cosh(x); }, 91, 715},
    {Op::asinh, [](Exact x, Exact) { return std::asinh(x); }, 20, 20},
    {Op::acosh, [](Exact x, Exact) { return std::acosh(x); }, 20, 20},
    {Op::atanh, [](Exact x, Exact) { return std::atanh(x); }, 1, 1},
    {Op::log10, [](Exact x, Exact) { return std::log10(x); }, 20, 20},
    {Op::cbrt, [](Exact x, Exact) { return std::cbrt(x); }, 20, 20},
    {Op::erfc, [](Exact x, Exact) { return std::erfc(x); }, 11, 28},
    {Op::lgamma, [](Exact x, Exact) { return std::lgamma(x); }, 20, 20},
    {Op::softplus, [](Exact x, Exact) { return log_add_exp(x, 0); }, 110, 760},
    {Op::logaddexp, log_add_exp, 20, 40},
    {Op::hypot, [](Exact x, Exact y) { return std::hypot(x, y); }, 20, 20},
    {Op::copysign, [](Exact x, Exact y) { return std::copysign(x, y); }, 1, 1},
});

/// Arguments for one function: first the edges, and then a mixture of all bit patterns and the hard places.
class Arguments {
public:
  Arguments(const MathFunction& function, DType type)
      : function_(function), type_(type), reach_(type == DType::f32 ? function.f32_reach : function.f64_reach) {}

  std::vector<Column> edges() const {
    Column values = edge_values(type_);
    // Where exponentials overflow, turn subnormal and vanish.
    const compiler::FloatFormat format = compiler::format_of(type_);
    for (const int exponent : {format.bias() + 1, 1 - format.bias(), -format.bias() - format.fraction_bits}) {
      for (const double unit : {1.0, std::numbers::ln2}) {
        const Bits centre = bits_of(type_, exponent * unit);
        values.insert(values.end(), {centre - 1, centre, centre + 1});
      }
    }
    for (Bits& value : values) value = quieted(value);
    return combinations(std::vector(function_.arity(), values));
  }

  std::vector<Column> next_batch() {
    std::vector<Column> columns(function_.arity());
    for (std::uint64_t row = 0; row < rows_per_batch; ++row, ++count_) {
      columns[0].push_back(quieted(first()));
      if (columns.size() > 1) columns[1].push_back(quieted(second(real_of(type_, columns[0].back()))));
    }
    return columns;
  }

private:
  static constexpr std::uint64_t kinds = 6;

  /// C does not say whether 1 to the power of a signalling NaN, or one to the power of 0, is 1. Libraries differ.
  Bits quieted(Bits x) const {
    return function_.op == Op::power && std::isnan(real_of(type_, x)) ? bits_of(type_, std::nan("")) : x;
  }

  double within(double size) { return size * (std::ldexp(static_cast<double>(random_()), -63) - 1); }

  double size_between(double low, double high) { return low * std::pow(high / low, std::abs(within(1))); }

  Bits first() {
    const std::uint64_t n = count_ / kinds;
    switch (count_ % kinds) {
      case 0: return scattered_bits(type_, n);
      case 1: return bits_of(type_, within(reach_));
      case 2: return bits_of(type_, within(2));
      case 3: return bits_of(type_, within(size_between(1e-3, reach_)));
      case 4: return bits_of(type_, 1 + within(size_between(1e-15, 1)));
      default: return bits_of(type_, static_cast<double>(n * std::numbers::pi_v<Exact> / 2));
    }
  }

  Bits second(double x) {
    if (random_() % 4 == 0) return scattered_bits(type_, random_());
    if (function_.op != Op::power) return bits_of(type_, x * within(4));
    // Powers that are mostly neither zero, infinite nor NaN.
    const double y = within(reach_) / std::log(std::abs(x));
    return bits_of(type_, x < 0 ? std::round(y) : y);
  }

  const MathFunction& function_;
  DType type_;
  double reach_;
  std::uint64_t count_ = 0;
  std::mt19937_64 random_;
};

/// In units of the spacing of floats at `exact`. It is infinite for a wrong sign, even of zero, and for a NaN, an
/// infinity or a zero that should not be there or should. The spacing is no less than at `floor`.
double ulp_error(DType type, Bits result, Exact exact, Exact floor) {
  constexpr double wrong = std::numeric_limits<double>::infinity();
  const double value = real_of(type, result);
  if (std::isnan(value) || std::isnan(exact)) return std::isnan(value) == std::isnan(exact) ? 0 : wrong;
  if (std::abs(exact) >= floor && std::signbit(value) != std::signbit(exact)) return wrong;
  if (exact == 0 && floor == 0) return value == 0 ? 0 : wrong;
  const double rounded = type == DType::f32 ? static_cast<float>(exact) : static_cast<double>(exact);
  if (std::isinf(value) || std::isinf(rounded)) return value == rounded ? 0 : wrong;
  const compiler::FloatFormat format = compiler::format_of(type);
  const int exponent = std::max(std::ilogb(std::max(std::abs(exact), floor)), 1 - format.bias());
  return static_cast<double>(std::ldexp(std::abs(value - exact), format.fraction_bits - exponent));
}

/// A form whose error is measured, and what it has shown so far for one function.
struct Measured {
  const char* name;
  Kernels kernels;
  std::optional<Kernels> scalar_twin;
  double worst = 0;
  std::string worst_at = {};
  std::string twin_differs_at = {};

  void measure(std::size_t position, DType type, std::span<const Column> inputs, std::span<const Exact> exact) {
    const Column results = kernels.run(position, inputs);
    const Column twins = scalar_twin ? scalar_twin->run(position, inputs) : results;
    for (std::size_t row = 0; row < results.size(); ++row) {
      if (!is_same(type, results[row], twins[row])) twin_differs_at = describe_row(inputs, row);
      const Exact floor = least_scale(math_functions[position].op, real_of(type, inputs[0][row]));
      if (const double error = ulp_error(type, results[row], exact[row], floor); error > worst) {
        worst = error;
        worst_at = describe_row(inputs, row);
      }
    }
  }
};

std::vector<Exact> exact_results(const MathFunction& function, DType type, std::span<const Column> inputs) {
  std::vector<Exact> exact(inputs.front().size());
  for (std::size_t row = 0; row < exact.size(); ++row) {
    exact[row] = function.reference(real_of(type, inputs.front()[row]), real_of(type, inputs.back()[row]));
  }
  return exact;
}

/// With $ARRAYJIT_TEST_SAMPLES, takes that many arguments for each function and prints the errors.
void sweep_math(DType type) {
  const char* const asked = std::getenv("ARRAYJIT_TEST_SAMPLES");
  const std::uint64_t samples = asked != nullptr ? std::stoull(asked) : rows_per_batch;
  std::vector<Formula> formulas(math_functions.size());
  std::transform(math_functions.begin(), math_functions.end(), formulas.begin(),
                 [&](const MathFunction& f) { return operation(f.op, std::vector(f.arity(), type), type); });
  const std::array<Measured, 3> fresh{{
      {fused_vectors.name, Kernels(fused_vectors, formulas), Kernels(fused_scalars, formulas)},
      {plain_vectors.name, Kernels(plain_vectors, formulas), Kernels(plain_scalars, formulas)},
      {scalar_target.name, Kernels(scalar_target, formulas), std::nullopt},
  }};

  for (std::size_t position = 0; position < formulas.size(); ++position) {
    std::array forms = fresh;
    const auto measure_all = [&](std::span<const Column> inputs) {
      const std::vector<Exact> exact = exact_results(math_functions[position], type, inputs);
      for (Measured& form : forms) form.measure(position, type, inputs, exact);
    };
    Arguments arguments(math_functions[position], type);
    measure_all(arguments.edges());
    for (std::uint64_t done = 0; done < samples; done += rows_per_batch) measure_all(arguments.next_batch());

    for (const Measured& form : forms) {
      const std::string what = fmt::format("{}; {}", formulas[position].name, form.name);
      if (asked != nullptr) fmt::print("{:<44} {:.2f} ULP at {}\n", what, form.worst, form.worst_at);
      CHECK_MESSAGE(form.worst <= allowed_ulps, what, " at ", form.worst_at);
      CHECK_MESSAGE(form.twin_differs_at.empty(), what, " differs from scalars at ", form.twin_differs_at);
    }
  }
}

TEST_CASE("f32 math is within 4 ULP, and the same in vectors and scalars") { sweep_math(DType::f32); }

TEST_CASE("f64 math is within 4 ULP, and the same in vectors and scalars") { sweep_math(DType::f64); }

/// A function's value at a point where it must be exact.
struct Landmark {
  Op op;
  std::vector<double> arguments;
  double value;
};

std::vector<Landmark> landmarks() {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<Landmark> all{
      {Op::exp, {0}, 1},          {Op::expm1, {-100}, -1},     {Op::cos, {0}, 1},
      {Op::tanh, {25}, 1},        {Op::tanh, {-infinity}, -1}, {Op::erf, {6}, 1},
      {Op::erf, {-infinity}, -1}, {Op::sigmoid, {0}, 0.5},     {Op::sigmoid, {50}, 1},
  };
  for (const Op op : {Op::cosh, Op::erfc}) all.push_back({op, {0}, 1});
  for (const Op op : {Op::acos, Op::acosh, Op::lgamma}) all.push_back({op, {1}, 0});
  all.insert(all.end(), {{Op::lgamma, {2}, 0},
                         {Op::erfc, {-6}, 2},
                         {Op::softplus, {50}, 50},
                         {Op::asin, {1}, std::numbers::pi / 2},
                         {Op::acos, {-1}, std::numbers::pi},
                         {Op::logaddexp, {1e-20, -infinity}, 1e-20}});
  for (int n = -37; n < 39; ++n) all.push_back({Op::log10, {std::pow(10, n)}, 1.0 * n});
  for (int n = 2; n < 256; ++n) {
    all.push_back({Op::cbrt, {-1.0 * n * n * n}, -1.0 * n});
    all.push_back({Op::hypot, {3.0 * n, 4.0 * n}, 5.0 * n});
  }
  for (int n = -149; n < 128; ++n) {
    all.push_back({Op::exp2, {1.0 * n}, std::ldexp(1, n)});
    all.push_back({Op::log2, {std::ldexp(1, n)}, 1.0 * n});
    all.push_back({Op::power, {2, 1.0 * n}, std::ldexp(1, n)});
  }
  for (int base = 2; base < 1000; ++base) {
    all.push_back({Op::power, {1.0 * base * base, 0.5}, 1.0 * base});
    int n = 1;
    for (std::int64_t power = -base; std::abs(power) < 1 << 24; power *= -base) {
      all.push_back({Op::power, {-1.0 * base, 1.0 * n++}, static_cast<double>(power)});
    }
  }
  return all;
}

TEST_CASE("math gives the round numbers that people compare with") {
  for (const DType type : {DType::f32, DType::f64}) {
    std::vector<Op> ops;
    std::vector<Formula> formulas;
    for (const auto& [op, arguments, value] : landmarks()) {
      if (std::ranges::count(ops, op) > 0) continue;
      ops.push_back(op);
      formulas.push_back(operation(op, std::vector(arguments.size(), type), type));
    }
    for (const Form& form : {fused_scalars, plain_scalars}) {
      const Kernels kernels(form, formulas);
      for (const Landmark& landmark : landmarks()) {
        const std::size_t position = std::find(ops.begin(), ops.end(), landmark.op) - ops.begin();
        std::vector<Column> inputs;
        inputs.reserve(landmark.arguments.size());
        for (const double argument : landmark.arguments) inputs.push_back({bits_of(type, argument)});
        INFO(formulas[position].name, " at ", landmark.arguments.front(), ", ", landmark.arguments.back());
        CHECK(kernels.run(position, inputs).front() == bits_of(type, landmark.value));
      }
    }
  }
}

}  // namespace
}  // namespace arrayjit::test
