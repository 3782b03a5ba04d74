#include "language/check/constants.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

namespace arrayjit::language {
namespace {

template <typename T>
std::optional<Constant> fold_ordering(Op op, T a, T b) {
  switch (op) {
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::min: return std::isnan(b) ? b : std::min(a, b);
    case Op::max: return std::isnan(b) ? b : std::max(a, b);
    case Op::sign: return a < 0 ? T{-1} : a > 0 ? T{1} : std::abs(a);
    default: return std::nullopt;
  }
}

std::uint64_t wrapping_power(std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) result *= base;
  }
  return result;
}

std::uint64_t fold_integers(Op op, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  switch (op) {
    case Op::negate: return -x;
    case Op::abs: return a < 0 ? -x : x;
    case Op::add: return x + y;
    case Op::subtract: return x - y;
    case Op::multiply: return x * y;
    case Op::power: return wrapping_power(x, y);
    case Op::floor_divide: return b == 0 || b == -1 ? x * y : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    case Op::modulo: return b == 0 ? 0 : x - y * fold_integers(Op::floor_divide, a, b);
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

double as_real(const Constant& constant) {
  return std::visit([](auto number) { return static_cast<double>(number); }, constant);
}

std::int64_t as_integer(const Constant& constant) {
  return std::visit([](auto number) { return static_cast<std::int64_t>(number); }, constant);
}

Constant fold(Op op, std::span<const Constant> operands) {
  std::array<Constant, 3> padded;
  std::copy(operands.begin(), operands.end(), padded.begin());
  const auto& [a, b, c] = padded;
  const bool is_real = op >= Op::divide || std::any_of(padded.begin(), padded.end(), [](const Constant& operand) {
                         return std::holds_alternative<double>(operand);
                       });

  if (op == Op::logical_and) return as_real(a) != 0 && as_real(b) != 0;
  if (op == Op::logical_or) return as_real(a) != 0 || as_real(b) != 0;
  if (op == Op::logical_not) return as_real(a) == 0;
  if (op == Op::select) {
    const Constant& chosen = as_real(a) != 0 ? b : c;
    if (b.index() == c.index()) return chosen;
    return is_real ? Constant{as_real(chosen)} : Constant{as_integer(chosen)};
  }
  if (is_real) {
    if (const auto ordered = fold_ordering(op, as_real(a), as_real(b))) return *ordered;
    return fold_reals(op, as_real(a), as_real(b), as_real(c));
  }
  if (const auto ordered = fold_ordering(op, as_integer(a), as_integer(b))) return *ordered;
  return static_cast<std::int64_t>(fold_integers(op, as_integer(a), as_integer(b)));
}

}  // namespace arrayjit::language
