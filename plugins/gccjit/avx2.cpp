#include "avx2.hpp"

#include <bit>
#include <map>

namespace arrayjit::gccjit {
namespace {

constexpr int xmm_bytes = 16;

/// A shorter vector lies in the low lanes of an xmm register. The lanes above it hold anything, so it can be no mask,
/// and an instruction that took it from memory would read too much.
bool fills_register(Shape shape) { return shape.bytes() >= xmm_bytes; }
const char* register_or_memory(Shape result) { return fills_register(result) ? "xm" : "x"; }

std::string float_suffix(Shape shape) { return shape.element_bytes() == 4 ? "ps" : "pd"; }
char integer_suffix(Shape shape) { return "bwdq"[std::countr_zero<unsigned>(shape.element_bytes())]; }

Assembly one_input(const std::string& name, Shape result) {
  return {name + " %1, %0", "=x", {register_or_memory(result)}};
}

Assembly two_inputs(const std::string& name, Shape result) {
  return {name + " %2, %1, %0", "=x", {"x", register_or_memory(result)}};
}

/// The result overwrites an input. That should be a running sum, but not a coefficient that is needed again.
Assembly fused_multiply_add(Shape shape, Value addend) {
  const std::string suffix = float_suffix(shape);
  if (addend.is_constant) return {"vfmadd213" + suffix + " %3, %2, %0", "=x", {"%0", "x", register_or_memory(shape)}};
  return {"vfmadd231" + suffix + " %2, %1, %0", "=x", {"%x", register_or_memory(shape), "0"}};
}

std::optional<Assembly> float_instruction(int op, Shape shape) {
  const std::string suffix = float_suffix(shape);
  // The modes have 8 added, which keeps them from raising exceptions.
  const auto rounding = [&](const char* mode) { return one_input("vround" + suffix + " $" + mode + ",", shape); };
  switch (op) {
    case AJ_OP_SQRT: return one_input("vsqrt" + suffix, shape);
    case AJ_OP_ROUND: return rounding("8");
    case AJ_OP_FLOOR: return rounding("9");
    case AJ_OP_CEIL: return rounding("10");
    case AJ_OP_TRUNC: return rounding("11");
    case AJ_OP_MIN: return two_inputs("vmin" + suffix, shape);
    case AJ_OP_MAX: return two_inputs("vmax" + suffix, shape);
    case AJ_OP_EQ: return two_inputs("vcmpeq" + suffix, shape);
    case AJ_OP_NE: return two_inputs("vcmpneq" + suffix, shape);
    case AJ_OP_LT: return two_inputs("vcmplt" + suffix, shape);
    case AJ_OP_LE: return two_inputs("vcmple" + suffix, shape);
    default: return {};
  }
}

std::optional<Assembly> integer_instruction(int op, Shape shape) {
  const std::string suffix(1, integer_suffix(shape));
  if (op == AJ_OP_EQ) return two_inputs("vpcmpeq" + suffix, shape);
  if (op == AJ_OP_LT && shape.is_signed_integer()) {
    return Assembly{"vpcmpgt" + suffix + " %1, %2, %0", "=x", {register_or_memory(shape), "x"}};
  }
  if ((op != AJ_OP_MIN && op != AJ_OP_MAX) || shape.element_bytes() != 4) return {};
  const std::string name = op == AJ_OP_MIN ? "vpmin" : "vpmax";
  return two_inputs(name + (shape.is_signed_integer() ? "sd" : "ud"), shape);
}

std::optional<Assembly> conversion(Shape to, Shape from) {
  if (!from.is_float() && !to.is_float()) {
    if (to.bytes() <= from.bytes() || from.bytes() < 4) return {};
    const std::string name = from.is_signed_integer() ? "vpmovsx" : "vpmovzx";
    return one_input(name + integer_suffix(from) + integer_suffix(to), to);
  }
  const std::map<int, std::string> names = {{AJ_I32, "dq"}, {AJ_F32, "ps"}, {AJ_F64, "pd"}};
  if (from == to || !names.contains(from.type) || !names.contains(to.type)) return {};
  Assembly assembly = one_input((to.is_float() ? "vcvt" : "vcvtt") + names.at(from.type) + "2" + names.at(to.type), to);
  // Given memory, the assembler could not tell how much to read.
  if (to.bytes() < from.bytes()) assembly.inputs = {"x"};
  return assembly;
}

}  // namespace

std::optional<Assembly> avx2_instruction(int op, Shape result, const Values& inputs) {
  const Shape first = inputs.front().shape;
  if (first.lanes == 1) return {};
  const std::string suffix = float_suffix(first);
  switch (op) {
    case AJ_OP_FMA: return fused_multiply_add(result, inputs.at(2));
    case AJ_OP_CONVERT: return conversion(result, first);
    case AJ_OP_SELECT:
      return Assembly{"vblendv" + suffix + " %1, %2, %3, %0", "=x", {"x", register_or_memory(result), "x"}};
    case AJ_OP_SHUFFLE:
      if (!fills_register(first)) return {};
      return Assembly{"vinsertf128 $1, %2, %t1, %0", "=x", {"x", "xm"}};
    case AJ_OP_ANY:
      if (!fills_register(first)) return {};
      return Assembly{"vtest" + suffix + " %1, %1", "=@ccnz", {"x"}};
    case AJ_OP_LOAD:
    case AJ_OP_STORE:
      if (!fills_register(first) || first.element_bytes() < 4) return {};
      if (op == AJ_OP_LOAD) return Assembly{"vmaskmov" + suffix + " %1, %2, %0", "=x", {"m", "x"}};
      return Assembly{"vmaskmov" + suffix + " %1, %2, %0", "+m", {"x", "x"}};
    default: return first.is_float() ? float_instruction(op, first) : integer_instruction(op, first);
  }
}

}  // namespace arrayjit::gccjit
