#pragma once

#include <limits>
#include <span>

#include "function.hpp"

namespace arrayjit::x86 {

/// Of an instruction in a function's code.
using Position = std::uint32_t;
inline constexpr Position never = std::numeric_limits<Position>::max();

/// A mention of a virtual register.
struct Use {
  Register which;
  Position next;  ///< The next instruction that mentions it.
  Access access;
  bool takes_memory;   ///< The instruction can read it from there.
  bool is_last;        ///< After this instruction, what it holds is not needed.
  std::uint8_t loops;  ///< How many are around it.
};

/// A loop or a branch.
struct Scope {
  Position begin;
  Position end = never;
  bool has_loop = false;  ///< Or is one.
  bool has_store = false;
  bool has_else = false;
  /// By bank, the most registers that it needs beyond those for the values that come into it.
  std::array<int, banks.size()> need = {};
};

/// When each virtual register is needed. One from outside a loop that is used in it is needed to the loop's end.
struct Lifetimes {
  explicit Lifetimes(Function& function);

  std::span<const Use> uses_in(Position begin, Position end) const {
    return std::span(uses).subspan(first_use[begin], first_use[end] - first_use[begin]);
  }

  std::vector<Use> uses;
  std::vector<std::uint32_t> first_use;  ///< By position.
  std::vector<Position> start;           ///< By register. Zero for a constant.
  std::vector<Position> end;
  std::vector<Scope> scopes;  ///< In the order in which they begin.
};

}  // namespace arrayjit::x86
