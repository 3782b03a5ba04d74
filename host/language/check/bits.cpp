// The types of operations on bits.

#include <algorithm>

#include "language/check/numbers.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {

Value Numbers::apply_to_bits(Op op, std::vector<Value> operands, Location place) {
  for (const Value& operand : operands) {
    if (!is_inexact(type_of(operand))) continue;
    const char* const advice = op == Op::bit_xor ? "a power is written '**'"
                               : op == Op::bit_and || op == Op::bit_or
                                   ? "join conditions with 'and' or 'or', or cast with i64(...)"
                               : op == Op::bit_not ? "negate a condition with 'not', or cast with i64(...)"
                                                   : "cast with i64(...)";
    fail(*program_.source, place, "{} takes integers, not {}; {}", name_of(op), name_of(type_of(operand)), advice);
  }
  if (std::ranges::all_of(operands, [&](const Value& operand) { return type_of(operand) == DType::boolean; })) {
    if (op == Op::bit_and) return apply(Op::logical_and, std::move(operands), place);
    if (op == Op::bit_or) return apply(Op::logical_or, std::move(operands), place);
    if (op == Op::bit_xor) return apply(Op::not_equal, std::move(operands), place);
    if (op == Op::bit_not) return apply(Op::logical_not, std::move(operands), place);
  }
  if (const std::optional<Constant> constant = folded(op, operands, place)) return *constant;
  if (op == Op::shift_left || op == Op::shift_right) return shift(op, operands[0], operands[1]);
  const ExprId result = apply_in(common_integer_type(operands, place), op, operands);
  return op == Op::popcount ? program_.cast(result, DType::i32) : result;
}

ExprId Numbers::shift(Op op, const Value& value, const Value& count) {
  const DType type = compute_type(type_of(value));
  const auto width = static_cast<std::int64_t>(8 * size_of(type));
  ExprId steps{};
  if (const auto* constant = std::get_if<Constant>(&count)) {
    steps = program_.integer(
        static_cast<std::int64_t>(std::clamp<double>(as_real(*constant), -1, static_cast<double>(width))));
  } else if (steps = std::get<ExprId>(count);
             size_of(type_of(count)) > size_of(type) && !program_.range(steps).within(range_of(DType::i32))) {
    // Narrowing must not wrap a count back inside the width.
    steps = program_.apply(Op::min, {program_.cast(steps, DType::u64), program_.integer(width, DType::u64)});
  }
  return program_.apply(op, {convert(value, type), convert(steps, type)});
}

}  // namespace arrayjit::language
