#include "compiler/ir/listing.hpp"

#include <fmt/format.h>

#include <bit>
#include <span>
#include <string_view>

#include "sdk/traits.hpp"

namespace arrayjit::ir {
namespace {

std::string type_name(const aj_instruction& instruction) {
  const char* element = sdk::traits_of(instruction.type).name;
  return instruction.lanes > 1 ? fmt::format("{}x{}", element, instruction.lanes) : element;
}

/// Constants are shown where they are used.
std::string operand_text(const Kernel& kernel, std::uint32_t position) {
  const aj_instruction& source = kernel.instructions[position];
  if (source.op != AJ_OP_CONSTANT) return fmt::format("%{}", position);
  if (source.type == AJ_F32) return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(source.imm)));
  return source.type == AJ_F64 ? fmt::format("{}", std::bit_cast<double>(source.imm)) : fmt::format("{}", source.imm);
}

std::string immediate_text(const Kernel& kernel, const aj_instruction& instruction) {
  switch (instruction.op) {
    case AJ_OP_SCALAR:
    case AJ_OP_WORKGROUP_BUFFER:
    case AJ_OP_BUFFER: return fmt::format(" {}", instruction.imm);
    case AJ_OP_SCRATCH: return fmt::format(" at byte {}", instruction.imm);
    case AJ_OP_LOOP: return fmt::format(" step {}", instruction.imm);
    case AJ_OP_EXTRACT:
    case AJ_OP_INSERT: return fmt::format(" lane {}", instruction.imm);
    case AJ_OP_SHUFFLE: {
      const auto lanes = std::span(kernel.lane_table).subspan(instruction.imm, instruction.lanes);
      return fmt::format(" lanes {}", fmt::join(lanes, " "));
    }
    default: return "";
  }
}

}  // namespace

std::string listing(const Kernel& kernel) {
  std::string text;
  std::size_t depth = 1;
  for (std::size_t position = 0; position < kernel.instructions.size(); ++position) {
    const aj_instruction& instruction = kernel.instructions[position];
    const auto op = instruction.op;
    if (op == AJ_OP_CONSTANT) continue;
    if (op == AJ_OP_END_LOOP || op == AJ_OP_ELSE || op == AJ_OP_END_IF) --depth;
    text.append(2 * depth, ' ');
    if (instruction.type != AJ_VOID && op != AJ_OP_STORE && op != AJ_OP_STREAM && op != AJ_OP_SET &&
        op != AJ_OP_ATOMIC_ADD) {
      text += fmt::format("%{}: {} = ", position, type_name(instruction));
    }
    text += op == AJ_OP_END_LOOP || op == AJ_OP_END_IF ? "end" : sdk::op_name(op);
    std::string_view separator = " ";
    for (const std::uint32_t operand : instruction.operands) {
      if (operand == AJ_NO_OPERAND) break;
      text += fmt::format("{}{}", separator, operand_text(kernel, operand));
      separator = ", ";
    }
    text += immediate_text(kernel, instruction) + '\n';
    if (op == AJ_OP_LOOP || op == AJ_OP_IF || op == AJ_OP_ELSE) ++depth;
  }
  return text;
}

}  // namespace arrayjit::ir
