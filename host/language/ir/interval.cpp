#include "language/ir/interval.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/types.hpp"
#include "language/ir/program.hpp"

namespace arrayjit::language {
namespace {

Interval below(std::int64_t extent) { return {0, std::max<std::int64_t>(extent - 1, 0)}; }

std::int64_t floor_quotient(std::int64_t a, std::int64_t positive) { return a / positive - (a % positive < 0 ? 1 : 0); }

Interval quotient_range(Interval a, Interval b) {
  if (b.low <= 0) return a.low >= 0 && b.low == 0 ? Interval{0, a.high} : Interval{};
  return {std::min(floor_quotient(a.low, b.low), floor_quotient(a.low, b.high)),
          std::max(floor_quotient(a.high, b.low), floor_quotient(a.high, b.high))};
}

Interval remainder_range(Interval a, Interval b) {
  if (b.low < 0) return {};
  return a.within({0, b.low - 1}) ? a : below(b.high);
}

Interval power_range(Interval base, Interval exponent) {
  constexpr std::int64_t overflowing_exponent = 64;
  if (base.low < 1 || !exponent.within({0, overflowing_exponent})) return {};
  Interval power{1, 1};
  for (std::int64_t i = 0; i < exponent.high; ++i) power = power * (i < exponent.low ? base : Interval{1, base.high});
  return power;
}

/// The least 2^n - 1 such that the range lies within it and its complement.
std::int64_t mask_over(Interval a) {
  const auto most = static_cast<std::uint64_t>(std::max<std::int64_t>({0, a.high, ~a.low}));
  return static_cast<std::int64_t>((std::uint64_t{1} << std::bit_width(most)) - 1);
}

Interval bitwise_range(Op op, Interval a, Interval b) {
  if (op == Op::bit_and && (a.low >= 0 || b.low >= 0))
    return {0, std::min(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
  const auto [fewer, more] = std::minmax({mask_over(a), mask_over(b)});
  if (a.low < 0 || b.low < 0) return {~more, more};
  return {op == Op::bit_or ? std::max(a.low, b.low) : 0, std::max(a.high, b.high) | fewer};
}

Interval left_shift_range(Interval a, Interval count) {
  if (count.high < 0) return {0, 0};
  if (count.high > 62) return {};
  return a * Interval{count.low < 0 ? 0 : std::int64_t{1} << count.low, std::int64_t{1} << count.high};
}

Interval right_shift_range(DType type, Interval a, Interval count) {
  const std::int64_t least = std::clamp<std::int64_t>(count.low, 0, 63);
  const std::int64_t most = count.within({0, 63}) ? count.high : 63;
  if (type == DType::u64 && a.low < 0)
    return least == 0 ? Interval{} : Interval{0, static_cast<std::int64_t>(~std::uint64_t{0} >> least)};
  return {std::min(a.low >> least, a.low >> most), std::max(a.high >> least, a.high >> most)};
}

/// The range in unbounded arithmetic.
Interval exact_range(const Program& program, const Expr& expr) {
  const auto operand = [&](std::size_t i) { return program.range(expr.operands[i]); };
  switch (expr.op) {
    case Op::constant: return {expr.integer(), expr.integer()};
    case Op::index: return below(program.indices[expr.index()].extent);
    case Op::run_index: return below(program.run_indices[expr.run_index()].extent);
    case Op::counter: return program.counters[expr.counter()].range;
    case Op::after: return operand(1);
    case Op::argsort: return below(program.indices[program.bindings(expr)[0].index].extent);
    case Op::checked:
    case Op::cast: return operand(0);
    case Op::reduce:
      return gives_position(expr.reducer()) ? below(program.indices[program.bindings(expr)[0].index].extent)
                                            : Interval{};
    case Op::select: return {std::min(operand(1).low, operand(2).low), std::max(operand(1).high, operand(2).high)};
    case Op::negate: return Interval{0, 0} - operand(0);
    case Op::abs: {
      const Interval negated = Interval{0, 0} - operand(0);
      if (negated == Interval{}) return {};
      return {std::max<std::int64_t>({0, operand(0).low, negated.low}), std::max(operand(0).high, negated.high)};
    }
    case Op::add: return operand(0) + operand(1);
    case Op::subtract: return operand(0) - operand(1);
    case Op::multiply: return operand(0) * operand(1);
    case Op::floor_divide: return quotient_range(operand(0), operand(1));
    case Op::modulo: return remainder_range(operand(0), operand(1));
    case Op::power: return power_range(operand(0), operand(1));
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return bitwise_range(expr.op, operand(0), operand(1));
    case Op::bit_not: return {~operand(0).high, ~operand(0).low};
    case Op::shift_left: return left_shift_range(operand(0), operand(1));
    case Op::shift_right: return right_shift_range(expr.type, operand(0), operand(1));
    case Op::popcount:
      if (operand(0).low < 0) return {0, static_cast<std::int64_t>(8 * size_of(expr.type))};
      return {0, std::popcount(static_cast<std::uint64_t>(mask_over(operand(0))))};
    case Op::min: return {std::min(operand(0).low, operand(1).low), std::min(operand(0).high, operand(1).high)};
    case Op::max:
      // A u64 of 2^63 or more stands here as a negative number, and yet is the greater.
      if (expr.type == DType::u64 && std::min(operand(0).low, operand(1).low) < 0) return {};
      return {std::max(operand(0).low, operand(1).low), std::max(operand(0).high, operand(1).high)};
    default: return {};
  }
}

}  // namespace

Interval operator+(Interval a, Interval b) {
  Interval sum;
  const bool overflows =
      __builtin_add_overflow(a.low, b.low, &sum.low) || __builtin_add_overflow(a.high, b.high, &sum.high);
  return overflows ? Interval{} : sum;
}

Interval operator-(Interval a, Interval b) {
  Interval difference;
  const bool overflows =
      __builtin_sub_overflow(a.low, b.high, &difference.low) || __builtin_sub_overflow(a.high, b.low, &difference.high);
  return overflows ? Interval{} : difference;
}

Interval operator*(Interval a, Interval b) {
  std::array<std::int64_t, 4> corners{};
  for (std::size_t i = 0; i < corners.size(); ++i) {
    if (__builtin_mul_overflow(i < 2 ? a.low : a.high, i % 2 == 0 ? b.low : b.high, &corners[i])) return {};
  }
  const auto [low, high] = std::minmax_element(corners.begin(), corners.end());
  return {*low, *high};
}

Interval range_of(DType type) {
  if (type == DType::boolean) return {0, 1};
  if (!is_integer(type) || size_of(type) == 8) return {};
  const std::int64_t values = std::int64_t{1} << (8 * size_of(type));
  return is_signed_integer(type) ? Interval{-values / 2, values / 2 - 1} : Interval{0, values - 1};
}

Interval infer_range(const Program& program, const Expr& expr) {
  const Interval whole = range_of(expr.type);
  if (!is_integer(expr.type) && expr.op != Op::constant) return whole;
  if (is_float(expr.type)) return whole;
  const Interval exact = exact_range(program, expr);
  const bool wraps = !exact.within(whole) || (expr.type == DType::u64 && exact.low < 0);
  return wraps ? whole : exact;
}

}  // namespace arrayjit::language
