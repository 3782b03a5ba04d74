#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "mnemonics.hpp"

/// A kernel as x86 instructions, before and after its registers are chosen.
namespace arrayjit::x86 {

/// One of the processor's, or from `first_virtual` on, one of the unlimited number that selection makes.
using Register = std::uint32_t;
inline constexpr Register rax = 0;
inline constexpr Register rcx = 1;
inline constexpr Register rdx = 2;
inline constexpr Register rsi = 6;
inline constexpr Register rdi = 7;
/// rbp. The kernel's scratch memory lies above it, and spilled values below, so no kernel can overflow a stack.
inline constexpr Register frame = 5;
inline constexpr Register first_vector = 16;
inline constexpr Register first_mask = 48;
/// Stands for the address of the function's constants.
inline constexpr Register pool = 56;
inline constexpr Register no_register = 63;
inline constexpr Register first_virtual = 64;

/// A set of the processor's registers.
using Registers = std::uint64_t;
constexpr Registers only(Register one) { return Registers{1} << one; }

enum class Bank : std::uint8_t { general, vector, mask };
inline constexpr std::array banks = {Bank::general, Bank::vector, Bank::mask};

constexpr Bank bank_of(Register real) {
  return real < first_vector ? Bank::general : real < first_mask ? Bank::vector : Bank::mask;
}

/// What a test may leave in the flags. Each stands beside its opposite.
enum class Flag : std::uint8_t { e, ne, l, ge, le, g, b, ae, be, a };
constexpr Flag operator!(Flag flag) { return static_cast<Flag>(static_cast<int>(flag) ^ 1); }

struct Operand {
  enum Kind : std::uint8_t { none, in_register, in_memory, immediate };

  Kind kind = none;
  std::uint8_t bytes = 0;     ///< What matters of it. A vector register has at least 16, and the rest may be anything.
  std::uint8_t scale = 1;     ///< Of the index.
  std::uint8_t repeated = 0;  ///< If not zero, memory has only this many bytes, which go to every lane.
  Register base = no_register;
  Register index = no_register;
  std::int32_t number = 0;  ///< An immediate, or a displacement.

  explicit operator bool() const { return kind != none; }
  Operand sized(int size) const {
    Operand resized = *this;
    resized.bytes = static_cast<std::uint8_t>(size);
    return resized;
  }
  Operand operator+(std::int32_t displacement) const {
    Operand moved = *this;
    moved.number += displacement;
    return moved;
  }
};

inline Operand register_operand(Register which, int bytes) {
  return Operand{.kind = Operand::in_register, .base = which}.sized(bytes);
}
inline Operand memory_at(Register base, std::int32_t displacement, int bytes) {
  return Operand{.kind = Operand::in_memory, .base = base, .number = displacement}.sized(bytes);
}
inline Operand immediate(std::int32_t number, int bytes = 4) {
  return Operand{.kind = Operand::immediate, .number = number}.sized(bytes);
}
inline Operand immediate(Flag flag) { return immediate(static_cast<int>(flag)); }

struct Instruction {
  Mnemonic mnemonic;
  std::array<Operand, 4> operands = {};  ///< In Intel's order.
  bool merges = false;                   ///< The lanes that the mask leaves out keep what the first operand had.
  bool is_rare = false;                  ///< Of a `begin_if`: it is seldom entered.
  Register mask = no_register;           ///< AVX-512's.

  const Form& form() const { return form_of(mnemonic); }
  Access first_access() const { return merges ? Access::update : form().first; }
};

/// Calls `visit(Register&, Access, operand number)` for each virtual register that an instruction names.
template <typename Visitor>
void for_each_virtual(Instruction& instruction, const Visitor& visit) {
  for (int at = 0; Operand & operand : instruction.operands) {
    if (!operand) break;
    const bool is_result = at == 0 && operand.kind == Operand::in_register;
    if (operand.base >= first_virtual) visit(operand.base, is_result ? instruction.first_access() : Access::read, at);
    if (operand.index >= first_virtual) visit(operand.index, Access::read, at);
    ++at;
  }
  if (instruction.mask >= first_virtual) visit(instruction.mask, Access::read, 0);
}

/// What is peculiar to an instruction that stands for a sequence with fixed registers. Its operands may all be memory.
struct SideEffects {
  Registers overwritten = 0;
  Register result = no_register;
};

constexpr SideEffects side_effects_of(Mnemonic mnemonic) {
  constexpr Registers kept_by_calls = 0xf038;  // rbx, rsp, rbp and r12 to r15
  switch (mnemonic) {
    case Mnemonic::quotient: return {only(rax) | only(rdx), rax};
    case Mnemonic::remainder:
    case Mnemonic::high_product: return {only(rax) | only(rdx), rdx};
    case Mnemonic::call_function: return {(only(pool) - 1) & ~kept_by_calls, first_vector};
    default: return {};
  }
}

struct VirtualRegister {
  Bank bank;
  std::uint8_t bytes;
  bool is_carried = false;     ///< From one round of a loop to the next.
  std::int32_t constant = -1;  ///< Where it is in the pool, if no instruction makes it.
};

struct Function {
  std::vector<Instruction> code;
  std::vector<VirtualRegister> virtuals;
  std::string constants;
  std::int32_t spill_bytes = 0;  ///< A multiple of 64.

  const VirtualRegister& operator[](Register which) const { return virtuals[which - first_virtual]; }
};

}  // namespace arrayjit::x86
