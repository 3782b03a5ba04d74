#pragma once

#include "value.hpp"

namespace arrayjit::x86 {

using sdk::Id;

/// Where the result of each of a kernel's instructions is. A result can be had in several forms. One that is missing is
/// made when it is first asked for, in the block of the instruction, so it is outside the loops that the result is.
class Results {
public:
  Results(Builder& builder, const sdk::Body& body);

  void set(Id id, const Value& value);
  /// For a vector that is known to be a mask.
  void set_mask(Id id, const Value& mask);
  /// Notes that memory has it too, until `forget_memory`.
  void set_address(Id id, Operand address);
  void forget_memory() { ++stores_; }
  /// For the vector `from` with one piece replaced.
  void set_piece(Id id, Id from, int which, const Value& piece);

  /// In a register, or as an immediate.
  Value value(Id id);
  /// As memory, if it is still there and no other instruction needs it.
  Value source(Id id);
  /// As memory, if it is still there.
  Value reloaded(Id id);
  Value mask(Id id);
  Value piece(Id id, int which);

  bool is_mask(Id id) const;
  /// How many loops and branches are around it.
  int depth(Id id) const { return entries_[id].depth; }
  bool is_used_once(Id id) const { return entries_[id].uses == 1; }
  /// Whether an instruction is the last to need it, in every round of the loops around them.
  bool ends_at(Id id, Id user) const { return entries_[id].last_user == user && depth(id) == builder_.depth(); }

private:
  struct Entry {
    Operand operand;
    Operand mask;
    Operand address;
    std::array<Register, 4> pieces = {no_register, no_register, no_register, no_register};
    std::optional<std::int64_t> known;
    std::uint32_t stores = 0;  ///< How many there had been when it was at its address.
    std::uint32_t uses = 0;
    Id last_user = 0;
    std::uint16_t depth = 0;
    bool is_half = false;
    bool is_mask = false;
  };

  Builder& builder_;
  const sdk::Body& body_;
  std::vector<Entry> entries_;
  std::uint32_t stores_ = 0;
};

}  // namespace arrayjit::x86
