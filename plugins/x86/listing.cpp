#include "passes.hpp"

namespace arrayjit::x86 {
namespace {

std::string register_name(Register which, int bytes) {
  static constexpr std::array oldest = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
  if (which == pool) return "constants";
  if (bank_of(which) == Bank::mask) return "k" + std::to_string(which - first_mask);
  if (bank_of(which) == Bank::vector) {
    return (bytes == 64 ? "zmm" : bytes == 32 ? "ymm" : "xmm") + std::to_string(which - first_vector);
  }
  if (which < oldest.size()) return (bytes == 8 ? "r" : "e") + std::string(oldest[which]);
  return "r" + std::to_string(which) + (bytes == 8 ? "" : "d");
}

std::string operand_text(const Operand& operand) {
  if (operand.kind == Operand::immediate) return std::to_string(operand.number);
  if (operand.kind == Operand::in_register) return register_name(operand.base, operand.bytes);
  const bool is_spill = operand.base == frame && operand.index == no_register && operand.number < 0;
  std::string text = "[" + (is_spill ? "spills" : register_name(operand.base, 8));
  if (operand.index != no_register) text += " + " + register_name(operand.index, 8);
  if (operand.scale != 1) text += " * " + std::to_string(operand.scale);
  if (operand.number != 0) text += (operand.number < 0 ? " - " : " + ") + std::to_string(std::abs(operand.number + 0L));
  return text + "]" + (operand.repeated != 0 ? "{1to" + std::to_string(operand.bytes / operand.repeated) + "}" : "");
}

}  // namespace

std::string listing(const Function& function) {
  static constexpr std::array flag_names = {"e", "ne", "l", "ge", "le", "g", "b", "ae", "be", "a"};
  using enum Mnemonic;
  std::string text;
  std::size_t depth = 1;
  for (const Instruction& instruction : function.code) {
    const Mnemonic mnemonic = instruction.mnemonic;
    const std::size_t count = instruction.form().letters.size();
    if (mnemonic == begin_else || mnemonic == end_if || mnemonic == end_loop) --depth;
    text.append(2 * depth, ' ').append(instruction.form().name);
    for (std::size_t at = 0; at < count; ++at) {
      const Operand& operand = instruction.operands[at];
      text += at == 0 ? " " : ", ";
      text += reads_flags(mnemonic) && at + 1 == count ? flag_names.at(operand.number) : operand_text(operand);
      if (at == 0 && instruction.mask != no_register) text += "{" + register_name(instruction.mask, 0) + "}";
    }
    text += '\n';
    if (mnemonic == begin_if || mnemonic == begin_else || mnemonic == begin_loop) ++depth;
  }
  return text;
}

}  // namespace arrayjit::x86
