// The types of operations on bits.

#include <algorithm>
#include <bit>

#include "language/check/numbers.hpp"
#include "language/fail.hpp"
#include "language/ir/rewrite.hpp"

namespace arrayjit::language {
namespace {

/// Writes `i << 2`, `i >> 2` and `i & 3` as `*`, `//` and `%`, in which all that is known of subscripts is stated.
ExprId as_index_arithmetic(Program& program, ExprId id) {
  const Op op = program[id].op;
  if (program[id].type != DType::i64 || program[id].operands.size() != 2) return id;
  ExprId value = program[id].operands[0];
  ExprId constant = program[id].operands[1];
  if (op == Op::bit_and && program[value].op == Op::constant) std::swap(value, constant);
  if (program[constant].op != Op::constant || reads_arrays(program, value)) return id;
  const std::uint64_t number = program[constant].payload;
  const bool is_mask = op == Op::bit_and && std::has_single_bit(number + 1);
  const std::uint64_t bits = is_mask ? std::popcount(number) : number;
  if (bits > 62 || (!is_mask && op != Op::shift_left && op != Op::shift_right)) return id;
  const Op arithmetic = is_mask ? Op::modulo : op == Op::shift_left ? Op::multiply : Op::floor_divide;
  return program.apply(arithmetic, {value, program.integer(std::int64_t{1} << bits)});
}

}  // namespace

Value Numbers::apply_to_bits(Op op, std::vector<Value> operands, Location place) {
  for (const Value& operand : operands) {
    if (!is_inexact(type_of(operand))) continue;
    const char* const advice = is_complex(type_of(operand)) ? "cast its real(...) or imag(...)"
                               : op == Op::bit_xor          ? "a power is written '**'"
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
  if (op == Op::shift_left || op == Op::shift_right)
    return as_index_arithmetic(program_, shift(op, operands[0], operands[1]));
  const ExprId result = apply_in(common_integer_type(operands, place), op, operands);
  return op == Op::popcount ? program_.cast(result, DType::i32) : as_index_arithmetic(program_, result);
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
