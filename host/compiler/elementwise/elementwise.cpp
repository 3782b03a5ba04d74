#include "compiler/elementwise/elementwise.hpp"

#include <algorithm>
#include <functional>
#include <numbers>
#include <stdexcept>

#include "compiler/elementwise/arithmetic.hpp"
#include "compiler/elementwise/bits.hpp"
#include "compiler/elementwise/floats.hpp"
#include "compiler/elementwise/math.hpp"
#include "compiler/elementwise/random.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {

using ir::Value;
using language::Op;

namespace {

Value math_function(aj_op op, Value (*inlined)(Value, const Target&), Value x, const Target& target) {
  return target.inlines_math() ? inlined(x, target) : call(op, x);
}

Value math_function(aj_op op, Value (*inlined)(Value, Value, const Target&), Value a, Value b, const Target& target) {
  return target.inlines_math() ? inlined(a, b, target) : call(op, a, b);
}

Value raise(Value base, Value exponent, const Target& target) {
  if (const auto whole = whole_exponent(exponent)) {
    return *whole == 0 ? base.builder().integer(base.type(), 1)
                       : language::multiply_out(base, *whole, std::multiplies{});
  }
  if (is_integer(base.type().element)) return integer_power(base, exponent);
  if (const auto simple = power_by_roots(base, exponent)) return *simple;
  if (const auto paired = power_by_pairs(base, exponent, target)) return *paired;
  return math_function(AJ_OP_POW, math::pow, base, exponent, target);
}

/// The Box-Muller transform. The radius comes from (0, 1], so that it is finite.
Value normal_deviate(Value key, Value counter, const Target& target) {
  const auto [first, second] = uniform_pair(key, counter);
  const Value radius = call(AJ_OP_SQRT, -2 * math_function(AJ_OP_LOG, math::log, first + uniform_step, target));
  return radius * math_function(AJ_OP_COS, math::cos, second * (2 * std::numbers::pi), target);
}

/// The signed integer as wide as a float, or the reverse.
DType counterpart_of(DType type) {
  if (size_of(type) == 4) return is_float(type) ? DType::i32 : DType::f32;
  return is_float(type) ? DType::i64 : DType::f64;
}

Value emit_unary(Op op, Value x, const Target& target) {
  switch (op) {
    case Op::bitcast: return bitcast(x, counterpart_of(x.type().element));
    case Op::logical_not: return ~x;
    case Op::negate: return -x;
    case Op::abs: return absolute(x);
    case Op::sign: return sign_of(x);
    case Op::sqrt: return call(AJ_OP_SQRT, x);
    case Op::floor: return call(AJ_OP_FLOOR, x);
    case Op::ceil: return call(AJ_OP_CEIL, x);
    case Op::round: return call(AJ_OP_ROUND, x);
    case Op::trunc: return call(AJ_OP_TRUNC, x);
    case Op::exp: return math_function(AJ_OP_EXP, math::exp, x, target);
    case Op::exp2: return math_function(AJ_OP_EXP2, math::exp2, x, target);
    case Op::expm1: return math_function(AJ_OP_EXPM1, math::expm1, x, target);
    case Op::log: return math_function(AJ_OP_LOG, math::log, x, target);
    case Op::log2: return math_function(AJ_OP_LOG2, math::log2, x, target);
    case Op::log1p: return math_function(AJ_OP_LOG1P, math::log1p, x, target);
    case Op::sin: return math_function(AJ_OP_SIN, math::sin, x, target);
    case Op::cos: return math_function(AJ_OP_COS, math::cos, x, target);
    case Op::tan: return math_function(AJ_OP_TAN, math::tan, x, target);
    case Op::tanh: return math_function(AJ_OP_TANH, math::tanh, x, target);
    case Op::erf: return math_function(AJ_OP_ERF, math::erf, x, target);
    case Op::sigmoid: return math::sigmoid(x, target);
    case Op::asin: return math::asin(x, target);
    case Op::acos: return math::acos(x, target);
    case Op::atan: return math::atan(x, target);
    case Op::sinh: return math::sinh(x, target);
    case Op::cosh: return math::cosh(x, target);
    case Op::asinh: return math::asinh(x, target);
    case Op::acosh: return math::acosh(x, target);
    case Op::atanh: return math::atanh(x, target);
    case Op::log10: return math::log10(x, target);
    case Op::cbrt: return math::cbrt(x, target);
    case Op::erfc: return math::erfc(x, target);
    case Op::lgamma: return math::lgamma(x, target);
    case Op::softplus: return math::softplus(x, target);
    default: throw std::logic_error("not an operation on one element");
  }
}

Value emit_binary(Op op, Value a, Value b, const Target& target) {
  const int lanes = std::max(a.type().lanes, b.type().lanes);
  const Value wide_a = broadcast(a, lanes);
  const Value wide_b = broadcast(b, lanes);
  switch (op) {
    case Op::logical_and: return a & b;
    case Op::logical_or: return a | b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::equal: return equal(a, b);
    case Op::not_equal: return not_equal(a, b);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::floor_divide: return floor_division(wide_a, b, target).quotient;
    case Op::modulo: return floor_division(wide_a, b, target).remainder;
    case Op::power: return raise(wide_a, wide_b, target);
    case Op::min: return extreme(AJ_OP_MIN, wide_a, wide_b);
    case Op::max: return extreme(AJ_OP_MAX, wide_a, wide_b);
    case Op::atan2: return math_function(AJ_OP_ATAN2, math::atan2, wide_a, wide_b, target);
    case Op::hypot: return math::hypot(wide_a, wide_b, target);
    case Op::logaddexp: return math::logaddexp(wide_a, wide_b, target);
    case Op::copysign: return flip_sign(magnitude(wide_a), wide_b);
    case Op::uniform: return uniform_pair(a, b).front();
    case Op::normal: return normal_deviate(a, b, target);
    default: throw std::logic_error("not an operation on two elements");
  }
}

}  // namespace

Value emit_operation(Op op, std::span<const Value> operands, const Target& target) {
  if (op == Op::select) return select(operands[0], operands[1], operands[2]);
  if (op == Op::fma) return fma(operands[0], operands[1], operands[2]);
  const Value a = operands[0];
  const Value b = operands.size() > 1 ? operands[1] : Value{};
  if (kind_of(op) == language::OpKind::bits) return emit_bits(op, a, b, target);
  return a.builder().expand(static_cast<int>(op), {a, b},
                            [&] { return b ? emit_binary(op, a, b, target) : emit_unary(op, a, target); });
}

}  // namespace arrayjit::compiler
