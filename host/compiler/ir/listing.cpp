#include "compiler/ir/listing.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <span>
#include <string_view>

namespace arrayjit::ir {
namespace {

std::string_view op_name(std::uint16_t op) {
  static constexpr auto required = std::to_array<std::string_view>(
      {"constant", "scalar",  "group", "buffer", "scratch", "load", "store", "variable", "get", "set",  "loop",
       "end",      "if",      "else",  "end",    "add",     "sub",  "mul",   "div",      "rem", "min",  "max",
       "neg",      "and",     "or",    "xor",    "shl",     "shr",  "eq",    "ne",       "lt",  "le",   "select",
       "convert",  "bitcast", "fma",   "sqrt",   "floor",   "ceil", "trunc", "round",    "exp", "exp2", "expm1",
       "log",      "log2",    "log1p", "sin",    "cos",     "tan",  "atan2", "tanh",     "erf", "pow"});
  static_assert(required.size() == AJ_OP_POW);
  static constexpr auto vector =
      std::to_array<std::string_view>({"broadcast", "iota", "extract", "insert", "shuffle", "any"});
  static constexpr auto workgroup =
      std::to_array<std::string_view>({"thread", "workgroup_buffer", "barrier", "atomic_swap_if", "break_if"});
  static constexpr auto optional = std::to_array<std::string_view>({"prefetch", "atomic_add", "subgroup_shuffle"});
  if (op >= AJ_OP_PREFETCH) return optional.at(op - AJ_OP_PREFETCH);
  if (op >= AJ_OP_THREAD) return workgroup.at(op - AJ_OP_THREAD);
  return op >= AJ_OP_BROADCAST ? vector.at(op - AJ_OP_BROADCAST) : required.at(op - AJ_OP_CONSTANT);
}

std::string type_name(const aj_instruction& instruction) {
  static constexpr auto names =
      std::to_array<std::string_view>({"", "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"});
  const std::string_view element = names.at(instruction.type);
  return instruction.lanes > 1 ? fmt::format("{}x{}", element, instruction.lanes) : std::string(element);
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
    if (instruction.type != AJ_VOID && op != AJ_OP_STORE && op != AJ_OP_SET && op != AJ_OP_ATOMIC_ADD) {
      text += fmt::format("%{}: {} = ", position, type_name(instruction));
    }
    text += op_name(op);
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
