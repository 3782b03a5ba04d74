#include "language/check/storage.hpp"

#include <cmath>

#include "core/narrow.hpp"
#include "core/types.hpp"

namespace arrayjit::language {
namespace {

bool holds_real(DType type, double number) {
  if (type == DType::f64 || std::isnan(number)) return true;
  if (type == DType::f32) return static_cast<float>(number) == number;
  return narrow_float_value(type, narrow_float_bits(type, number)) == number;
}

/// Sees through the operations that only choose among their operands.
bool holds_floats(const Program& program, DType type, ExprId value) {
  const Expr& expr = program[value];
  const auto holds = [&](std::size_t i) { return holds_floats(program, type, expr.operands[i]); };
  if (holds_all(type, expr.type)) return true;
  switch (expr.op) {
    case Op::constant: return is_float(expr.type) && holds_real(type, expr.real());
    case Op::cast:
    case Op::negate:
    case Op::abs: return holds(0);
    case Op::min:
    case Op::max: return holds(0) && holds(1);
    case Op::select: return holds(1) && holds(2);
    default: return false;
  }
}

bool holds_integers(DType type, Int128 low, Int128 high) {
  if (type == DType::u64) return low >= 0 && high == static_cast<std::uint64_t>(high);
  return low >= range_of(type).low && high <= range_of(type).high;
}

}  // namespace

bool can_store(const Program& program, DType type, const Value& value) {
  if (const auto* constant = std::get_if<Constant>(&value)) {
    if (is_complex(type)) return type == DType::c128 || !needs_f64(*constant);
    if (is_float(type)) return type == DType::f32 ? !needs_f64(*constant) : holds_real(type, as_real(*constant));
    const std::optional<Int128> whole = as_exact(*constant);
    return whole && holds_integers(type, *whole, *whole);
  }
  const ExprId typed = std::get<ExprId>(value);
  if (is_complex(type)) return holds_all(type, program[typed].type) || holds_floats(program, part_type(type), typed);
  if (is_float(type)) return holds_floats(program, type, typed);
  if (holds_all(type, program[typed].type)) return true;
  const auto [low, high] = program.range(typed);
  // A u64 of 2^63 or more stands in a range as a negative number.
  return !is_float(program[typed].type) && (program[typed].type != DType::u64 || low >= 0) &&
         holds_integers(type, low, high);
}

std::optional<DType> type_holding(DType a, DType b) {
  std::optional<DType> narrowest;
  for (const TypeTraits& traits : type_traits) {
    if (holds_all(traits.type, a) && holds_all(traits.type, b) && (!narrowest || traits.bytes < size_of(*narrowest)))
      narrowest = traits.type;
  }
  return narrowest;
}

}  // namespace arrayjit::language
