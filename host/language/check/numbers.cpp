#include "language/check/numbers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/types.hpp"
#include "language/check/constants.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {
namespace {

/// The powers that are multiplied out here, where sums can fuse with them. Each step rounds, and beyond these a float
/// could err by more than 4 ULP. Integers are exact, and are limited only to keep formulas short.
constexpr Interval multiplied_float_powers{-2, 5};
constexpr Interval multiplied_integer_powers{1, 8};

bool is_logic(Op op) { return op >= Op::logical_and && op <= Op::logical_not; }

/// The nearest f32 on the side that makes the last bit odd, so that rounding it again to a narrow float gives what
/// rounding `value` once would.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || !std::isfinite(nearest) || std::bit_cast<std::uint32_t>(nearest) % 2 == 1) return nearest;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  return std::nextafter(nearest, value > nearest ? infinity : -infinity);
}

/// Truncates and saturates. A u64 is given by its bits.
std::int64_t saturate(double value, DType type) {
  if (std::isnan(value)) return 0;
  if (type == DType::u64)
    return value >= 0x1p64 ? -1 : static_cast<std::int64_t>(static_cast<std::uint64_t>(std::max(value, 0.0)));
  const auto [low, high] = range_of(type);
  if (value <= static_cast<double>(low)) return low;
  return value >= static_cast<double>(high) ? high : static_cast<std::int64_t>(value);
}

/// Whether `wide` holds every value of the integer or bool type `narrow`.
bool holds_all(DType wide, DType narrow) {
  if (!is_integer(wide) || is_float(narrow) || narrow == DType::u64) return false;
  return wide == DType::u64 ? !is_signed_integer(narrow) : range_of(narrow).within(range_of(wide));
}

}  // namespace

ExprId cast_directly(Program& program, ExprId value, DType type) {
  const Expr& expr = program[value];
  const bool was_widened = expr.op == Op::cast && holds_all(expr.type, program[expr.operands[0]].type);
  return program.cast(was_widened ? expr.operands[0] : value, type);
}

DType Numbers::type_of(const Value& value) const {
  const auto* constant = std::get_if<Constant>(&value);
  if (constant == nullptr) return program_[std::get<ExprId>(value)].type;
  if (std::holds_alternative<bool>(*constant)) return DType::boolean;
  return std::holds_alternative<double>(*constant) ? default_float_ : DType::i64;
}

DType Numbers::float_type_of(const Value& value) const {
  return is_float(type_of(value)) ? compute_type(type_of(value)) : default_float_;
}

ExprId Numbers::convert(const Value& value, DType type) {
  if (const auto* constant = std::get_if<Constant>(&value)) return convert_constant(*constant, type);
  return cast_directly(program_, std::get<ExprId>(value), type);
}

/// Leaves no f64 behind in a program that does not use it, since some devices have none.
ExprId Numbers::convert_constant(const Constant& constant, DType type) {
  const double real = as_real(constant);
  if (type == DType::boolean) return program_.integer(real != 0 ? 1 : 0, type);
  if (is_float(type) && size_of(type) < 4) {
    const bool is_real = std::holds_alternative<double>(constant);
    return program_.cast(
        is_real ? program_.real(round_to_odd(real), DType::f32) : program_.integer(as_integer(constant)), type);
  }
  if (!std::holds_alternative<double>(constant)) return program_.integer(as_integer(constant), type);
  return is_float(type) ? program_.real(real, type) : program_.integer(saturate(real, type), type);
}

Value Numbers::truth(const Value& value) {
  if (const auto* constant = std::get_if<Constant>(&value)) return Constant{as_real(*constant) != 0};
  return convert(value, DType::boolean);
}

Value Numbers::widen(const Value& value) {
  const auto* constant = std::get_if<Constant>(&value);
  if (constant == nullptr) return convert(value, compute_type(type_of(value)));
  return std::holds_alternative<bool>(*constant) ? Constant{as_integer(*constant)} : *constant;
}

