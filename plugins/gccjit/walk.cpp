#include "walk.hpp"

#include "operations.hpp"

namespace arrayjit::gccjit {
namespace {

constexpr Shape pointer_shape = {};
constexpr Shape index_shape = {AJ_I64};

/// The body of a kernel's loop over its groups.
struct Walk {
  Emitter& emit;
  Operations operations;
  const sdk::Body& body;
  Value buffers;
  Value scalars;
  Value scratch;
  Value group;

  void run() {
    Values results;
    for (const aj_instruction& instruction : body.instructions) {
      Values operands;
      for (const sdk::Id operand : instruction.operands) {
        if (operand != AJ_NO_OPERAND) operands.push_back(results.at(operand));
      }
      results.push_back(perform(instruction, operands) ? Value{} : evaluate(instruction, operands));
    }
  }

  static std::optional<Value> guard(const aj_instruction& access, const Values& in) {
    return std::ssize(in) > sdk::guard_operand(access) ? std::optional(in.back()) : std::nullopt;
  }

  /// False, with nothing done, for an instruction that has a result.
  bool perform(const aj_instruction& instruction, const Values& in) {
    switch (instruction.op) {
      case AJ_OP_STORE: operations.store(in[0], in[1], in[2], guard(instruction, in)); break;
      case AJ_OP_PREFETCH: emit.prefetch(emit.memory(in[0], in[1], body.shape(instruction.operands[0]))); break;
      case AJ_OP_SET: emit.assign(in[0], in[1]); break;
      case AJ_OP_END_LOOP: emit.end_loop(); break;
      case AJ_OP_IF: emit.begin_if(in[0]); break;
      case AJ_OP_ELSE: emit.begin_else(); break;
      case AJ_OP_END_IF: emit.end_if(); break;
      default: return false;
    }
    return true;
  }

  Value evaluate(const aj_instruction& instruction, const Values& in) {
    const Shape shape = sdk::shape_of(instruction);
    const std::int64_t imm = instruction.imm;
    const auto element = [&](Value array, Shape type) {
      return emit.memory(array, emit.constant(index_shape, imm), type);
    };
    switch (instruction.op) {
      case AJ_OP_CONSTANT: return {emit.constant(shape, imm).place, shape, true};
      case AJ_OP_SCALAR: return emit.copy(element(scalars, index_shape));
      case AJ_OP_GROUP: return group;
      case AJ_OP_BUFFER: return emit.copy(element(buffers, pointer_shape));
      case AJ_OP_SCRATCH: return emit.address(element(scratch, {AJ_U8}));
      case AJ_OP_LOAD: return operations.load(in[0], in[1], shape, guard(instruction, in));
      case AJ_OP_VARIABLE:
      case AJ_OP_GET: return emit.copy(in[0]);
      case AJ_OP_LOOP: return emit.begin_loop(in[0], in[1], imm);
      case AJ_OP_IOTA: return operations.iota(shape);
      case AJ_OP_EXTRACT: return emit.part(in[0], 1, static_cast<int>(imm));
      case AJ_OP_INSERT: return operations.insert(in[0], static_cast<int>(imm), in[1]);
      case AJ_OP_SHUFFLE: return operations.shuffle(in[0], in[1], std::span(body.lane_table).subspan(imm, shape.lanes));
      default: return operations.apply(instruction.op, shape, in);
    }
  }
};

}  // namespace

void emit_kernel(Emitter& emit, const std::string& name, const sdk::Body& body, bool has_avx2) {
  const Values in = emit.begin_function(name, {pointer_shape, pointer_shape, index_shape, index_shape, pointer_shape});
  const Value group = emit.begin_loop(in[2], in[3], 1);
  Walk{emit, {emit, has_avx2}, body, in[0], in[1], in[4], group}.run();
  emit.end_loop();
  emit.end_function();
}

}  // namespace arrayjit::gccjit
