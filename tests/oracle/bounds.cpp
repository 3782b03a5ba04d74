#include "oracle/bounds.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/types.hpp"

namespace arrayjit::oracle {
namespace {

using language::Op;
using Operands = std::span<const Bounded>;

/// The language's 4, and the interpreter's own rounding.
constexpr double math_ulps = 4.5;
/// A few roundings of an angle up to 2 pi, times a radius up to 6.
constexpr double error_of_normal = 1e-5;

bool precedes(double a, double b) { return a < b || (a == b && std::signbit(a) && !std::signbit(b)); }

bool is_exact(const Bounded& x) { return x.leeway == Leeway::none; }
/// Whether it has one value, but for the sign of zero.
bool is_point(const Bounded& x) { return is_exact(x) || x.least == x.most; }
bool has_one_sign(const Bounded& x) { return std::signbit(x.low()) == std::signbit(x.high()); }

/// `x`, with room for another value too.
Bounded including(const Bounded& x, Scalar other) {
  if (x.permits(other)) return x;
  if (!is_float(other.type) || x.is_nan() || std::isnan(other.real())) return anything(x.value);
  return between(x.value, std::min(x.low(), other.real(), precedes), std::max(x.high(), other.real(), precedes));
}

/// Whether an operation has its extremes where its operands have theirs. Rounding never spoils that.
bool is_monotone(Op op, Operands x) {
  switch (op) {
    case Op::divide: return has_one_sign(x[1]);
    case Op::cosh:
    case Op::copysign: return has_one_sign(x[0]);
    case Op::hypot: return has_one_sign(x[0]) && has_one_sign(x[1]);
    case Op::lgamma: return x[0].low() > 1.5 || (x[0].low() > 0 && x[0].high() < 1.4);
    case Op::equal:
    case Op::not_equal: return x[0].is_nan() || x[1].is_nan() || x[0].high() < x[1].low() || x[1].high() < x[0].low();
    case Op::floor_divide:
    case Op::modulo:
    case Op::power:
    case Op::sin:
    case Op::cos:
    case Op::tan:
    case Op::atan2: return false;
    default: return true;
  }
}

/// `result`, with room for what the operation gives at each choice of its operands' bounds.
Bounded over_corners(Bounded result, Op op, Operands operands) {
  if (!is_monotone(op, operands) && !std::all_of(operands.begin(), operands.end(), is_point))
    return anything(result.value);
  for (unsigned choice = 0; choice < 1U << operands.size(); ++choice) {
    std::array<Scalar, 3> corner{};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const double end = (choice >> i & 1U) != 0 ? operands[i].high() : operands[i].low();
      corner[i] = {operands[i].value.type, std::bit_cast<std::uint64_t>(end)};
    }
    result = including(result, operate(op, std::span(corner).first(operands.size())));
  }
  // The one turning point.
  return op == Op::abs && !has_one_sign(operands[0]) ? including(result, real(0, result.value.type)) : result;
}

/// Of two zeros, `min` and `max` may give either.
Bounded with_tied_zeros(Bounded result, const Bounded& a, const Bounded& b) {
  const Scalar positive = real(0.0, result.value.type);
  const Scalar negative = real(-0.0, result.value.type);
  const bool may_tie = (a.permits(positive) && b.permits(negative)) || (a.permits(negative) && b.permits(positive));
  return may_tie ? including(including(result, positive), negative) : result;
}

bool may_round(const Bounded& a, const Bounded& b, double product) {
  if (!is_point(a) || !is_point(b)) return true;
  const double x = a.value.real();
  const double y = b.value.real();
  if (x == 0 || y == 0 || !std::isfinite(x) || !std::isfinite(y)) return false;
  constexpr double least_with_exact_residue = 0x1p-960;
  return std::abs(product) < least_with_exact_residue || std::fma(x, y, -product) != 0;
}

/// Where a function is a difference that can cancel, its error is in the last place of this, if its result is smaller.
double size_of_cancelling_terms(Op op, const Bounded& x) {
  if (op == Op::lgamma && x.low() < -2) return std::max(2.0, std::lgamma(-x.low()));
  return op == Op::logaddexp ? 1 : 0;
}

/// Zeros, infinities and NaN are as in C, in operands and in results.
Bounded with_math_error(Op op, const Bounded& result, Operands operands) {
  const auto is_special = [](const Bounded& x) {
    return is_point(x) && (x.value.real() == 0 || !std::isfinite(x.value.real()));
  };
  const bool stays = !std::isfinite(result.value.real()) || std::all_of(operands.begin(), operands.end(), is_special);
  if (stays) return result;
  const Bounded relative = widened(result, math_ulps);
  const double error =
      std::ldexp(math_ulps * size_of_cancelling_terms(op, operands[0]), 1 - Precision(result.value.type).digits);
  if (error == 0 || relative.leeway == Leeway::any) return relative;
  return between(result.value, std::min(relative.low(), result.low() - error),
                 std::max(relative.high(), result.high() + error));
}

}  // namespace

