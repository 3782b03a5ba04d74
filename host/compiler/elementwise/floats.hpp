#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <span>
#include <vector>

#include "compiler/ir/value.hpp"
#include "compiler/target.hpp"

/// What operations on floats are made from.
namespace arrayjit::compiler {

inline constexpr double float_infinity = std::numeric_limits<double>::infinity();

/// How a float type spends its bits.
struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;  ///< If not, the top exponent holds numbers, and only all ones is NaN.

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  int sign_position() const { return exponent_bits + fraction_bits; }
  std::uint64_t sign_bit() const { return std::uint64_t{1} << sign_position(); }
  /// The bits of the smallest normal number, and the step from one exponent to the next.
  std::uint64_t smallest_normal() const { return std::uint64_t{1} << fraction_bits; }
  std::uint64_t infinity() const { return sign_bit() - smallest_normal(); }
  /// The bits of the first magnitude that is not finite.
  std::uint64_t overflow() const { return has_infinity ? infinity() : sign_bit() - 1; }
  /// Adding this to a small number rounds that to an integer, which the low bits of the sum then hold.
  double rounder() const { return 1.5 * static_cast<double>(smallest_normal()); }
};

FloatFormat format_of(DType type);
FloatFormat format_of(ir::Value x);

/// The numbers that an algorithm uses for each type.
struct Table {
  std::initializer_list<double> f32;
  std::initializer_list<double> f64;

  std::span<const double> operator()(ir::Value x) const { return x.type().element == DType::f32 ? f32 : f64; }
};

// The same bits, as another type of the same width.
ir::Value as_unsigned(ir::Value x);
ir::Value as_signed(ir::Value x);
ir::Value as_float(ir::Value bits);

/// A constant with the type of `model`.
ir::Value real_like(ir::Value model, double number);
ir::Value is_nan(ir::Value x);
ir::Value magnitude(ir::Value x);
/// `x`, negated where the sign bit of `source`, a float or an integer, is set.
ir::Value flip_sign(ir::Value x, ir::Value source);
/// NaN stays NaN.
ir::Value clamp(ir::Value x, double low, double high);

/// `a * b + c`, rounded once or twice as is faster.
ir::Value mul_add(ir::Operand a, ir::Operand b, ir::Operand c, const Target& target);
ir::Value polynomial(ir::Value x, const Table& coefficients, const Target& target);
/// `x + x^3 P(x^2)`.
ir::Value odd_polynomial(ir::Value x, const Table& tail, const Target& target);

/// `usual`, but what `rare` gives in the lanes where `condition` holds. `rare` runs only if there are any.
std::vector<ir::Value> patch_rare(ir::Value condition, const std::vector<ir::Value>& usual,
                                  const std::function<std::vector<ir::Value>()>& rare);
ir::Value patch_rare(ir::Value condition, ir::Value usual, const std::function<ir::Value()>& rare);

/// An instruction that exists only for scalars, on each lane in turn. `b`, if given, has the lanes of `a`.
ir::Value call_by_lane(aj_op op, ir::Value a, ir::Value b = {});

}  // namespace arrayjit::compiler
