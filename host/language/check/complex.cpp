// The types of operations on complex numbers.

#include "language/check/numbers.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {

void Numbers::require_order(const Value& value, std::string_view user, Location place) const {
  if (!is_complex(type_of(value))) return;
  fail(*program_.source, place, "{} needs an order, which complex numbers lack; compare real(...) or abs(...)", user);
}

void Numbers::require_room(DType type, const Value& value, std::string_view holder, Location place,
                           std::string_view remedy) const {
  if (is_complex(type) || !is_complex(type_of(value))) return;
  fail(*program_.source, place, "{} is {}, but this value is complex; take real(...) or abs(...) of it{}", holder,
       name_of(type), remedy);
}

Value Numbers::apply_to_parts(Op op, std::span<const Value> operands, Location place) {
  const DType type = type_of(operands[0]);
  if (op == Op::complex) {
    if (is_complex(type) || is_complex(type_of(operands[1])))
      fail(*program_.source, place, "the parts of complex(re, im) are real; for complex ones, write re + 1j * im");
  } else if (!is_complex(type)) {
    if (op == Op::real) return operands[0];
    const Constant zero = is_float(type) ? Constant{0.0} : Constant{std::int64_t{0}};
    return is_typed(operands[0]) ? Value{convert(zero, type)} : zero;
  }
  if (const std::optional<Constant> constant = folded(op, operands, place)) return *constant;
  return apply_in(op == Op::complex ? float_type(operands) : type, op, operands);
}

Value Numbers::apply_to_complex(Op op, std::vector<Value> operands, Location place) {
  if (kind_of(op) == OpKind::logic) {
    for (Value& operand : operands) operand = truth(operand);
    return apply(op, std::move(operands), place);
  }
  if (op == Op::abs)
    return apply(Op::hypot, {apply(Op::real, operands, place), apply(Op::imag, operands, place)}, place);
  if (op == Op::less || op == Op::less_equal || op == Op::min || op == Op::max) {
    for (const Value& operand : operands)
      require_order(operand, kind_of(op) == OpKind::comparison ? "this comparison" : "this function", place);
  }
  if (!takes_complex(op)) {
    fail(*program_.source, place, "{} does not take complex numbers; give it real(...), imag(...) or abs(...)",
         name_of(op));
  }
  if (const std::optional<Constant> constant = folded(op, operands, place)) return *constant;
  if (op == Op::select) return select(operands[0], std::span(operands).subspan(1), place);
  if (op == Op::power) return power(operands[0], operands[1], place);
  return apply_in(common_type(operands, place), op, operands);
}

}  // namespace arrayjit::language
