#include "compiler/elementwise/bits.hpp"

#include <stdexcept>

#include "compiler/elementwise/floats.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {

using ir::Value;
using language::Op;

namespace {

/// The instructions take only counts below the width. The guards read just the count, and so leave most loops.
Value shift_by_any(aj_op op, Value x, Value count) {
  const DType type = x.type().element;
  const std::uint64_t last = 8 * size_of(type) - 1;
  if (const auto known = count.constant(); known && static_cast<std::uint64_t>(*known) <= last)
    return call(op, x, count);
  const Value steps = as_unsigned(count);
  if (op == AJ_OP_SHR && is_signed_integer(type)) return x >> as_signed(min(steps, last));
  return call(op, x, count & last) & select(steps <= last, count.builder().integer(count.type(), -1), 0);
}

/// Adds neighbouring counts, in fields that double in width.
Value count_by_halves(Value x) {
  const int width = 8 * static_cast<int>(size_of(x.type().element));
  const std::uint64_t ones = ~std::uint64_t{0} >> (64 - width);
  x = x - ((x >> 1) & (ones / 3));
  x = (x & (ones / 5)) + ((x >> 2) & (ones / 5));
  x = (x + (x >> 4)) & (ones / 17);
  for (int field = 8; field < width; field *= 2) x = x + (x >> field);
  return x & (2 * width - 1);
}

}  // namespace

Value emit_bits(Op op, Value a, Value b, const Target& target) {
  switch (op) {
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::bit_not: return ~a;
    case Op::shift_left: return shift_by_any(AJ_OP_SHL, a, b);
    case Op::shift_right: return shift_by_any(AJ_OP_SHR, a, b);
    case Op::popcount:
      return target.popcount ? call(AJ_OP_POPCOUNT, a) : bitcast(count_by_halves(as_unsigned(a)), a.type().element);
    default: throw std::logic_error("not an operation on bits");
  }
}

}  // namespace arrayjit::compiler
