#pragma once

#include <optional>
#include <span>

#include "builder.hpp"
#include "sdk/kernel.hpp"

/// The ABI's operations on typed values, each as the instructions that this processor has for it.
namespace arrayjit::x86 {

using sdk::Shape;

/// Integers under 32 bits lie in a general register extended to 32. A BOOL is 0 or 1. With AVX-512, a mask may lie in a
/// mask register, whose bits past its lanes may be anything. A value in memory is read by its next instruction.
struct Value {
  Builder* builder = nullptr;
  Shape shape;
  Operand operand;
  std::optional<std::int64_t> known = {};  ///< The bits of every lane, extended as the type says.
  bool is_half = false;                    ///< No lane has any of its upper 32 bits set.

  /// The same bits as another type of that width.
  Value as(std::uint8_t type) const;
  Value as_unsigned() const { return as(sdk::unsigned_for(shape).type); }
  Value as_signed() const { return as(sdk::mask_for(shape).type); }
  /// Not in memory, so it can be used twice, or by an instruction that would read more than it has.
  Value held() const;
  /// Constants of the same shape.
  Value bits(std::uint64_t pattern) const;
  Value real(double number) const;
  /// An instruction whose result has the same shape.
  Value apply(Mnemonic mnemonic, std::initializer_list<Operand> sources, Operand mask = {}) const;
  /// Likewise for one that overwrites its first operand, which is a copy of this.
  Value update(Mnemonic mnemonic, std::initializer_list<Operand> sources) const;

  int width() const { return 8 * shape.element_bytes(); }
  bool is_wide() const { return shape.element_bytes() == 8; }
  std::uint64_t sign_bit() const { return std::uint64_t{1} << (width() - 1); }
};

// ---- value.cpp -----------------------------------------------------------------------------------------------------

Bank bank_for(Shape shape);
/// The size of the operand that holds one.
int bytes_for(Shape shape);
Value make(Builder& builder, Shape shape, Mnemonic mnemonic, std::initializer_list<Operand> sources, Operand mask = {});
Value constant(Builder& builder, Shape shape, std::uint64_t bits);
/// A constant whose lanes are these small integers.
Value table(Builder& builder, Shape shape, std::span<const int> lanes);
/// The one for lanes of 1, 2, 4 or 8 bytes.
Mnemonic by_size(Shape shape, const std::array<Mnemonic, 4>& choices);
/// Of those for vectors of f32 and f64, and for their scalars.
Mnemonic by_float(Shape shape, const std::array<Mnemonic, 4>& choices);

// ---- arithmetic.cpp ------------------------------------------------------------------------------------------------

/// ADD to SHR, but for NEG and the REM of floats.
Value binary(aj_op op, const Value& a, const Value& b);
/// With AVX-512, for floats. FMA adds the product to `otherwise`, which is not in memory.
Value binary_where(const Value& mask, aj_op op, const Value& a, const Value& b, const Value& otherwise);
/// SQRT to ROUND, NEG and POPCOUNT.
Value unary(aj_op op, const Value& a);

inline Value operator+(const Value& a, const Value& b) { return binary(AJ_OP_ADD, a, b); }
inline Value operator-(const Value& a, const Value& b) { return binary(AJ_OP_SUB, a, b); }
inline Value operator*(const Value& a, const Value& b) { return binary(AJ_OP_MUL, a, b); }
inline Value operator&(const Value& a, const Value& b) { return binary(AJ_OP_AND, a, b); }
inline Value operator|(const Value& a, const Value& b) { return binary(AJ_OP_OR, a, b); }
inline Value operator^(const Value& a, const Value& b) { return binary(AJ_OP_XOR, a, b); }
inline Value operator&(const Value& a, std::uint64_t b) { return a & a.bits(b); }
inline Value operator^(const Value& a, std::uint64_t b) { return a ^ a.bits(b); }
inline Value operator<<(const Value& a, int b) { return binary(AJ_OP_SHL, a, a.bits(b)); }
inline Value operator>>(const Value& a, int b) { return binary(AJ_OP_SHR, a, a.bits(b)); }

/// Which operand of `a * b + c` is needed no more, and so takes the result.
enum class Overwritten : std::uint8_t { factor_a, addend };
Value multiply_add(const Value& a, const Value& b, const Value& c, Overwritten which, bool negates_product = false);

// ---- divide.cpp ----------------------------------------------------------------------------------------------------

/// DIV or REM of integers.
Value divide(aj_op op, const Value& a, const Value& b);

// ---- conditions.cpp ------------------------------------------------------------------------------------------------

/// EQ to LE as flags, for scalars. Floats take only LT and LE.
Condition condition_of(aj_op op, const Value& left, const Value& right);
Condition is_true(const Value& flag);
Condition is_any(const Value& mask);
/// A BOOL.
Value flag_of(Builder& builder, const Condition& condition);
/// EQ to LE as a mask, for vectors and scalar floats. With AVX-512, it may be confined to the lanes of another.
Value compare(aj_op op, const Value& a, const Value& b, Operand within = {});
/// A mask for values of any shape, with a BOOL in every lane.
Value spread(const Value& flag);
/// AND, OR or XOR of masks.
Value combine(aj_op op, const Value& a, const Value& b);
/// The mask that a vector of 0 and -1 stands for, and back.
Value to_mask(const Value& lanes);
Value to_lanes(const Value& mask);
/// The mask, with nothing set past its lanes.
Value trimmed(const Value& mask);
/// For vectors and scalar floats.
Value blend(const Value& mask, const Value& yes, const Value& no);
/// For scalars.
Value choose(const Condition& condition, const Value& yes, const Value& no);

// ---- convert.cpp ---------------------------------------------------------------------------------------------------

Value convert(const Value& a, std::uint8_t type);

// ---- lanes.cpp -----------------------------------------------------------------------------------------------------

/// Instructions reach single lanes only in the first 16 bytes of a register, so those go through *pieces* of that size.
inline constexpr int piece_bytes = 16;

Value broadcast(const Value& scalar, int lanes);
/// One of the parts of that size, which is at least a piece.
Value part_of(const Value& vector, int bytes, int which);
/// One, two or four parts as one vector.
Value join(std::span<const Value> parts);
Value extract(const Value& vector, int lane);
Value insert(const Value& piece, int lane, const Value& scalar);

/// A vector of what `element` gives for each lane.
template <typename Element>
Value lane_by_lane(Shape shape, const Element& element) {
  const int each = std::min(shape.lanes, piece_bytes / shape.element_bytes());
  std::vector<Value> pieces;
  for (int lane = 0; lane < shape.lanes; ++lane) {
    const Value scalar = element(lane);
    if (lane % each == 0) {
      pieces.push_back(broadcast(scalar, each));
    } else {
      pieces.back() = insert(pieces.back(), lane % each, scalar);
    }
  }
  return join(pieces);
}

// ---- shuffle.cpp ---------------------------------------------------------------------------------------------------

/// The given lanes of `a` followed by `b`.
Value shuffle(const Value& a, const Value& b, std::span<const std::uint8_t> lanes);

// ---- memory.cpp ----------------------------------------------------------------------------------------------------

Value load(Builder& builder, Shape shape, Operand address);
Value load_if(const Condition& condition, Builder& builder, Shape shape, Operand address);
Value load_masked(const Value& mask, Shape shape, Operand address);
Value gather(Shape shape, Operand address, const Value& positions);
void store(Operand address, const Value& value);
/// Past the caches, if it is a vector at an address that allows that.
void stream(Operand address, const Value& value);
void store_masked(const Value& mask, Operand address, const Value& value);

}  // namespace arrayjit::x86
