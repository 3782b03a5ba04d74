#include "compiler/gradient/derivatives.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace arrayjit::compiler {
namespace {

using language::Tie;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;

Partial times_any(Real factor) { return {factor, false, true}; }
Partial over(Real divisor) { return {divisor, true, true}; }

/// Reflects a negative argument, moves it up by the recurrence, and sums the asymptotic series there.
Real digamma(Real x) {
  constexpr std::array series{1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12};
  const int steps = x.type() == DType::f64 ? 10 : 3;
  const Real is_negative = x < 0;
  const Real positive = where(is_negative, 1 - x, x);
  const Real far = positive + steps;
  const Real square = 1 / (far * far);
  Real tail = x.like(0);
  for (const double coefficient : series) tail = (tail + coefficient) * square;
  Real sum = log(far) - 0.5 / far - tail;
  for (int step = 0; step < steps; ++step) sum = sum - 1 / (positive + step);
  return where(is_negative, sum - pi / apply(Op::tan, pi * (x - apply(Op::round, x))), sum);
}

/// For the operand `own` of a `min` or a `max`, which has chosen `y`. Those that tie with it share equally.
Real share_of(const Expr& choice, std::size_t operand, std::span<const Real> x, Real y) {
  const Real own = x[operand];
  const Real other = x[1 - operand];
  const Real loses = choice.op == Op::max ? own < other : own > other;
  const auto tie = static_cast<Tie>(choice.payload);
  if (tie == Tie::first || tie == Tie::second) {
    const bool wins_ties = (tie == Tie::first) == (operand == 0);
    return where(wins_ties ? loses : loses || equal(own, other), 0, y.like(1));
  }
  // In a `max` of three or more, an operand stands for all those that it has chosen among.
  const auto ties_in = [&](const auto& self, Real value) -> Real {
    const Expr& expr = value.expr();
    if (expr.op != choice.op || static_cast<Tie>(expr.payload) != Tie::pooled) return cast(equal(value, y), y.type());
    return self(self, {y.program(), expr.operands[0]}) + self(self, {y.program(), expr.operands[1]});
  };
  if (tie == Tie::shared) return where(loses, 0, where(equal(own, other), 0.5, y.like(1)));
  return where(loses, 0, ties_in(ties_in, own) / (ties_in(ties_in, own) + ties_in(ties_in, other)));
}

/// What a power that has been multiplied out is a power of. Anything else is its own base.
ExprId base_of(const Program& program, ExprId id) {
  const Expr& expr = program[id];
  if (expr.op != Op::multiply) return id;
  const ExprId base = base_of(program, expr.operands[0]);
  return expr.operands[0] == expr.operands[1] || base == base_of(program, expr.operands[1]) ? base : id;
}

Partial partial_of_unary(Op op, Real x, Real y) {
  const auto bell = [&] { return 2 * std::numbers::inv_sqrtpi * exp(-(x * x)); };
  switch (op) {
    case Op::negate: return {x.like(-1)};
    case Op::abs: return {apply(Op::sign, x)};
    case Op::sqrt: return over(2 * y);
    case Op::cbrt: return over(3 * (y * y));
    case Op::exp: return times_any(y);
    case Op::exp2: return times_any(ln2 * y);
    case Op::expm1: return times_any(exp(x));
    case Op::log: return over(x);
    case Op::log2: return over(ln2 * x);
    case Op::log10: return over(ln10 * x);
    case Op::log1p: return over(1 + x);
    case Op::sin: return {cos(x)};
    case Op::cos: return {-sin(x)};
    case Op::tan: return {1 + y * y};
    case Op::asin: return over(sqrt((1 - x) * (1 + x)));
    case Op::acos: return over(-sqrt((1 - x) * (1 + x)));
    case Op::atan: return {1 + x * x, true};
    case Op::sinh: return times_any(apply(Op::cosh, x));
    case Op::cosh: return times_any(apply(Op::sinh, x));
    case Op::tanh: return {(1 - y) * (1 + y)};
    case Op::asinh: return {apply(Op::hypot, x, 1), true};
    case Op::acosh: return over(sqrt(x - 1) * sqrt(x + 1));
    case Op::atanh: return over((1 - x) * (1 + x));
    case Op::erf: return {bell()};
    case Op::erfc: return {-bell()};
    case Op::lgamma: return times_any(digamma(x));
    case Op::sigmoid: return {y * (1 - y)};
    case Op::softplus: return {apply(Op::sigmoid, x)};
    default: throw std::logic_error("an operation has no derivative");
  }
}

}  // namespace

