#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "arrayjit/plugin.h"

/// Facts about the ABI's types and opcodes, for plugins and the host alike.
namespace arrayjit::sdk {

struct TypeTraits {
  enum Kind : std::uint8_t { other, signed_integer, unsigned_integer, floating };

  const char* name;
  int bytes;
  Kind kind;
};

constexpr TypeTraits traits_of(int type) {
  switch (type) {
    case AJ_BOOL: return {"bool", 1, TypeTraits::other};
    case AJ_I8: return {"i8", 1, TypeTraits::signed_integer};
    case AJ_I16: return {"i16", 2, TypeTraits::signed_integer};
    case AJ_I32: return {"i32", 4, TypeTraits::signed_integer};
    case AJ_I64: return {"i64", 8, TypeTraits::signed_integer};
    case AJ_U8: return {"u8", 1, TypeTraits::unsigned_integer};
    case AJ_U16: return {"u16", 2, TypeTraits::unsigned_integer};
    case AJ_U32: return {"u32", 4, TypeTraits::unsigned_integer};
    case AJ_U64: return {"u64", 8, TypeTraits::unsigned_integer};
    case AJ_F32: return {"f32", 4, TypeTraits::floating};
    case AJ_F64: return {"f64", 8, TypeTraits::floating};
    default: return {"void", 0, TypeTraits::other};
  }
}

/// For `aj_target.types`: BOOL to F32, which plugin.h requires of every target, and perhaps F64.
constexpr std::uint32_t type_bits(bool has_f64) {
  return ((2U << AJ_F32) - (1U << AJ_BOOL)) | (has_f64 ? 1U << AJ_F64 : 0);
}

/// An opcode in lower case, without its prefix. There is a list for each of the ranges that plugin.h defines.
inline std::string op_name(int op) {
  static constexpr std::array scalar = {
      "constant", "scalar",  "group", "buffer", "scratch", "load", "store", "variable", "get", "set",  "loop",
      "end_loop", "if",      "else",  "end_if", "add",     "sub",  "mul",   "div",      "rem", "min",  "max",
      "neg",      "and",     "or",    "xor",    "shl",     "shr",  "eq",    "ne",       "lt",  "le",   "select",
      "convert",  "bitcast", "fma",   "sqrt",   "floor",   "ceil", "trunc", "round",    "exp", "exp2", "expm1",
      "log",      "log2",    "log1p", "sin",    "cos",     "tan",  "atan2", "tanh",     "erf", "pow"};
  static constexpr std::array vector = {"broadcast", "iota", "extract", "insert", "shuffle", "any"};
  static constexpr std::array workgroup = {"thread", "workgroup_buffer", "barrier", "atomic_swap_if", "break_if"};
  static constexpr std::array optional = {"prefetch", "atomic_add", "subgroup_shuffle", "stream", "gather", "popcount"};
  static_assert(scalar.size() == AJ_OP_POW && vector.size() == AJ_OP_ANY - AJ_OP_BROADCAST + 1);
  if (op >= AJ_OP_CONSTANT && op <= AJ_OP_POW) return scalar[op - AJ_OP_CONSTANT];
  if (op >= AJ_OP_BROADCAST && op <= AJ_OP_ANY) return vector[op - AJ_OP_BROADCAST];
  if (op >= AJ_OP_THREAD && op <= AJ_OP_BREAK_IF) return workgroup[op - AJ_OP_THREAD];
  if (op >= AJ_OP_PREFETCH && op <= AJ_OP_POPCOUNT) return optional[op - AJ_OP_PREFETCH];
  return "opcode" + std::to_string(op);
}

}  // namespace arrayjit::sdk
