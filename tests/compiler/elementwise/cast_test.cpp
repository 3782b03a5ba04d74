#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "core/types.hpp"
#include "harness.hpp"

namespace arrayjit::test {
namespace {

std::vector<DType> all_types() {
  std::vector<DType> types;
  for (const TypeTraits& traits : type_traits) {
    if (!is_complex(traits.type)) types.push_back(traits.type);
  }
  return types;
}

Formula cast_formula(DType from, DType to) {
  return {
      fmt::format("{} to {}", name_of(from), name_of(to)), {from}, to, [=](std::span<const ir::Value> in, const auto&) {
        return compiler::emit_cast(in[0], from, to);
      }};
}

/// Each power of two, and the ties just above and below it at each float type's precision, with their neighbours.
/// Those hold every limit of a type, and every way to round wrongly or twice.
Column cast_inputs(DType type) {
  Column values = edge_values(type);
  if (type == DType::boolean) return values;
  const auto add_near = [&](long double size) {
    if (!is_float(type) && (size < 1 || size >= 0x1p64L)) return;
    for (const int sign : {1, -1}) {
      const Bits centre = bits_of(is_float(type) ? oracle::real(sign * size, type)
                                                 : oracle::integer(sign * static_cast<std::uint64_t>(size), type));
      for (const int step : {-1, 0, 1}) values.push_back(centre + step);
    }
  };
  for (int exponent = -151; exponent <= 128; ++exponent) {
    const bool far_from_limits = (exponent > -125 && exponent < -26) || (exponent > 65 && exponent < 127);
    if (far_from_limits) continue;
    add_near(std::ldexp(1.0L, exponent));
    for (const int digits : {1, 3, 4, 8, 11, 24, 53}) {
      for (const long double halves : {-0.5L, 1.0L, 3.0L})
        add_near(std::ldexp(1 + std::ldexp(halves, -digits), exponent));
    }
  }
  add_near(464);  // The tie between the greatest f8e4m3 and its NaN.
  for (std::uint64_t n = 0; n < 1000; ++n) values.push_back(scattered_bits(type, n));
  return values;
}

void check_cast(const Kernels& kernels, std::size_t position, const Column& inputs) {
  const DType to = kernels.formulas()[position].output;
  check_rows(kernels, position, {&inputs, 1}, [&](auto operands) { return oracle::cast(operands[0], to); });
}

TEST_CASE("every cast rounds once, saturates or wraps as the oracle does") {
  std::vector<Formula> formulas;
  std::vector<Column> inputs;
  for (const DType from : all_types()) {
    inputs.push_back(cast_inputs(from));
    for (const DType to : all_types()) formulas.push_back(cast_formula(from, to));
  }
  for (const Form& form : {fused_vectors, fused_scalars, scalar_target}) {
    INFO(std::string(form.name));
    const Kernels kernels(form, formulas);
    for (std::size_t at = 0; at < formulas.size(); ++at) check_cast(kernels, at, inputs[at / inputs.size()]);
  }
}

TEST_CASE("every narrow float widens exactly") {
  const std::vector formulas{cast_formula(DType::f8e5m2, DType::f32), cast_formula(DType::f16, DType::f32),
                             cast_formula(DType::bf16, DType::f32), cast_formula(DType::f8e4m3, DType::f32)};
  const Kernels kernels(fused_vectors, formulas);
  for (std::size_t at = 0; at < formulas.size(); ++at) {
    Column patterns(std::size_t{1} << (8 * size_of(formulas[at].inputs[0])));
    std::iota(patterns.begin(), patterns.end(), 0);
    check_cast(kernels, at, patterns);
  }
}

}  // namespace
}  // namespace arrayjit::test