bool has_slope(Op op) {
  constexpr std::array flat{Op::sign,  Op::floor,        Op::ceil,    Op::round,
                            Op::trunc, Op::floor_divide, Op::uniform, Op::normal};
  return !contains(flat, op);
}

Partial partial_of(const Expr& operation, std::size_t operand, std::span<const Real> x, Real y) {
  if (x.size() == 1) return partial_of_unary(operation.op, x[0], y);
  const Real a = x[0];
  const Real b = x[1];
  const bool is_first = operand == 0;
  switch (operation.op) {
    case Op::add: return {y.like(1)};
    case Op::subtract: return {y.like(is_first ? 1 : -1)};
    case Op::multiply: {
      const bool is_power = base_of(y.program(), operation.operands[0]) == base_of(y.program(), operation.operands[1]);
      return {is_first ? b : a, false, is_power || is_keeping_zeros(operation)};
    }
    case Op::fma: return {operand == 2 ? y.like(1) : is_first ? b : a};
    case Op::divide:
      return is_first ? over(b) : times_any(-(is_keeping_zeros(operation) ? pulled_back(y, over(b), true) : y / b));
    case Op::modulo: return {is_first ? y.like(1) : -apply(Op::floor_divide, a, b)};
    case Op::power:
      if (is_first)
        return times_any(
            b *
            apply(Op::power, a, b.is_constant() ? (b.is(0) ? b : b - 1) : where(equal(b, 0) && equal(a, 0), 0, b - 1)));
      return times_any(y * log(where(equal(a, 0) && !(b < 0), 1, a)));
    case Op::min:
    case Op::max: return {share_of(operation, operand, x, y)};
    case Op::hypot: return times_any(where(equal(y, 0), 0, x[operand] / y));
    case Op::atan2: {
      const Real radius = apply(Op::hypot, a, b);
      return times_any(where(equal(radius, 0), 0, (is_first ? b : -a) / radius / radius));
    }
    case Op::logaddexp:
      return {apply(Op::sigmoid, where(equal(a, b) && equal(abs(a), INFINITY), 0, is_first ? a - b : b - a))};
    case Op::copysign: return {is_first ? apply(Op::sign, a) * apply(Op::copysign, 1, b) : y.like(0)};
    default: throw std::logic_error("an operation has no derivative");
  }
}

Real pulled_back(Real adjoint, const Partial& partial, bool keeps_zeros) {
  const Real factor = partial.factor;
  if (factor.is(-1) || factor.is(1)) return factor.is(1) ? adjoint : -adjoint;
  // A factor that is a choice of zero is a mask, as in a `relu`, and lets not even an infinity through.
  if (const Expr& choice = factor.expr();
      !partial.divides && choice.op == Op::select && Real(factor.program(), choice.operands[1]).is(0)) {
    const Partial chosen{{factor.program(), choice.operands[2]}, false, partial.may_be_infinite};
    return where({factor.program(), choice.operands[0]}, 0, pulled_back(adjoint, chosen, keeps_zeros));
  }
  const Op op = partial.divides ? Op::divide : Op::multiply;
  const auto is_ordinary = [](Real x) { return x.is_constant() && std::isnormal(x.expr().real()); };
  if ((!keeps_zeros && !partial.may_be_infinite) || is_ordinary(adjoint) || is_ordinary(factor))
    return apply(op, adjoint, factor);
  return {adjoint.program(), adjoint.program().add({op, adjoint.type(), {adjoint.id(), factor.id()}, 1})};
}

}  // namespace arrayjit::compiler
