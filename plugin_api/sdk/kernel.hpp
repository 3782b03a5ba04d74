#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "sdk/traits.hpp"

namespace arrayjit::sdk {

/// The position of an instruction in its kernel.
using Id = std::uint32_t;

/// The type of a value.
struct Shape {
  std::uint8_t type = AJ_VOID;
  int lanes = 1;

  int element_bytes() const { return traits_of(type).bytes; }
  int bytes() const { return element_bytes() * lanes; }
  bool is_float() const { return traits_of(type).kind == TypeTraits::floating; }
  bool is_signed_integer() const { return traits_of(type).kind == TypeTraits::signed_integer; }
  bool operator==(const Shape&) const = default;
};

inline Shape shape_of(const aj_instruction& instruction) { return {instruction.type, instruction.lanes}; }

/// The mask that selects among values of a shape whose elements have 32 or 64 bits.
inline Shape mask_for(Shape shape) {
  return {static_cast<std::uint8_t>(shape.element_bytes() == 8 ? AJ_I64 : AJ_I32), shape.lanes};
}

/// The unsigned integer of so many bytes. VOID, which has none, gets the widest.
constexpr std::uint8_t unsigned_type(int bytes) {
  return bytes == 1 ? AJ_U8 : bytes == 2 ? AJ_U16 : bytes == 4 ? AJ_U32 : AJ_U64;
}

/// Unsigned integers with as many bits and lanes.
inline Shape unsigned_for(Shape shape) { return {unsigned_type(shape.element_bytes()), shape.lanes}; }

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

/// Throws for a kernel whose arguments need more room than a GPU has. Drivers find out only at its launch, or speak of
/// their own internals.
inline void check_argument_bytes(const aj_module& module, std::size_t limit, std::size_t bytes_per_buffer) {
  for (const aj_kernel* kernel : std::span(module.kernels, module.kernel_count)) {
    const std::size_t needed = kernel->buffer_count * bytes_per_buffer + kernel->scalar_count * sizeof(std::int64_t);
    if (needed <= limit) continue;
    throw std::runtime_error("a kernel uses " + std::to_string(kernel->buffer_count) +
                             " arrays, whose arguments take " + std::to_string(needed) +
                             " bytes, and this device allows " + std::to_string(limit) +
                             "; stack arrays into one, or split the work among routines");
  }
}

}  // namespace arrayjit::sdk
