#include "builder.hpp"

#include <algorithm>
#include <stdexcept>

namespace arrayjit::x86 {

Operand Builder::fresh(Bank bank, int bytes) {
  function_.virtuals.push_back({bank, static_cast<std::uint8_t>(bytes)});
  return register_operand(first_virtual + function_.virtuals.size() - 1, bytes);
}

Operand Builder::variable(Bank bank, Operand initial) {
  const Operand made = copy(bank, initial);
  function_.virtuals[made.base - first_virtual].is_carried = true;
  return made;
}

Operand Builder::constant(Bank bank, std::string_view bytes) {
  const int size = static_cast<int>(bytes.size());
  const auto [known, is_new] = constants_.try_emplace(std::string(bytes) + static_cast<char>(bank));
  if (is_new) {
    std::string& all = function_.constants;
    all.resize((all.size() + size - 1) / size * size);
    known->second = fresh(bank, size).base;
    function_.virtuals.back().constant = static_cast<std::int32_t>(all.size());
    all += bytes;
  }
  return register_operand(known->second, size);
}

bool Builder::is_constant(Operand operand) const {
  return operand.kind == Operand::in_register && function_[operand.base].constant >= 0;
}

void Builder::append(Instruction instruction) {
  const Form& form = instruction.form();
  std::array<Operand, 4>& operands = instruction.operands;
  if (form.commutes && operands[1].kind == Operand::in_memory) std::swap(operands[1], operands[2]);
  for (std::size_t at = 0; at < form.letters.size(); ++at) {
    const char letter = form.letters[at];
    if (operands[at].kind == Operand::in_memory && !form.takes_memory(at)) {
      operands[at] = copy(letter == 'r' ? Bank::general : Bank::vector, operands[at]);
    } else if (operands[at].kind == Operand::immediate && (letter == 'r' || letter == 'o')) {
      operands[at] = copy(Bank::general, operands[at]);
    }
  }
  blocks_[depth_].push_back(function_.code.size());
  function_.code.push_back(instruction);
}

void Builder::emit(Mnemonic mnemonic, std::initializer_list<Operand> operands, Operand mask) {
  Instruction instruction{.mnemonic = mnemonic, .mask = mask.base};
  std::ranges::copy(operands, instruction.operands.begin());
  append(instruction);
}

Operand Builder::make(Mnemonic mnemonic, Bank bank, int bytes, std::initializer_list<Operand> sources, Operand mask) {
  Instruction instruction{.mnemonic = mnemonic, .operands = {fresh(bank, bytes)}, .mask = mask.base};
  std::ranges::copy(sources, instruction.operands.begin() + 1);
  append(instruction);
  return instruction.operands[0];
}

Operand Builder::merge(Mnemonic mnemonic, Operand kept, Operand a, Operand b, Operand mask) {
  const Operand result = copy(Bank::vector, kept);
  // If the instruction read the original, the copy could not take its register.
  const auto operand = [&](Operand given) { return given.base == kept.base ? result : given; };
  append({.mnemonic = mnemonic, .operands = {result, operand(a), operand(b)}, .merges = true, .mask = mask.base});
  return result;
}

void Builder::emit_if(const Condition& condition, Mnemonic mnemonic, std::initializer_list<Operand> operands) {
  emit(condition.test, {condition.a, condition.b});
  Instruction instruction{mnemonic};
  *std::ranges::copy(operands, instruction.operands.begin()).out = immediate(condition.flag);
  append(instruction);
}

void Builder::open_block() {
  if (depth_ + 1 != std::ssize(blocks_)) throw std::logic_error("a loop or branch cannot be moved outwards");
  blocks_.emplace_back();
  ++depth_;
}

void Builder::close_block() {
  std::vector<std::uint32_t>& outer = blocks_.at(--depth_);
  outer.insert(outer.end(), blocks_.back().begin(), blocks_.back().end());
  blocks_.pop_back();
}

void Builder::begin_if(const Condition& condition, bool is_rare) {
  open_block();
  emit_if(condition, Mnemonic::begin_if, {});
  function_.code.back().is_rare = is_rare;
}

void Builder::end_if() {
  emit(Mnemonic::end_if, {});
  close_block();
}

void Builder::begin_loop() {
  open_block();
  emit(Mnemonic::begin_loop, {});
}

void Builder::end_loop(const Condition& goes_round) {
  emit_if(goes_round, Mnemonic::end_loop, {});
  close_block();
}

Function Builder::finish() && {
  std::vector<bool> is_read(first_virtual + function_.virtuals.size());
  std::vector<Instruction> kept;
  kept.reserve(function_.code.size());
  bool needs_flags = false;
  for (auto position = blocks_[0].rbegin(); position != blocks_[0].rend(); ++position) {
    Instruction& instruction = function_.code[*position];
    const Form& form = instruction.form();
    const Operand& first = instruction.operands[0];
    if (form.is_test && !std::exchange(needs_flags, false)) continue;
    const bool only_computes = form.first != Access::read && first.kind == Operand::in_register;
    if (only_computes && !is_read[first.base] && !function_[first.base].is_carried) continue;
    for_each_virtual(instruction, [&](Register which, Access access, int) {
      if (access != Access::write) is_read[which] = true;
    });
    needs_flags = needs_flags || reads_flags(instruction.mnemonic);
    kept.push_back(instruction);
  }
  std::ranges::reverse(kept);
  function_.code = std::move(kept);
  return std::move(function_);
}

}  // namespace arrayjit::x86
