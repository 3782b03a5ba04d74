#include "compiler/order/keys.hpp"

#include <limits>

#include "core/types.hpp"

namespace arrayjit::compiler::order {
namespace {

/// A tag is twice a position, plus one for a negative zero.
constexpr std::int64_t tag_values = std::int64_t{1} << 32;

/// One more than the bits of infinity.
std::int64_t least_nan(DType bits) { return bits == DType::i32 ? 0x7f80'0001 : 0x7ff0'0000'0000'0001; }

std::int64_t spare_keys(DType bits) { return language::range_of(bits).high - least_nan(bits); }

}  // namespace

Encoding::Encoding(Program& program, DType type, std::int64_t count, bool wants_positions)
    : program_(program), given_(type), type_(type) {
  if (size_of(type) == 4 && count >= tag_values / 2) type_ = is_float(type) ? DType::f64 : DType::i64;
  bits_ = size_of(type_) == 4 ? DType::i32 : DType::i64;
  is_tagged_ = bits_ == DType::i32 && (wants_positions || (is_float(type) && count > spare_keys(bits_)));
  if (is_float(type) && !is_tagged_) gap_ = spare_keys(bits_);
}

ExprId Encoding::with(Op op, ExprId left, std::int64_t right) const {
  if (right == 0 && (op == Op::add || op == Op::subtract)) return left;
  return program_.apply(op, {left, program_.integer(right, program_[left].type)});
}

ExprId Encoding::key(ExprId value, ExprId position) const {
  value = program_.cast(value, type_);
  const DType tag_type = is_tagged_ ? DType::u32 : bits_;
  ExprId tag = with(Op::multiply, program_.cast(program_.cast(position, bits_), tag_type), 2);
  ExprId key = program_.cast(value, bits_);
  if (is_float(type_)) {
    // Of the numbers that have the sign bit, the lowest is the negative zero.
    const ExprId is_negative_zero = with(Op::equal, bits_of(value), language::range_of(bits_).low);
    tag = program_.apply(Op::select, {is_negative_zero, with(Op::add, tag, 1), tag});
    key = float_key(value, is_tagged_ ? program_.integer(0, bits_) : with(Op::subtract, tag, gap_));
  } else if (is_unsigned_integer(type_)) {
    key = with(Op::add, key, language::range_of(bits_).low);
  }
  if (!is_tagged_) return key;
  return program_.apply(
      Op::add, {with(Op::multiply, program_.cast(key, DType::i64), tag_values), program_.cast(tag, DType::i64)});
}

ExprId Encoding::float_key(ExprId value, ExprId zero) const {
  const ExprId size = with(Op::add, with(Op::min, bits_of(program_.apply(Op::abs, {value})), least_nan(bits_)), gap_);
  const ExprId nonzero =
      program_.apply(Op::select, {with(Op::less, value, 0), program_.apply(Op::negate, {size}), size});
  return program_.apply(Op::select, {with(Op::equal, value, 0), zero, nonzero});
}

ExprId Encoding::value(ExprId key) const {
  const ExprId plain = is_tagged_ ? program_.cast(with(Op::floor_divide, key, tag_values), bits_) : key;
  if (is_float(type_)) {
    const ExprId tag = with(Op::add, program_.cast(key, bits_), gap_);
    return program_.cast(float_value(plain, with(Op::equal, with(Op::modulo, tag, 2), 1)), given_);
  }
  const std::int64_t bias = is_unsigned_integer(type_) ? language::range_of(bits_).low : 0;
  return program_.cast(with(Op::add, plain, bias), given_);
}

ExprId Encoding::float_value(ExprId key, ExprId is_negative_zero) const {
  const ExprId bits = with(Op::max, with(Op::subtract, program_.apply(Op::abs, {key}), gap_), 0);
  // The sum makes a NaN quiet.
  const ExprId size = program_.apply(Op::add, {program_.add({Op::bitcast, type_, {bits}}), program_.real(0, type_)});
  const ExprId is_negative =
      program_.apply(Op::select, {with(Op::equal, bits, 0), is_negative_zero, with(Op::less, key, 0)});
  return program_.apply(Op::select, {is_negative, program_.apply(Op::negate, {size}), size});
}

ExprId Encoding::position(ExprId key) const { return with(Op::floor_divide, with(Op::modulo, key, tag_values), 2); }

}  // namespace arrayjit::compiler::order