Value Numbers::apply(Op op, std::vector<Value> operands, Location place) {
  if (op == Op::uniform || op == Op::normal) return random(op, operands, place);
  if (op == Op::select) operands[0] = truth(operands[0]);
  if (op == Op::power) {
    auto* exponent = std::get_if<Constant>(&operands[1]);
    if (exponent != nullptr && as_real(*exponent) < 0) *exponent = as_real(*exponent);
  }

  std::vector<Constant> constants;
  for (const Value& operand : operands) {
    if (const auto* constant = std::get_if<Constant>(&operand)) constants.push_back(*constant);
  }
  if (constants.size() == operands.size()) return fold(op, constants);
  if (op == Op::select) return select(operands[0], std::span(operands).subspan(1), place);
  if (op == Op::power) return power(operands[0], operands[1], place);

  const bool needs_float = op >= Op::divide;
  if (needs_float) operands.emplace_back(Constant{0.0});  // Meeting a float constant has the same effect.
  const DType type = is_logic(op) ? DType::boolean : common_type(operands, place);
  if (needs_float) operands.pop_back();

  std::vector<ExprId> converted;
  converted.reserve(operands.size());
  for (const Value& operand : operands) converted.push_back(convert(operand, type));
  return program_.apply(op, std::move(converted));
}

DType Numbers::common_type(std::span<const Value> values, Location place) const {
  std::optional<DType> widest;
  bool has_float_constant = false;
  for (const Value& value : values) {
    const DType type = compute_type(type_of(value));
    if (!is_float(type)) continue;
    if (std::holds_alternative<Constant>(value)) {
      has_float_constant = true;
    } else if (widest != DType::f64) {
      widest = type;
    }
  }
  if (widest) return *widest;
  return has_float_constant ? default_float_ : common_integer_type(values, place);
}

DType Numbers::common_integer_type(std::span<const Value> values, Location place) const {
  const auto is_typed = [](const Value& value) { return std::holds_alternative<ExprId>(value); };
  const auto has = [&](DType type) {
    return std::any_of(values.begin(), values.end(),
                       [&](const Value& value) { return is_typed(value) && type_of(value) == type; });
  };
  const auto all_fit = [&](DType type) {
    return std::all_of(values.begin(), values.end(), [&](const Value& value) {
      if (is_typed(value)) return type_of(value) == type || holds_all(type, type_of(value));
      const std::int64_t number = as_integer(std::get<Constant>(value));
      return type == DType::u64 ? number >= 0 : Interval{number, number}.within(range_of(type));
    });
  };
  if (has(DType::u64)) {
    if (all_fit(DType::u64)) return DType::u64;
    fail(*program_.source, place,
         "no type holds both u64 and a signed value; cast one of them, with i64(...) or u64(...)");
  }
  if (std::none_of(values.begin(), values.end(), is_typed)) return DType::i64;
  const DType narrowest = has(DType::u32) ? DType::u32 : DType::i32;
  return all_fit(narrowest) ? narrowest : DType::i64;
}

ExprId Numbers::select(const Value& condition, std::span<const Value> choices, Location place) {
  const bool are_bool = type_of(choices[0]) == DType::boolean && type_of(choices[1]) == DType::boolean;
  const DType type = are_bool ? DType::boolean : common_type(choices, place);
  if (const auto* constant = std::get_if<Constant>(&condition))
    return convert(choices[std::get<bool>(*constant) ? 0 : 1], type);
  return program_.apply(Op::select,
                        {std::get<ExprId>(condition), convert(choices[0], type), convert(choices[1], type)});
}

ExprId Numbers::power(const Value& base, const Value& exponent, Location place) {
  const DType type = common_type(std::array{base, exponent}, place);
  const ExprId typed_base = convert(base, type);
  if (const auto* constant = std::get_if<Constant>(&exponent)) {
    const double times = as_real(*constant);
    const auto [least, most] = is_float(type) ? multiplied_float_powers : multiplied_integer_powers;
    if (times != 0 && times == std::trunc(times) && times >= static_cast<double>(least) &&
        times <= static_cast<double>(most)) {
      // The reciprocal comes first, or a product could overflow where the result does not.
      const ExprId factor = times > 0 ? typed_base : program_.apply(Op::divide, {program_.real(1, type), typed_base});
      return multiply_out(factor, static_cast<int>(std::abs(times)));
    }
  }
  return program_.apply(Op::power, {typed_base, convert(exponent, type)});
}

ExprId Numbers::multiply_out(ExprId base, int exponent) {
  if (exponent == 1) return base;
  if (exponent % 2 == 1) return program_.apply(Op::multiply, {multiply_out(base, exponent - 1), base});
  const ExprId root = multiply_out(base, exponent / 2);
  return program_.apply(Op::multiply, {root, root});
}

ExprId Numbers::random(Op op, std::span<const Value> operands, Location place) {
  for (const Value& operand : operands) {
    if (is_float(type_of(operand))) {
      fail(*program_.source, place, "the key and counter of {} are integers, not {}", name_of(op),
           name_of(type_of(operand)));
    }
  }
  return program_.apply(op, {convert(operands[0], DType::u64), convert(operands[1], DType::u64)});
}

}  // namespace arrayjit::language
