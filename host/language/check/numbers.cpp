#include "language/check/numbers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/types.hpp"
#include "language/check/comparisons.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {
namespace {

/// The powers that are multiplied out here, where sums can fuse with them. Each step rounds, and beyond these a float
/// could err by more than 4 ULP. Integers are exact, and are limited only to keep formulas short.
constexpr Interval multiplied_float_powers{-2, 5};
constexpr Interval multiplied_integer_powers{1, 8};
constexpr Interval multiplied_complex_powers{-most_multiplied_complex_power, most_multiplied_complex_power};

/// The integers that f32 holds with no gap.
constexpr Interval exact_in_f32{-(1 << 24), 1 << 24};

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

}  // namespace

bool holds_all(DType wide, DType narrow) {
  if (wide == narrow) return true;
  if (is_complex(wide) || is_complex(narrow)) return is_complex(wide) && holds_all(part_type(wide), part_type(narrow));
  if (is_float(wide) || is_float(narrow)) return is_float(wide) && is_float(narrow) && size_of(wide) > size_of(narrow);
  if (narrow == DType::u64) return false;
  return wide == DType::u64 ? !is_signed_integer(narrow) : range_of(narrow).within(range_of(wide));
}

DType sum_type(DType type) { return is_inexact(type) || type == DType::u64 ? compute_type(type) : DType::i64; }

bool Numbers::any_source(ExprId value, const std::function<bool(ExprId)>& test) const {
  // Operands are older than their users, so taking the newest first opens each part once, however often it is shared.
  std::set<ExprId> pending{value};
  while (!pending.empty()) {
    const ExprId id = pending.extract(std::prev(pending.end())).value();
    const Expr& expr = program_[id];
    if (!is_integer(expr.type) || positions_.contains(id)) continue;
    if (expr.op == Op::load || expr.op == Op::previous || expr.op == Op::constant) {
      if (test(id)) return true;
    } else if (binds_indices(expr.op)) {
      if (expr.op == Op::reduce ? !gives_position(expr.reducer()) : expr.op == Op::sort)
        pending.insert(expr.operands[0]);
    } else if (expr.op != Op::cast || size_of(expr.type) >= 4) {
      pending.insert(expr.operands.begin(), expr.operands.end());
    }
  }
  return false;
}

ExprId cast_directly(Program& program, ExprId value, DType type) {
  const Expr& expr = program[value];
  const bool was_widened =
      expr.op == Op::cast && is_integer(expr.type) && holds_all(expr.type, program[expr.operands[0]].type);
  return program.cast(was_widened ? expr.operands[0] : value, type);
}

DType Numbers::type_of(const Value& value) const {
  const auto* constant = std::get_if<Constant>(&value);
  if (constant == nullptr) return program_[std::get<ExprId>(value)].type;
  if (std::holds_alternative<bool>(*constant)) return DType::boolean;
  const DType part = needs_f64(*constant) ? DType::f64 : default_float_;
  if (std::holds_alternative<std::complex<double>>(*constant)) return complex_type(part);
  return std::holds_alternative<double>(*constant) ? part : DType::i64;
}

bool Numbers::reads_wide_integers(const Value& value) const {
  const auto* typed = std::get_if<ExprId>(&value);
  return typed != nullptr && any_source(*typed, [&](ExprId source) {
           return program_[source].op != Op::constant && size_of(program_[source].type) >= 4;
         });
}

ExprId Numbers::convert(const Value& value, DType type) {
  if (const auto* constant = std::get_if<Constant>(&value)) return convert_constant(*constant, type);
  return cast_directly(program_, std::get<ExprId>(value), type);
}

