#include "language/check/constants.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "core/narrow.hpp"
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
    default: throw std::logic_error("not an operation on floats");
  }
}

}  // namespace

Constant constant_of(const Literal& literal) {
  return std::visit([](auto number) { return Constant{number}; }, literal);
}

double as_real(const Constant& constant) {
  if (const auto* real = std::get_if<double>(&constant)) return *real;
  if (const auto* large = std::get_if<LargeInteger>(&constant)) return large->real;
  return static_cast<double>(*as_exact(constant));
}

std::optional<Int128> as_exact(const Constant& constant) {
  if (const auto* truth = std::get_if<bool>(&constant)) return *truth ? 1 : 0;
  if (const auto* whole = std::get_if<std::int64_t>(&constant)) return *whole;
  if (const auto* large = std::get_if<LargeInteger>(&constant)) return large->exact;
  return std::nullopt;
}

std::string spelling(const Constant& constant) {
  const auto* whole = std::get_if<std::int64_t>(&constant);
  return whole != nullptr ? std::to_string(*whole) : fmt::format("{}", as_real(constant));
}

bool overflows(const Constant& constant, DType type) {
  const double real = as_real(constant);
  if (type == DType::f64 || !std::isfinite(real)) return false;
  return std::isinf(type == DType::f32 ? static_cast<float>(real)
                                       : narrow_float_value(type, narrow_float_bits(type, real)));
}

bool needs_f64(const Constant& constant) {
  const double real = as_real(constant);
  const auto rounded = static_cast<float>(real);
  return std::isfinite(real) && rounded != real && !std::isnormal(rounded);
}

Constant fold(Op op, std::span<const Constant> operands, const Source& source, Location place) {
  std::array<Constant, max_arity> padded;
  std::copy(operands.begin(), operands.end(), padded.begin());
  const auto& [a, b, c] = padded;
  const auto is_real = [](const Constant& operand) { return std::holds_alternative<double>(operand); };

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
  const std::optional<bool> truth =
      are_exact ? fold_comparison(op, *as_exact(a), *as_exact(b)) : fold_comparison(op, as_real(a), as_real(b));
  if (truth) return *truth;
  const double real = fold_reals(op, as_real(a), as_real(b), as_real(c));
  if (kind_of(op) == OpKind::real || is_real(a) || is_real(b)) return real;

  if (const auto exact = are_exact ? fold_integers(op, *as_exact(a), *as_exact(b)) : std::nullopt) {
    if (*exact == static_cast<std::int64_t>(*exact)) return static_cast<std::int64_t>(*exact);
    return LargeInteger{static_cast<double>(*exact), exact, place};
  }
  // A remainder or a small result would depend on the digits that f64 has dropped.
  if (!std::isfinite(real) || op == Op::modulo || std::abs(real) < 0x1p64)
    fail(source, place, "this integer constant is too large to compute");
  return LargeInteger{real, std::nullopt, place};
}

}  // namespace arrayjit::language
