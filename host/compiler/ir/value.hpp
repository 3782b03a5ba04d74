#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

#include "compiler/ir/builder.hpp"

/// Arithmetic on values, with the meaning that `plugin.h` gives each instruction. A scalar that meets a vector is
/// broadcast, a C++ number takes the type of the value that it meets, and masks are resized to suit.
namespace arrayjit::ir {

/// A value, or a number that will become one.
class Operand {
public:
  // NOLINTBEGIN(google-explicit-constructor): converting is the whole purpose.
  Operand(Value value) : held_(value) {}
  Operand(double number) : held_(number) {}
  Operand(std::integral auto number) : held_(static_cast<std::int64_t>(number)) {}
  // NOLINTEND(google-explicit-constructor)

  /// Empty for a number.
  Value value() const;
  Value as(Builder& builder, Type type) const;

private:
  std::variant<Value, std::int64_t, double> held_;
};

Value operator+(Operand a, Operand b);
Value operator-(Operand a, Operand b);
Value operator*(Operand a, Operand b);
Value operator/(Operand a, Operand b);
Value operator%(Operand a, Operand b);
Value operator-(Value a);

// Bitwise on integers, logical on conditions.
Value operator&(Operand a, Operand b);
Value operator|(Operand a, Operand b);
Value operator^(Operand a, Operand b);
Value operator~(Value a);
Value operator<<(Operand a, Operand b);
Value operator>>(Operand a, Operand b);

Value operator<(Operand a, Operand b);
Value operator<=(Operand a, Operand b);
inline Value operator>(Operand a, Operand b) { return b < a; }
inline Value operator>=(Operand a, Operand b) { return b <= a; }
Value equal(Operand a, Operand b);
Value not_equal(Operand a, Operand b);

/// `b` if either is NaN.
Value min(Operand a, Operand b);
/// `b` if either is NaN.
Value max(Operand a, Operand b);
Value fma(Operand a, Operand b, Operand c);
/// At least one of `yes` and `no` is a value.
Value select(Value condition, Operand yes, Operand no);

/// An instruction whose operands and result have one type: `call(AJ_OP_SQRT, x)`.
Value call(aj_op op, Value a);
Value call(aj_op op, Operand a, Operand b);

/// As a C cast, lane by lane. A condition becomes 0 or 1.
Value convert(Value a, DType element);
Value bitcast(Value a, DType element);

/// `a` in every lane; itself if it has that many already.
Value broadcast(Value a, int lanes);
/// 0, 1, 2, ...
Value iota(Builder& builder, Type type);
/// A scalar stands for all of its lanes.
Value extract(Value a, int lane);
Value insert(Value a, int lane, Value scalar);
/// Whether a condition holds in any lane.
Value any(Value condition);

}  // namespace arrayjit::ir
