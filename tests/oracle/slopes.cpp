// The derivative of each function, as a textbook has it.

#include <array>
#include <numbers>
#include <stdexcept>

#include "oracle/tape.hpp"

namespace arrayjit::oracle {
namespace {

using language::Op;

/// By reflection, recurrence and the asymptotic series: DLMF 5.5.4, 5.5.2 and 5.11.2.
Variable digamma(Variable x) {
  const auto number = [&](double value) { return x.tape->constant(value); };
  const Variable one = number(1);
  if (x.value() < 0) {
    const Variable pi = number(std::numbers::pi);
    return digamma(one - x) - pi / apply(Op::tan, pi * x);
  }
  if (x.value() < 16) return digamma(x + one) - one / x;
  const Variable step = one / (x * x);
  Variable series = number(0);
  for (const double coefficient : {1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12})
    series = (series + number(coefficient)) * step;
  return apply(Op::log, x) - number(0.5) / x - series;
}

}  // namespace

Variable slope(Op op, bool by_second, Variable a, Variable b, Variable y) {
  const auto number = [&](double value) { return a.tape->constant(value); };
  const auto bell = [&] { return number(2 * std::numbers::inv_sqrtpi) * apply(Op::exp, -(a * a)); };
  const Variable one = number(1);
  switch (op) {
    case Op::negate: return number(-1);
    case Op::abs: return apply(Op::sign, a);
    case Op::subtract: return by_second ? number(-1) : one;
    case Op::multiply: return by_second ? a : b;
    case Op::divide: return by_second ? -y / b : one / b;
    case Op::modulo: return by_second ? -apply(Op::floor_divide, a, b) : one;
    case Op::power: return by_second ? y * apply(Op::log, a) : b * apply(Op::power, a, b - one);
    case Op::sqrt: return number(0.5) / y;
    case Op::cbrt: return one / (number(3) * y * y);
    case Op::exp: return y;
    case Op::exp2: return number(std::numbers::ln2) * y;
    case Op::expm1: return y + one;
    case Op::log: return one / a;
    case Op::log2: return number(std::numbers::log2e) / a;
    case Op::log10: return number(std::numbers::log10e) / a;
    case Op::log1p: return one / (one + a);
    case Op::sin: return apply(Op::cos, a);
    case Op::cos: return -apply(Op::sin, a);
    case Op::tan: return one + y * y;
    case Op::asin: return one / apply(Op::sqrt, one - a * a);
    case Op::acos: return -one / apply(Op::sqrt, one - a * a);
    case Op::atan: return one / (one + a * a);
    case Op::atan2: return (by_second ? -a : b) / (a * a + b * b);
    case Op::sinh: return apply(Op::cosh, a);
    case Op::cosh: return apply(Op::sinh, a);
    case Op::tanh: return one - y * y;
    case Op::asinh: return one / apply(Op::sqrt, a * a + one);
    case Op::acosh: return one / apply(Op::sqrt, a * a - one);
    case Op::atanh: return one / (one - a * a);
    case Op::erf: return bell();
    case Op::erfc: return -bell();
    case Op::lgamma: return digamma(a);
    case Op::sigmoid: return y * (one - y);
    case Op::softplus: return apply(Op::sigmoid, a);
    case Op::logaddexp: return apply(Op::exp, (by_second ? b : a) - y);
    case Op::hypot: return (by_second ? b : a) / y;
    case Op::copysign: return by_second ? number(0) : apply(Op::sign, a) * apply(Op::sign, y);
    default: throw std::logic_error("an operation with no derivative was recorded");
  }
}

}  // namespace arrayjit::oracle
