#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "core/types.hpp"
#include "oracle/scalar.hpp"
#include "oracle/threefry.hpp"

namespace arrayjit::oracle {
namespace {

using language::Op;

/// Holds any i64 or u64, and any quotient of two.
__extension__ using Wide = __int128;

Wide widened(Scalar value) { return value.type == DType::u64 ? Wide{value.bits} : Wide{value.integer()}; }

std::uint64_t integer_power(Wide base, Wide exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? integer_power(base, -exponent) : 0;
  if (exponent == 0) return 1;
  const std::uint64_t root = integer_power(base, exponent / 2);
  return root * root * (exponent % 2 == 1 ? static_cast<std::uint64_t>(base) : 1);
}

/// Right in its low 64 bits.
Wide integer_result(Op op, Wide a, Wide b) {
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return a < 0 ? -a : a;
    case Op::sign: return a < 0 ? -1 : a > 0 ? 1 : 0;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
    case Op::floor_divide: return b == 0 ? 0 : (a - integer_result(Op::modulo, a, b)) / b;
    case Op::modulo: return b == 0 ? 0 : (a % b + b) % b;
    case Op::power: return integer_power(a, b);
    case Op::min: return a < b ? a : b;
    case Op::max: return a > b ? a : b;
    default: throw std::logic_error("not an operation on integers");
  }
}

Wide bits_result(Op op, Wide a, Wide b, int width) {
  const bool is_inside = b >= 0 && b < width;
  switch (op) {
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::bit_not: return ~a;
    case Op::shift_left: return is_inside ? a << b : 0;
    case Op::shift_right: return a >> (is_inside ? b : width);
    case Op::popcount: return std::popcount(static_cast<std::uint64_t>(a) << (64 - width));
    default: throw std::logic_error("not an operation on bits");
  }
}

/// `//` and `%` as NumPy has them, which round each step to `T`.
template <typename T>
T floored(Op op, T a, T b) {
  T remainder = std::fmod(a, b);
  if (b == 0) return op == Op::modulo ? remainder : a / b;
  T quotient = (a - remainder) / b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) {
    remainder += b;
    quotient -= 1;
  }
  if (op == Op::modulo) return remainder == 0 ? std::copysign(T{0}, b) : remainder;
  if (quotient == 0) return std::copysign(T{0}, a / b);
  return std::floor(quotient) + (quotient - std::floor(quotient) > T{0.5} ? 1 : 0);
}

/// Computed in `Precise`, which is wider than the operands.
template <typename Precise>
Precise transcendental(Op op, Precise a, Precise b) {
  switch (op) {
    // An exponent this large is even, and glibc's powl takes -inf to the power of -2^63 for inf.
    case Op::power: return std::pow(std::abs(b) >= 0x1p63 ? std::abs(a) : a, b);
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
    case Op::sigmoid: return 1 / (1 + std::exp(-a));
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
    case Op::erfc: return std::erfc(a);
    case Op::lgamma: return std::lgamma(a);
    case Op::hypot: return std::hypot(a, b);
    case Op::softplus: return log_add_exp<Precise>(a, 0);
    case Op::logaddexp: return log_add_exp(a, b);
    default: throw std::logic_error("not an operation on floats");
  }
}

/// What IEEE 754 defines exactly is done in `T` itself, since rounding twice could change it.
template <typename T, typename Precise>
T float_result(Op op, T a, T b, T c) {
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::sign: return a < 0 ? -1 : a > 0 ? 1 : std::abs(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::floor_divide:
    case Op::modulo: return floored(op, a, b);
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    case Op::fma: return std::fma(a, b, c);
    case Op::copysign: return std::copysign(a, b);
    case Op::sqrt: return std::sqrt(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::rint(a);
    case Op::trunc: return std::trunc(a);
    default: return static_cast<T>(transcendental<Precise>(op, a, b));
  }
}

Scalar random_number(Op op, std::uint64_t key, std::uint64_t counter) {
  const auto split = [](std::uint64_t number) {
    return Words{static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32), 0, 0};
  };
  const Words words = threefry(split(key), split(counter));
  constexpr double unit = 0x1p-24;
  const double first = (words[0] >> 8) * unit;
  const double second = (words[1] >> 8) * unit;
  if (op == Op::uniform) return real(first, DType::f32);
  return real(std::sqrt(-2 * std::log(first + unit)) * std::cos(2 * std::numbers::pi * second), DType::f32);
}

Scalar boolean(bool value) { return {DType::boolean, value ? 1U : 0U}; }

}  // namespace

Scalar operate(Op op, std::span<const Scalar> operands) {
  const Scalar a = operands.front();
  const Scalar b = operands[operands.size() > 1 ? 1 : 0];
  const Scalar c = operands.back();
  switch (op) {
    case Op::select: return a.bits != 0 ? b : c;
    case Op::logical_and: return boolean(a.bits != 0 && b.bits != 0);
    case Op::logical_or: return boolean(a.bits != 0 || b.bits != 0);
    case Op::logical_not: return boolean(a.bits == 0);
    case Op::less: return boolean(exact_value(a) < exact_value(b));
    case Op::less_equal: return boolean(exact_value(a) <= exact_value(b));
    case Op::equal: return boolean(exact_value(a) == exact_value(b));
    case Op::not_equal: return boolean(exact_value(a) != exact_value(b));
    case Op::uniform:
    case Op::normal: return random_number(op, a.bits, b.bits);
    default: break;
  }
  if (a.type != c.type || a.type != b.type || a.type != compute_type(a.type))
    throw std::logic_error("operands must share a 32- or 64-bit type");
  if (a.type == DType::f32) return real(float_result<float, double>(op, a.real(), b.real(), c.real()), a.type);
  if (a.type == DType::f64) return real(float_result<double, long double>(op, a.real(), b.real(), c.real()), a.type);
  const Wide result = kind_of(op) == language::OpKind::bits
                          ? bits_result(op, widened(a), widened(b), 8 * static_cast<int>(size_of(a.type)))
                          : integer_result(op, widened(a), widened(b));
  return integer(static_cast<std::uint64_t>(result), a.type);
}

}  // namespace arrayjit::oracle
