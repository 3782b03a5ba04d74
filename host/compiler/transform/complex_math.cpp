#include "compiler/transform/complex_math.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
#include <stdexcept>

#include "language/check/constants.hpp"

namespace arrayjit::compiler {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Complex where(Real condition, Complex yes, Complex no) {
  return {where(condition, yes.re, no.re), where(condition, yes.im, no.im)};
}

Complex times(Complex a, Complex b) {
  const auto product = [](Real x, Real y) { return x.is(0) || y.is(0) ? std::nullopt : std::optional(x * y); };
  const auto join = [&](Op op, std::optional<Real> x, std::optional<Real> y) {
    if (!y) return x.value_or(a.re.like(0));
    return x ? apply(op, *x, *y) : op == Op::add ? *y : -*y;
  };
  return {join(Op::subtract, product(a.re, b.re), product(a.im, b.im)),
          join(Op::add, product(a.re, b.im), product(a.im, b.re))};
}

/// An even power of two that moves a number away from both ends of the range, and its square root.
struct Scale {
  Real factor;
  Real root;
};

Scale scale_for(Complex z) {
  const bool is_wide = z.re.type() == DType::f64;
  const Real size = max(abs(z.re), abs(z.im));
  const Real is_huge = size > (is_wide ? 0x1p1021 : 0x1p125);
  const Real is_tiny = size < (is_wide ? 0x1p-960 : 0x1p-96);
  const auto choose = [&](double down, double up) { return where(is_huge, down, where(is_tiny, up, size.like(1))); };
  return {choose(0x1p-2, 0x1p64), choose(0x1p-1, 0x1p32)};
}

/// Smith's method, which never squares the divisor.
Complex quotient(Complex a, Complex b) {
  if (b.im.is(0)) return {a.re / b.re, a.im / b.re};
  const Real above = scale_for(a).factor;
  const Real below = scale_for(b).factor;
  a = {a.re * above, a.im * above};
  b = {b.re * below, b.im * below};
  // A quarter turn of both leaves the quotient as it is, and makes the divisor's real part its larger.
  const Real turns = abs(b.re) < abs(b.im);
  a = where(turns, {a.im, -a.re}, a);
  b = where(turns, {b.im, -b.re}, b);
  const Real slope = where(equal(b.re, 0), 0, b.im / b.re);
  const Real divisor = b.re + b.im * slope;
  const Real rescale = below / above;
  return {(a.re + a.im * slope) / divisor * rescale, (a.im - a.re * slope) / divisor * rescale};
}

Complex square_root(Complex z) {
  const auto [factor, root] = scale_for(z);
  const Real x = z.re * factor;
  const Real larger = sqrt(0.5 * (where(x < 0, -x, x) + apply(Op::hypot, x, z.im * factor))) / root;
  const Real signed_larger = apply(Op::copysign, larger, z.im);
  const Real divisor = 2 * where(x < 0, signed_larger, larger);
  const Real smaller = where(equal(larger, 0), z.im, z.im / divisor);
  return where(equal(abs(z.im), infinity), {x.like(infinity), z.im},
               where(x < 0, Complex{smaller, signed_larger}, {larger, smaller}));
}

Complex exponential(Complex z) {
  if (z.im.is(0)) return {exp(z.re), z.im};
  if (z.re.is(0)) return {cos(z.im), sin(z.im)};
  // The modulus overflows before the parts do.
  const bool is_wide = z.re.type() == DType::f64;
  const double step = is_wide ? 640 : 80;
  const Real is_huge = z.re > step;
  const Real size = exp(where(is_huge, z.re - step, z.re));
  const Real rest = where(is_huge, z.re.like(std::exp(step)), 1);
  const Real angle = where(equal(z.re, -infinity) && !(abs(z.im) < infinity), 0, z.im);
  return {size * cos(angle) * rest, where(equal(angle, 0) && !(size < infinity), angle, size * sin(angle) * rest)};
}

/// Takes the larger part out of the modulus, which then neither overflows nor loses digits near 1.
Complex logarithm(Complex z) {
  const Real turns = abs(z.re) < abs(z.im);
  const Real larger = abs(where(turns, z.im, z.re));
  const Real smaller = where(turns, z.re, z.im);
  const Real slope = where(equal(larger, 0), smaller, smaller / larger);
  const Real is_infinite = equal(abs(z.re), infinity) || equal(abs(z.im), infinity);
  return {where(is_infinite, infinity, log(larger) + 0.5 * apply(Op::log1p, slope * slope)),
          apply(Op::atan2, z.im, z.re)};
}

Real is_zero(Complex z) { return equal(z.re, 0) && equal(z.im, 0); }

/// By squaring, for a count from 0 to `most`.
Complex whole_power(Complex base, Real count, std::int64_t most) {
  Program& program = count.program();
  const auto integer = [&](std::int64_t number) { return Real(program, program.integer(number, count.type())); };
  Complex result{base.re.like(1), base.re.like(0)};
  for (std::int64_t bit = 1; bit <= most; bit *= 2, base = times(base, base))
    result = where(equal(apply(Op::bit_and, count, integer(bit)), integer(0)), result, times(result, base));
  return result;
}

Complex any_power(Complex base, Complex exponent) {
  const Real zero = base.re.like(0);
  const Real of_zero = where(exponent.re > 0, zero, not_a_number);
  return where(is_zero(base), where(is_zero(exponent), {zero.like(1), zero}, {of_zero, of_zero}),
               exponential(times(exponent, logarithm(base))));
}

/// A small integer is multiplied out, so that the powers of `1j` are exact.
Complex power(Complex base, Complex exponent) {
  constexpr std::int64_t most = language::most_multiplied_complex_power;
  Program& program = base.re.program();
  const Expr& count = exponent.re.expr();
  if (!exponent.im.is(0) || count.op != Op::cast || is_float(program[count.operands[0]].type))
    return any_power(base, exponent);
  const auto [low, high] = program.range(count.operands[0]);
  const Real size = min(abs(exponent.re), exponent.re.like(most));
  const Complex one{base.re.like(1), base.re.like(0)};
  const Complex factor = low < 0 ? where(exponent.re < 0, quotient(one, base), base) : base;
  const Complex product = whole_power(factor, cast(size, DType::i32), low < 0 ? most : std::min(high, most));
  return low >= -most && high <= most ? product : where(abs(exponent.re) > most, any_power(base, exponent), product);
}

/// A reduction has one real result, so the moduli are multiplied and the angles added. Angles are counted in integers
/// that wrap at a whole turn, whose sum loses nothing and has quarter turns exact: a product of reals stays real.
Complex polar_product(Complex term, const Reducing& over) {
  Program& program = term.re.program();
  const DType real = term.re.type();
  const DType whole = real == DType::f64 ? DType::i64 : DType::i32;
  const auto count = [&](std::int64_t number) { return Real(program, program.integer(number, whole)); };
  const std::int64_t quarter = std::int64_t{1} << (8 * size_of(whole) - 2);
  const long double per_radian = static_cast<long double>(quarter) * 2 / std::numbers::pi_v<long double>;
  const Real rounded = term.re.like(static_cast<double>(per_radian));

  const Real is_upright = abs(term.re) < abs(term.im);
  const Complex level = where(is_upright, {term.im, -term.re}, term);
  const Real is_backward = level.re < 0;
  const Real tilt = apply(Op::atan2, where(is_backward, -level.im, level.im), abs(level.re));
  // The factor's rounding would lean the same way in every term.
  const Real small = tilt * static_cast<double>(per_radian - rounded.expr().real());
  const Real steps(program, program.apply(Op::fma, {tilt.id(), rounded.id(), small.id()}));
  const Real turned = where(is_upright, count(quarter), count(0)) + where(is_backward, count(-quarter * 2), count(0));
  const Real total = over(Reducer::sum, cast(apply(Op::round, steps), whole) + turned);

  const Real quarters = apply(Op::floor_divide, total + count(quarter / 2), count(quarter));
  Real angle = cast(total - quarters * count(quarter), real) / rounded;
  if (program.gradients.size() > 0) angle = {program, surrogate(program, angle.id(), over(Reducer::sum, tilt).id())};
  const Real modulus = over(Reducer::prod, apply(Op::hypot, term.re, term.im));
  Complex result{modulus * cos(angle), where(equal(angle, 0) && !(modulus < infinity), 0, modulus * sin(angle))};
  result = where(equal(abs(quarters), count(1)), {0 - result.im, result.re}, result);
  return where(quarters < count(0), {0 - result.re, 0 - result.im}, result);
}

}  // namespace

