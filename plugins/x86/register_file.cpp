#include "register_file.hpp"

#include <algorithm>

namespace arrayjit::x86 {
namespace {

/// An instruction may read a narrow value as a whole register, so no slot is closer than this to the frame's end.
constexpr std::int32_t widest_slot = 64;

int slot_bytes(const VirtualRegister& value) {
  return value.bank == Bank::vector ? std::max<int>(value.bytes, 16) : value.bytes;
}

}  // namespace

RegisterFile::RegisterFile(const Function& function, const Lifetimes& lifetimes)
    : function_(function), lifetimes_(lifetimes), places_(lifetimes.end.size(), no_register), offsets_(places_.size()) {
  code.reserve(function.code.size());
}

Operand RegisterFile::home_of(Register value) {
  const int bytes = slot_bytes(function_[value]);
  if (function_[value].constant >= 0) return memory_at(pool, function_[value].constant, bytes);
  if (offsets_[value] == 0) {
    auto& slots = slots_[std::countr_zero(static_cast<unsigned>(bytes))];
    if (!slots.empty() && slots.top().first < now) {
      offsets_[value] = slots.top().second;
      slots.pop();
    } else {
      frame_used_ = (std::max(frame_used_, widest_slot) + 2 * bytes - 1) / bytes * bytes;
      offsets_[value] = -frame_used_;
    }
    slots.emplace(lifetimes_.end[value], offsets_[value]);
  }
  return memory_at(frame, offsets_[value], bytes);
}

std::int32_t RegisterFile::frame_bytes() const { return (frame_used_ + widest_slot - 1) / widest_slot * widest_slot; }

Operand RegisterFile::whole(Register real, Register value) const {
  return register_operand(real, slot_bytes(function_[value]));
}

void RegisterFile::hold(Register real, Register value) {
  contents_.held[real] = value;
  contents_.occupied |= only(real);
  places_[value] = real;
}

void RegisterFile::forget(Register value) {
  contents_.occupied &= ~only(places_[value]);
  contents_.dirty &= ~only(places_[value]);
  places_[value] = no_register;
}

void RegisterFile::forget_dead() {
  for_each_in(contents_.occupied, [&](Register real) {
    if (is_dead(contents_.held[real])) forget(contents_.held[real]);
  });
}

void RegisterFile::assume(const Contents& contents) {
  for_each_in(contents_.occupied, [&](Register real) { places_[contents_.held[real]] = no_register; });
  contents_ = contents;
  for_each_in(contents_.occupied, [&](Register real) { places_[contents_.held[real]] = real; });
  forget_dead();
}

void RegisterFile::load(Register real, Register value) {
  code.push_back({Mnemonic::move, {whole(real, value), home_of(value)}});
  hold(real, value);
}

void RegisterFile::clean(Register real) {
  if ((contents_.dirty & only(real)) == 0) return;
  code.push_back({Mnemonic::move, {home_of(contents_.held[real]), whole(real, contents_.held[real])}});
  contents_.dirty &= ~only(real);
}

void RegisterFile::evict(Register real) {
  if ((contents_.occupied & only(real)) == 0) return;
  clean(real);
  forget(contents_.held[real]);
}

void RegisterFile::arrange(const Contents& wanted) {
  forget_dead();
  Registers unfilled = 0;
  Registers kept = 0;
  for_each_in(wanted.occupied, [&](Register real) {
    const Register value = wanted.held[real];
    if (is_dead(value)) return;
    if (places_[value] != real) unfilled |= only(real);
    if (!is_held(value)) return;
    kept |= only(places_[value]);
    if ((wanted.dirty & only(real)) == 0) clean(places_[value]);
  });
  for_each_in(contents_.occupied & ~kept, [&](Register real) { evict(real); });

  while (unfilled != 0) {
    // Values that wait for each other's registers are freed by sending one home.
    if ((unfilled & ~contents_.occupied) == 0) evict(std::countr_zero(unfilled));
    for_each_in(unfilled & ~contents_.occupied, [&](Register real) {
      const Register value = wanted.held[real];
      unfilled &= ~only(real);
      if (!is_held(value)) return load(real, value);
      code.push_back({Mnemonic::move, {whole(real, value), whole(places_[value], value)}});
      forget(value);
      hold(real, value);
    });
  }
  contents_.dirty = wanted.dirty & contents_.occupied;
}

}  // namespace arrayjit::x86
