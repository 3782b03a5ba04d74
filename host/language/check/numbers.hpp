#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <variant>
#include <vector>

#include "core/types.hpp"
#include "language/check/constants.hpp"
#include "language/ir/program.hpp"

namespace arrayjit::language {

/// What a term comes to: an untyped constant, or a typed expression.
using Value = std::variant<Constant, ExprId>;

inline bool is_typed(const Value& value) { return std::holds_alternative<ExprId>(value); }

/// Whether `wide` holds every value of `narrow`. No float counts as holding an integer type.
bool holds_all(DType wide, DType narrow);

/// The type of a sum or product of values of `type`.
DType sum_type(DType type);

/// A cast that looks through an earlier widening. That gives an integer one form in each type, so that a guard on it is
/// recognized in a subscript.
ExprId cast_directly(Program& program, ExprId value, DType type);

/// The rules for types: which one an operation computes in, and how its operands get there.
class Numbers {
public:
  /// `default_float` is for where a float is needed and none is met.
  Numbers(Program& program, DType default_float) : program_(program), default_float_(default_float) {}

  /// The type that a value has when it meets nothing.
  DType type_of(const Value& value) const;
  /// The type that a value has where a float is needed. A complex one stays complex.
  DType float_type_of(const Value& value) const {
    const DType part = float_type({&value, 1});
    return is_complex(type_of(value)) ? complex_type(part) : part;
  }
  /// Whether `test` is true of any element or constant that an integer is computed from, by integer arithmetic.
  /// Subscripts, ranges, ranks and conditions only choose among those, and are passed over.
  bool any_source(ExprId value, const std::function<bool(ExprId)>& test) const;
  /// Notes that a value is an index, though it has its lower bound in it.
  void note_position(ExprId value) { positions_.insert(value); }
  /// Whether it is an integer that comes from an array of 32- or 64-bit integers, whose digits f32 has no room for.
  bool reads_wide_integers(const Value& value) const;

  /// Rounds, wraps or saturates, as a cast does. Throws for a constant that has left i64, unless `type` holds it.
  /// A complex value may become only a bool or another complex type.
  ExprId convert(const Value& value, DType type);
  /// A bool: whether the value is not zero.
  Value truth(const Value& value);
  /// The value in the type that arithmetic on it is done in.
  Value widen(const Value& value);

  /// Any operation but a cast or one of structure. Constants give a constant. Errors point at `place`.
  Value apply(Op op, std::vector<Value> operands, Location place);

  /// A `min` or a `max`, with a rule for its derivative.
  Value choose(Op op, const Value& a, const Value& b, Tie tie, Location place);
  /// Throws if a value is complex. `user` names what would compare it.
  void require_order(const Value& value, std::string_view user, Location place) const;
  /// Throws if a value is complex and `type` is not. `holder` names what has that type.
  void require_room(DType type, const Value& value, std::string_view holder, Location place,
                    std::string_view remedy = "") const;

private:
  Value apply_to_bits(Op op, std::vector<Value> operands, Location place);  // In bits.cpp.
  ExprId shift(Op op, const Value& value, const Value& count);
  Value apply_to_complex(Op op, std::vector<Value> operands, Location place);  // In complex.cpp.
  Value apply_to_parts(Op op, std::span<const Value> operands, Location place);
  /// Nothing unless all are constants.
  std::optional<Constant> folded(Op op, std::span<const Value> operands, Location place) const;
  /// Of the parts, if any is complex.
  DType float_type(std::span<const Value> values) const;
  DType common_type(std::span<const Value> values, Location place) const;
  DType common_integer_type(std::span<const Value> values, Location place) const;
  ExprId convert_constant(const Constant& constant, DType type);
  ExprId compare(Op op, std::span<const Value> operands, Location place);
  ExprId apply_in(DType type, Op op, std::span<const Value> operands);
  ExprId select(const Value& condition, std::span<const Value> choices, Location place);
  ExprId power(const Value& base, const Value& exponent, Location place);
  ExprId random(Op op, std::span<const Value> operands, Location place);

  Program& program_;
  DType default_float_;
  std::set<ExprId> positions_;
};

}  // namespace arrayjit::language