/// Leaves no f64 behind in a program that does not use it, since some devices have none.
ExprId Numbers::convert_constant(const Constant& constant, DType type) {
  const double real = as_real(constant);
  if (type == DType::boolean) return program_.integer(as_complex(constant) != 0.0 ? 1 : 0, type);
  if (is_complex(type)) {
    return program_.apply(Op::complex, {convert_constant(as_exact(constant) ? constant : real, part_type(type)),
                                        program_.real(as_complex(constant).imag(), part_type(type))});
  }
  if (const auto* large = std::get_if<LargeInteger>(&constant); large != nullptr && is_integer(type)) {
    if (type == DType::u64 && large->fits_u64())
      return program_.integer(static_cast<std::int64_t>(*large->exact), type);
    fail(*program_.source, large->place,
         "this integer constant is {}, which {} cannot hold; {}for a float, write a number in it with a decimal point",
         real, name_of(type == DType::u64 ? type : DType::i64),
         large->fits_u64() ? "cast what it meets with u64(...), or " : "");
  }
  if (std::holds_alternative<bool>(constant) || std::holds_alternative<std::int64_t>(constant))
    return program_.integer(static_cast<std::int64_t>(*as_exact(constant)), type);
  if (!is_float(type)) return program_.integer(saturate(real, type), type);
  return size_of(type) < 4 ? program_.cast(program_.real(round_to_odd(real), DType::f32), type)
                           : program_.real(real, type);
}

Value Numbers::truth(const Value& value) {
  if (const auto* constant = std::get_if<Constant>(&value)) return Constant{as_complex(*constant) != 0.0};
  return convert(value, DType::boolean);
}

Value Numbers::widen(const Value& value) {
  const auto* constant = std::get_if<Constant>(&value);
  if (constant == nullptr) return convert(value, compute_type(type_of(value)));
  const auto* truth = std::get_if<bool>(constant);
  return truth != nullptr ? Constant{std::int64_t{*truth ? 1 : 0}} : *constant;
}

Value Numbers::apply(Op op, std::vector<Value> operands, Location place) {
  if (op == Op::uniform || op == Op::normal) return random(op, operands, place);
  if (op == Op::select) operands[0] = truth(operands[0]);
  if (kind_of(op) == OpKind::bits) return apply_to_bits(op, std::move(operands), place);
  if (kind_of(op) == OpKind::parts) return apply_to_parts(op, operands, place);
  if (std::ranges::any_of(operands, [&](const Value& operand) { return is_complex(type_of(operand)); }))
    return apply_to_complex(op, std::move(operands), place);
  if (op == Op::power) {
    auto* exponent = std::get_if<Constant>(&operands[1]);
    if (exponent != nullptr && as_real(*exponent) < 0) *exponent = as_real(*exponent);
  }

  if (const std::optional<Constant> constant = folded(op, operands, place)) return *constant;
  if (op == Op::select) return select(operands[0], std::span(operands).subspan(1), place);
  if (op == Op::power) return power(operands[0], operands[1], place);
  if (kind_of(op) == OpKind::comparison) return compare(op, operands, place);
  const DType type = kind_of(op) == OpKind::logic  ? DType::boolean
                     : kind_of(op) == OpKind::real ? float_type(operands)
                                                   : common_type(operands, place);
  return apply_in(type, op, operands);
}

Value Numbers::choose(Op op, const Value& a, const Value& b, Tie tie, Location place) {
  const Value choice = apply(op, {a, b}, place);
  if (!is_typed(choice) || !is_float(type_of(choice))) return choice;
  Expr expr = program_[std::get<ExprId>(choice)];
  expr.payload = static_cast<std::uint64_t>(tie);
  return program_.add(std::move(expr));
}

std::optional<Constant> Numbers::folded(Op op, std::span<const Value> operands, Location place) const {
  if (std::ranges::any_of(operands, is_typed)) return std::nullopt;
  std::vector<Constant> constants;
  for (const Value& operand : operands) constants.push_back(std::get<Constant>(operand));
  return fold(op, constants, *program_.source, place);
}

ExprId Numbers::apply_in(DType type, Op op, std::span<const Value> operands) {
  std::vector<ExprId> converted;
  converted.reserve(operands.size());
  for (const Value& operand : operands) converted.push_back(convert(operand, type));
  return program_.apply(op, std::move(converted));
}

