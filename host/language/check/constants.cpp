#include "language/check/constants.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "core/narrow.hpp"
#include "core/types.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {
namespace {

template <typename T>
std::optional<bool> fold_comparison(Op op, T a, T b) {
  switch (op) {
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    default: return std::nullopt;
  }
}

/// These three give nothing if the result has no room.
std::optional<Int128> exact_difference(Int128 a, Int128 b) {
  return __builtin_sub_overflow(a, b, &a) ? std::nullopt : std::optional(a);
}

std::optional<Int128> exact_product(Int128 a, Int128 b) {
  return __builtin_mul_overflow(a, b, &a) ? std::nullopt : std::optional(a);
}

std::optional<Int128> exact_power(Int128 base, Int128 exponent) {
  if (exponent == 0) return 1;
  std::optional<Int128> power = exact_power(base, exponent / 2);
  if (power) power = exact_product(*power, *power);
  return power && exponent % 2 == 1 ? exact_product(*power, base) : power;
}

std::optional<Int128> fold_integers(Op op, Int128 a, Int128 b) {
  const auto rounds_down = [&] { return a % b != 0 && (a < 0) != (b < 0); };
  switch (op) {
    case Op::negate: return exact_difference(0, a);
    case Op::abs: return a < 0 ? exact_difference(0, a) : a;
    case Op::sign: return std::clamp<Int128>(a, -1, 1);
    case Op::add: return __builtin_add_overflow(a, b, &a) ? std::nullopt : std::optional(a);
    case Op::subtract: return exact_difference(a, b);
    case Op::multiply: return exact_product(a, b);
    case Op::power: return exact_power(a, b);
    case Op::floor_divide: return b == 0 || b == -1 ? exact_product(a, b) : a / b - (rounds_down() ? 1 : 0);
    case Op::modulo: return b == 0 || b == -1 ? 0 : a % b + (rounds_down() ? b : 0);
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    default: throw std::logic_error("not an operation on integers");
  }
}

double floored_remainder(double a, double b) {
  const double remainder = std::fmod(a, b);
  if (remainder == 0) return std::copysign(0.0, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

double floored_quotient(double a, double b) {
  if (b == 0) return a / b;
  const double remainder = std::fmod(a, b);
  const double quotient = std::round((a - remainder) / b) - (remainder != 0 && (remainder < 0) != (b < 0) ? 1 : 0);
  return quotient == 0 ? std::copysign(0.0, a / b) : quotient;
}

double fold_reals(Op op, double a, double b, double c) {
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::sign: return a < 0 ? -1 : a > 0 ? 1 : std::abs(a);
    case Op::min: return std::isnan(b) ? b : std::min(a, b);
    case Op::max: return std::isnan(b) ? b : std::max(a, b);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::floor_divide: return floored_quotient(a, b);
    case Op::modulo: return floored_remainder(a, b);
    case Op::power: return std::pow(a, b);
    case Op::divide: return a / b;
    case Op::fma: return std::fma(a, b, c);
    case Op::sqrt: return std::sqrt(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::nearbyint(a);
    case Op::trunc: return std::trunc(a);
    case Op::exp: return std::exp(a);
    case Op::exp2: return std::exp2(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log2: return std::log2(a);
    case Op::log1p: return std::log1p(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::atan2: return std::atan2(a, b);
    case Op::tanh: return std::tanh(a);
    case Op::erf: return std::erf(a);
    case Op::sigmoid: return std::exp(std::min(a, 0.0)) / (1 + std::exp(-std::abs(a)));
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::log10: return std::log10(a);
    case Op::cbrt: return std::cbrt(a);
    case Op::hypot: return std::hypot(a, b);
    case Op::erfc: return std::erfc(a);
    case Op::copysign: return std::copysign(a, b);
    case Op::lgamma: {
      int sign = 0;  // std::lgamma writes it to a global variable.
      return lgamma_r(a, &sign);
    }
    case Op::softplus: return fold_reals(Op::logaddexp, a, 0, 0);
    case Op::logaddexp: return fold_reals(Op::max, a, b, 0) + std::log1p(a == b ? 1 : std::exp(-std::abs(a - b)));
    default: throw std::logic_error("not an operation on floats");
  }
}

bool is_complex_constant(const Constant& constant) { return std::holds_alternative<std::complex<double>>(constant); }

/// The products of a small whole power are exact more often than its logarithm is.
std::complex<double> complex_power(std::complex<double> base, std::complex<double> exponent) {
  const double times = std::abs(exponent.real());
  if (exponent == 0.0) return 1;
  if (exponent.imag() != 0 || times != std::trunc(times) || times > most_multiplied_complex_power)
    return std::pow(base, exponent);
  return multiply_out(exponent.real() < 0 ? 1.0 / base : base, static_cast<std::uint64_t>(times), std::multiplies{});
}

Constant fold_complex(Op op, std::complex<double> a, std::complex<double> b, std::complex<double> c) {
  switch (op) {
    case Op::select: return a != 0.0 ? b : c;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::negate: return -a;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return complex_power(a, b);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::complex: return std::complex<double>(a.real(), b.real());
    case Op::real: return a.real();
    case Op::imag: return a.imag();
    default: throw std::logic_error("not an operation on complex numbers");
  }
}

/// Nothing if the result has no room.
std::optional<Int128> fold_bits(Op op, Int128 a, Int128 b) {
  constexpr int digits = 127;
  switch (op) {
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::bit_not: return ~a;
    case Op::shift_left: return b < 0 || a == 0 ? 0 : b < digits ? exact_product(a, Int128{1} << b) : std::nullopt;
    case Op::shift_right: return a >> (b < 0 || b > digits ? digits : b);
    case Op::popcount:
      if (a != static_cast<std::int64_t>(a) && a != static_cast<std::uint64_t>(a)) return std::nullopt;
      return std::popcount(static_cast<std::uint64_t>(a));
    default: throw std::logic_error("not an operation on bits");
  }
}

Constant whole_constant(Int128 exact, Location place) {
  if (exact == static_cast<std::int64_t>(exact)) return static_cast<std::int64_t>(exact);
  return LargeInteger{static_cast<double>(exact), exact, place};
}

}  // namespace

double as_real(const Constant& constant) {
  if (const auto* real = std::get_if<double>(&constant)) return *real;
  if (const auto* large = std::get_if<LargeInteger>(&constant)) return large->real;
  if (const auto* complex = std::get_if<std::complex<double>>(&constant)) return complex->real();
  return static_cast<double>(*as_exact(constant));
}

std::complex<double> as_complex(const Constant& constant) {
  return is_complex_constant(constant) ? std::get<std::complex<double>>(constant) : as_real(constant);
}

std::optional<Int128> as_exact(const Constant& constant) {
  if (const auto* truth = std::get_if<bool>(&constant)) return *truth ? 1 : 0;
  if (const auto* whole = std::get_if<std::int64_t>(&constant)) return *whole;
  if (const auto* large = std::get_if<LargeInteger>(&constant)) return large->exact;
  return std::nullopt;
}

std::string spelling(const Constant& constant) {
  if (is_complex_constant(constant)) return fmt::format("{}{:+}j", as_real(constant), as_complex(constant).imag());
  const auto* whole = std::get_if<std::int64_t>(&constant);
  return whole != nullptr ? std::to_string(*whole) : fmt::format("{}", as_real(constant));
}

bool overflows(const Constant& constant, DType type) {
  if (is_complex(type))
    return overflows(as_real(constant), part_type(type)) || overflows(as_complex(constant).imag(), part_type(type));
  const double real = as_real(constant);
  if (std::isinf(real)) return type == DType::f8e4m3;
  if (type == DType::f64 || std::isnan(real)) return false;
  return !std::isfinite(type == DType::f32 ? static_cast<float>(real)
                                           : narrow_float_value(type, narrow_float_bits(type, real)));
}

bool needs_f64(const Constant& constant) {
  if (is_complex_constant(constant)) return needs_f64(as_real(constant)) || needs_f64(as_complex(constant).imag());
  const double real = as_real(constant);
  const auto rounded = static_cast<float>(real);
  return std::isfinite(real) && rounded != real && !std::isnormal(rounded);
}

Constant fold(Op op, std::span<const Constant> operands, const Source& source, Location place) {
  std::array<Constant, max_arity> padded;
  std::copy(operands.begin(), operands.end(), padded.begin());
  const auto& [a, b, c] = padded;
  const auto is_real = [](const Constant& operand) { return std::holds_alternative<double>(operand); };

  if (kind_of(op) == OpKind::parts || std::ranges::any_of(operands, is_complex_constant))
    return fold_complex(op, as_complex(a), as_complex(b), as_complex(c));
  if (op == Op::logical_and) return as_real(a) != 0 && as_real(b) != 0;
  if (op == Op::logical_or) return as_real(a) != 0 || as_real(b) != 0;
  if (op == Op::logical_not) return as_real(a) == 0;
  if (op == Op::select) {
    const Constant& chosen = as_real(a) != 0 ? b : c;
    if (is_real(b) || is_real(c)) return as_real(chosen);
    const auto* truth = std::get_if<bool>(&chosen);
    return truth != nullptr && b.index() != c.index() ? Constant{std::int64_t{*truth ? 1 : 0}} : chosen;
  }

  const bool are_exact = as_exact(a) && as_exact(b);
  if (kind_of(op) == OpKind::bits) {
    const std::optional<Int128> exact = are_exact ? fold_bits(op, *as_exact(a), *as_exact(b)) : std::nullopt;
    if (!exact) fail(source, place, "this integer constant is too large to compute");
    return whole_constant(*exact, place);
  }
  const std::optional<bool> truth =
      are_exact ? fold_comparison(op, *as_exact(a), *as_exact(b)) : fold_comparison(op, as_real(a), as_real(b));
  if (truth) return *truth;
  const double real = fold_reals(op, as_real(a), as_real(b), as_real(c));
  if (kind_of(op) == OpKind::real || is_real(a) || is_real(b)) return real;

  if (const auto exact = are_exact ? fold_integers(op, *as_exact(a), *as_exact(b)) : std::nullopt)
    return whole_constant(*exact, place);
  // A remainder or a small result would depend on the digits that f64 has dropped.
  if (!std::isfinite(real) || op == Op::modulo || std::abs(real) < 0x1p64)
    fail(source, place, "this integer constant is too large to compute");
  return LargeInteger{real, std::nullopt, place};
}

}  // namespace arrayjit::language
