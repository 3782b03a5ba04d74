#pragma once

#include <bit>
#include <queue>

#include "lifetimes.hpp"

namespace arrayjit::x86 {

template <typename Visitor>
void for_each_in(Registers set, const Visitor& visit) {
  for (; set != 0; set &= set - 1) visit(static_cast<Register>(std::countr_zero(set)));
}

/// Which value each of the processor's registers holds. A live value that is in none is in its home.
struct Contents {
  std::array<Register, pool> held = {};
  Registers occupied = 0;
  Registers dirty = 0;  ///< Those whose value is not in its home too.
};

/// Moves values between registers and their homes in memory, and appends the instructions that do so to `code`.
class RegisterFile {
public:
  RegisterFile(const Function& function, const Lifetimes& lifetimes);

  std::vector<Instruction> code;
  Position now = 0;

  const Contents& contents() const { return contents_; }
  /// `no_register` if it is in none.
  Register place_of(Register value) const { return places_[value]; }
  bool is_held(Register value) const { return places_[value] != no_register; }
  /// A constant's is in the pool. Any other value gets a slot in the frame when it first needs one.
  Operand home_of(Register value);
  std::int32_t frame_bytes() const;

  /// These say what has happened, and emit nothing.
  void hold(Register real, Register value);
  void mark_dirty(Register real) { contents_.dirty |= only(real); }
  void forget(Register value);
  void forget_dead();
  void assume(const Contents& contents);

  void load(Register real, Register value);
  void clean(Register real);
  void evict(Register real);
  /// Makes the registers as `wanted` has them, but for values that are dead by now. No flag changes.
  void arrange(const Contents& wanted);

private:
  Operand whole(Register real, Register value) const;
  bool is_dead(Register value) const { return lifetimes_.end[value] < now; }

  /// When its value dies, and its offset.
  using Slot = std::pair<Position, std::int32_t>;

  const Function& function_;
  const Lifetimes& lifetimes_;
  Contents contents_;
  std::vector<std::uint8_t> places_;
  std::vector<std::int32_t> offsets_;  ///< Of each value's slot, or zero.
  std::array<std::priority_queue<Slot, std::vector<Slot>, std::greater<>>, 7> slots_;  ///< By the log of their size.
  std::int32_t frame_used_ = 0;
};

}  // namespace arrayjit::x86