/// The result is a bool whatever the type, so an integer and a float need not be rounded to meet.
ExprId Numbers::compare(Op op, std::span<const Value> operands, Location place) {
  DType type = common_type(operands, place);
  for (const Side side : {Side::left, Side::right}) {
    const Value& own = operands[side == Side::left ? 0 : 1];
    const Value& other = operands[side == Side::left ? 1 : 0];
    const auto* constant = std::get_if<Constant>(&own);
    if (constant == nullptr) {
      const bool is_long = is_integer(type_of(own)) && !program_.range(std::get<ExprId>(own)).within(exact_in_f32);
      if (is_long && type == DType::f32) type = DType::f64;
    } else if (is_float(type_of(other)) ? std::holds_alternative<std::int64_t>(*constant)
                                        : is_float(type) || std::holds_alternative<LargeInteger>(*constant)) {
      return compare_exactly(program_, op, std::get<ExprId>(widen(other)), *constant, side);
    }
  }
  return apply_in(type, op, operands);
}

DType Numbers::float_type(std::span<const Value> values) const {
  bool has_typed_float = false;
  for (const Value& value : values) {
    const auto* constant = std::get_if<Constant>(&value);
    if (constant != nullptr ? needs_f64(*constant) : part_type(type_of(value)) == DType::f64) return DType::f64;
    has_typed_float = has_typed_float || (constant == nullptr && is_inexact(type_of(value)));
  }
  if (has_typed_float) return DType::f32;
  const auto is_wide = [&](const Value& value) { return reads_wide_integers(value); };
  return std::any_of(values.begin(), values.end(), is_wide) ? DType::f64 : default_float_;
}

DType Numbers::common_type(std::span<const Value> values, Location place) const {
  const auto any_is = [&](bool (*has_kind)(DType)) {
    return std::ranges::any_of(values, [&](const Value& value) { return has_kind(type_of(value)); });
  };
  if (any_is(is_complex)) return complex_type(float_type(values));
  return any_is(is_float) ? float_type(values) : common_integer_type(values, place);
}

DType Numbers::common_integer_type(std::span<const Value> values, Location place) const {
  const auto has = [&](DType type) {
    return std::any_of(values.begin(), values.end(),
                       [&](const Value& value) { return is_typed(value) && type_of(value) == type; });
  };
  const auto all_fit = [&](DType type) {
    return std::all_of(values.begin(), values.end(), [&](const Value& value) {
      if (is_typed(value)) return holds_all(type, type_of(value));
      const double number = as_real(std::get<Constant>(value));
      return type == DType::u64 ? number >= 0 : number >= range_of(type).low && number <= range_of(type).high;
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
    const auto [least, most] = is_complex(type) ? multiplied_complex_powers
                               : is_float(type) ? multiplied_float_powers
                                                : multiplied_integer_powers;
    if (is_complex(type) && as_complex(*constant) == 0.5) return program_.apply(Op::sqrt, {typed_base});
    if (times != 0 && as_complex(*constant).imag() == 0 && times == std::trunc(times) &&
        times >= static_cast<double>(least) && times <= static_cast<double>(most)) {
      // The reciprocal comes first, or a product could overflow where the result does not.
      const ExprId factor =
          times > 0 ? typed_base : program_.apply(Op::divide, {convert(Constant{1.0}, type), typed_base});
      return multiply_out(factor, static_cast<std::uint64_t>(std::abs(times)), [&](ExprId a, ExprId b) {
        return program_.apply(Op::multiply, {a, b});
      });
    }
  }
  return program_.apply(Op::power, {typed_base, convert(exponent, type)});
}

ExprId Numbers::random(Op op, std::span<const Value> operands, Location place) {
  for (const Value& operand : operands) {
    if (is_inexact(type_of(operand))) {
      fail(*program_.source, place, "the key and counter of {} are integers, not {}", name_of(op),
           name_of(type_of(operand)));
    }
  }
  return program_.apply(op, {convert(operands[0], DType::u64), convert(operands[1], DType::u64)});
}

}  // namespace arrayjit::language
