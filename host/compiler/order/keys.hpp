#pragma once

#include "compiler/expressions.hpp"

namespace arrayjit::compiler::order {

/// Turns values into *keys*: signed integers that are in the language's order, and from which the values can be had
/// again. Equal keys stand for the same value, so a sort of them need not be stable.
///
/// All NaNs become one, which frees millions of keys. The zeros take those, and so carry their position and sign.
/// Where positions are wanted, a value of 32 bits has its own as a *tag* in the low half of a key of 64.
class Encoding {
public:
  /// For `count` values of a type.
  Encoding(Program& program, DType type, std::int64_t count, bool wants_positions);

  ExprId key(ExprId value, ExprId position) const;
  ExprId value(ExprId key) const;
  bool is_tagged() const { return is_tagged_; }
  /// From a tagged key.
  ExprId position(ExprId key) const;

private:
  ExprId float_key(ExprId value, ExprId zero) const;
  ExprId float_value(ExprId key, ExprId is_negative_zero) const;
  ExprId bits_of(ExprId value) const { return program_.add({Op::bitcast, bits_, {value}}); }
  ExprId with(Op op, ExprId left, std::int64_t right) const;

  Program& program_;
  DType given_;
  DType type_;  ///< Wider than the given one, if there are too many values for a tag.
  DType bits_;
  bool is_tagged_;
  std::int64_t gap_ = 0;  ///< Keys no further than this from 0 are the zeros'.
};

}  // namespace arrayjit::compiler::order
