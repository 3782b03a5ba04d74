#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "arrayjit/plugin.h"

namespace arrayjit::sdk {

/// The position of an instruction in its kernel.
using Id = std::uint32_t;

/// The type of a value.
struct Shape {
  std::uint8_t type = AJ_VOID;
  int lanes = 1;

  int element_bytes() const {
    constexpr std::array<int, AJ_F64 + 1> by_type = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8};
    return by_type.at(type);
  }
  int bytes() const { return element_bytes() * lanes; }
  bool is_float() const { return type >= AJ_F32; }
  bool is_signed_integer() const { return type >= AJ_I8 && type <= AJ_I64; }
  bool operator==(const Shape&) const = default;
};

inline Shape shape_of(const aj_instruction& instruction) { return {instruction.type, instruction.lanes}; }

/// The mask that selects among values of a shape whose elements have 32 or 64 bits.
inline Shape mask_for(Shape shape) {
  return {static_cast<std::uint8_t>(shape.element_bytes() == 8 ? AJ_I64 : AJ_I32), shape.lanes};
}

/// Unsigned integers with as many bits and lanes. VOID, which has no bits, gets the widest.
inline Shape unsigned_for(Shape shape) {
  return {static_cast<std::uint8_t>(AJ_U8 + std::countr_zero<unsigned>(shape.element_bytes() | 8)), shape.lanes};
}

/// Which operand of a LOAD or a STORE is its guard.
constexpr int guard_operand(const aj_instruction& access) { return access.op == AJ_OP_LOAD ? 2 : 3; }

/// A kernel's instructions as the SDK rewrites them. Unlike in the ABI, a SHUFFLE may have more or fewer lanes than
/// its operands, which is how a vector is cut up or joined.
struct Body {
  std::vector<aj_instruction> instructions;
  std::vector<std::uint8_t> lane_table;

  const aj_instruction& operator[](Id id) const { return instructions.at(id); }
  Shape shape(Id id) const { return shape_of((*this)[id]); }
};

}  // namespace arrayjit::sdk