Complex operate(Op op, std::span<const Complex> operands) {
  const Complex a = operands.front();
  const Complex b = operands.back();
  switch (op) {
    case Op::negate: return {-a.re, -a.im};
    case Op::add:
    case Op::subtract: return {apply(op, a.re, b.re), apply(op, a.im, b.im)};
    case Op::multiply: return times(a, b);
    case Op::divide: return quotient(a, b);
    case Op::power: return power(a, b);
    case Op::sqrt: return square_root(a);
    case Op::exp: return exponential(a);
    case Op::log: return logarithm(a);
    default: throw std::logic_error("not an operation on complex numbers");
  }
}

Complex product_of(Complex term, const Reducing& over) {
  const Complex product = polar_product(term, over);
  Program& program = term.re.program();
  if (program.gradients.size() == 0) return product;
  // A zero has no angle, so the derivative by it must come from a term that is otherwise nothing.
  const Real zero = term.re.like(0);
  const Real is_only = equal(over(Reducer::sum, cast(is_zero(term), zero.type())), 1);
  const Complex zeros = where(is_zero(term), term, {zero, zero});
  const Complex rest = polar_product(where(is_zero(term), {zero.like(1), zero}, term), over);
  const Complex model =
      where(is_only, times(rest, {over(Reducer::sum, zeros.re), over(Reducer::sum, zeros.im)}), product);
  return {{program, surrogate(program, product.re.id(), model.re.id())},
          {program, surrogate(program, product.im.id(), model.im.id())}};
}

}  // namespace arrayjit::compiler