bool Bounded::is_nan() const { return leeway == Leeway::none && is_float(value.type) && std::isnan(value.real()); }

bool Bounded::permits(Scalar other) const {
  if (leeway == Leeway::none) return other.bits == value.bits || (is_nan() && std::isnan(other.real()));
  const double x = other.real();
  return leeway == Leeway::any || (!std::isnan(x) && !precedes(x, least) && !precedes(most, x));
}

Precision::Precision(DType type) {
  const int exponent_bits = type == DType::f64                          ? 11
                            : type == DType::f32 || type == DType::bf16 ? 8
                            : type == DType::f8e4m3                     ? 4
                                                                        : 5;
  digits = 8 * static_cast<int>(size_of(type)) - exponent_bits;
  most_exponent = (1 << (exponent_bits - 1)) - 1;
  least_exponent = 2 - most_exponent - digits;
  if (type == DType::f8e4m3) ++most_exponent;  // It has numbers where the others have infinity.
}

Bounded between(Scalar value, long double low, long double high) {
  const double least = std::min(real(low, value.type).real(), value.real(), precedes);
  const double most = std::max(real(high, value.type).real(), value.real(), precedes);
  if (!std::isfinite(least) || !std::isfinite(most) || !std::isfinite(value.real())) return anything(value);
  return {value, precedes(least, most) ? Leeway::some : Leeway::none, false, least, most};
}

Bounded widened(const Bounded& x, double ulps) {
  if (x.leeway == Leeway::any || x.is_nan()) return x;
  if (std::isinf(x.value.real())) return anything(x.value);
  const Precision precision(x.value.type);
  const auto moved = [&](double end, double direction) {
    const int exponent = std::max(std::ilogb(end), precision.least_exponent + precision.digits - 1);
    const long double beyond = end + std::ldexp(direction * ulps * 1.0L, exponent + 1 - precision.digits);
    return std::signbit(beyond) == std::signbit(end) ? beyond : std::copysign(0.0, end);
  };
  return between(x.value, moved(x.low(), -1), moved(x.high(), 1));
}

Bounded as_addend(const Bounded& x) { return x.is_rounded_product ? widened(x, 1) : x; }

Bounded cast(const Bounded& x, DType type) {
  const Bounded result{cast(x.value, type)};
  if (is_exact(x)) return result;
  if (x.leeway == Leeway::any || (type == DType::boolean && !has_one_sign(x) && !is_point(x)))
    return anything(result.value);
  return including(including(result, cast(real(x.least, x.value.type), type)), cast(real(x.most, x.value.type), type));
}

Bounded operate(Op op, Operands operands) {
  std::array<Scalar, 3> values{};
  Leeway leeway = Leeway::none;
  bool may_fuse = false;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    values[i] = operands[i].value;
    leeway = std::max(leeway, operands[i].leeway);
    may_fuse = may_fuse || operands[i].is_rounded_product;
  }
  Bounded result{operate(op, std::span(values).first(operands.size()))};
  // A NaN may have either sign.
  if (leeway == Leeway::any || (op == Op::copysign && operands[1].is_nan())) return anything(result.value);
  if (op == Op::normal)
    return between(result.value, result.value.real() - error_of_normal, result.value.real() + error_of_normal);
  if (!is_float(values[0].type)) return result;

  if (may_fuse && (op == Op::add || op == Op::subtract)) {
    const std::array addends{as_addend(operands[0]), as_addend(operands[1])};
    const bool overflowed = addends[0].leeway == Leeway::any || addends[1].leeway == Leeway::any;
    return overflowed ? anything(result.value) : over_corners(result, op, addends);
  }
  if (leeway == Leeway::some) result = over_corners(result, op, operands);
  if (op == Op::min || op == Op::max) return with_tied_zeros(result, operands[0], operands[1]);
  result.is_rounded_product = op == Op::multiply && may_round(operands[0], operands[1], result.value.real());
  constexpr std::array approximate{Op::power, Op::exp,     Op::exp2,   Op::expm1,    Op::log,      Op::log2,
                                   Op::log1p, Op::sin,     Op::cos,    Op::tan,      Op::atan2,    Op::tanh,
                                   Op::erf,   Op::sigmoid, Op::asin,   Op::acos,     Op::atan,     Op::sinh,
                                   Op::cosh,  Op::asinh,   Op::acosh,  Op::atanh,    Op::log10,    Op::cbrt,
                                   Op::hypot, Op::erfc,    Op::lgamma, Op::softplus, Op::logaddexp};
  return std::ranges::count(approximate, op) > 0 ? with_math_error(op, result, operands) : result;
}

}  // namespace arrayjit::oracle
