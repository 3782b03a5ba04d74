#include "emitter.hpp"

#include <stdexcept>

#include "sdk/system.hpp"

namespace arrayjit::gccjit {

// The `nullptr` in most calls to libgccjit is a place in a source file, which kernels do not have.

Emitter::Emitter(const Api& api, const std::vector<std::string>& flags)
    : api_(api), context_(api.context_acquire(), api.context_release) {
  api_.context_set_bool_print_errors_to_stderr(context(), 0);
  api_.context_set_int_option(context(), GCC_JIT_INT_OPTION_OPTIMIZATION_LEVEL, 2);
  // On some kernels this pass leads gcc 12 to an internal error, which ends the process. The host has already shared
  // and hoisted what it can.
  api_.context_add_command_line_option(context(), "-fno-tree-pre");
  for (const std::string& flag : flags) api_.context_add_command_line_option(context(), flag.c_str());
}

gcc_jit_type* Emitter::type(Shape shape) {
  if (shape.lanes > 1) {
    gcc_jit_type*& known = vector_types_[{shape.type, shape.lanes}];
    if (known == nullptr) known = api_.type_get_vector(type({shape.type}), shape.lanes);
    return known;
  }
  switch (shape.type) {
    case AJ_VOID: return api_.context_get_type(context(), GCC_JIT_TYPE_VOID_PTR);
    case AJ_BOOL: return api_.context_get_type(context(), GCC_JIT_TYPE_BOOL);
    case AJ_F32: return api_.context_get_type(context(), GCC_JIT_TYPE_FLOAT);
    case AJ_F64: return api_.context_get_type(context(), GCC_JIT_TYPE_DOUBLE);
    default: return api_.context_get_int_type(context(), shape.bytes(), shape.is_signed_integer() ? 1 : 0);
  }
}

// ---- Control -------------------------------------------------------------------------------------------------------

Values Emitter::begin_function(const std::string& name, const std::vector<Shape>& parameters) {
  std::vector<gcc_jit_param*> declared;
  Values values;
  for (const Shape shape : parameters) {
    declared.push_back(api_.context_new_param(context(), nullptr, type(shape), "parameter"));
    values.push_back({api_.param_as_lvalue(declared.back()), shape});
  }
  function_ = api_.context_new_function(context(), nullptr, GCC_JIT_FUNCTION_EXPORTED,
                                        api_.context_get_type(context(), GCC_JIT_TYPE_VOID), name.c_str(),
                                        static_cast<int>(declared.size()), declared.data(), 0);
  block_ = new_block();
  return values;
}

void Emitter::end_function() { api_.block_end_with_void_return(block_, nullptr); }

void Emitter::jump(gcc_jit_block* target, gcc_jit_block* next) {
  api_.block_end_with_jump(block_, nullptr, target);
  block_ = next;
}

Value Emitter::begin_loop(Value from, Value below, std::int64_t step) {
  const Value counter = copy(from);
  gcc_jit_block* head = new_block();
  jump(head, head);
  begin_if(compare(GCC_JIT_COMPARISON_LT, counter, below));
  scopes_.back() = {scopes_.back().next, head, counter, constant(counter.shape, step)};
  return counter;
}

void Emitter::end_loop() {
  const Scope& loop = scopes_.back();
  assign(loop.counter, binary(GCC_JIT_BINARY_OP_PLUS, loop.counter, loop.step));
  jump(loop.head, loop.next);
  scopes_.pop_back();
}

void Emitter::begin_if(Value condition) {
  gcc_jit_block* taken = new_block();
  scopes_.push_back({new_block()});
  api_.block_end_with_conditional(block_, nullptr, read(condition), taken, scopes_.back().next);
  block_ = taken;
}

void Emitter::begin_else() {
  gcc_jit_block* after = new_block();
  jump(after, std::exchange(scopes_.back().next, after));
}

void Emitter::end_if() {
  jump(scopes_.back().next, scopes_.back().next);
  scopes_.pop_back();
}

// ---- Locals and memory ---------------------------------------------------------------------------------------------

std::vector<gcc_jit_rvalue*> Emitter::read(const Values& values) const {
  std::vector<gcc_jit_rvalue*> expressions;
  expressions.reserve(values.size());
  for (const Value& value : values) expressions.push_back(read(value));
  return expressions;
}

Value Emitter::local(Shape shape) { return {api_.function_new_local(function_, nullptr, type(shape), "v"), shape}; }

Value Emitter::hold(Shape shape, gcc_jit_rvalue* expression) {
  const Value result = local(shape);
  api_.block_add_assignment(block_, nullptr, result.place, expression);
  return result;
}

Value Emitter::copy(Value value) { return hold(value.shape, read(value)); }

void Emitter::assign(Value to, Value from) { api_.block_add_assignment(block_, nullptr, to.place, read(from)); }

Value Emitter::constant(Shape shape, std::int64_t bits) {
  // A float is made from its bits, since passing it as a double could change a NaN.
  if (shape.is_float()) return bitcast(constant(sdk::unsigned_for(shape), bits), shape);
  gcc_jit_rvalue* number = api_.context_new_rvalue_from_long(context(), type({shape.type}), bits);
  if (shape.lanes == 1) return hold(shape, number);
  std::vector lanes(shape.lanes, number);
  return hold(shape, api_.context_new_rvalue_from_vector(context(), nullptr, type(shape), lanes.size(), lanes.data()));
}

Value Emitter::memory(Value pointer, Value offset, Shape shape) {
  const auto pointer_to = [&](gcc_jit_type* pointee, Value untyped) {
    return api_.context_new_cast(context(), nullptr, read(untyped), api_.type_get_pointer(pointee));
  };
  const Value first = {
      api_.context_new_array_access(context(), nullptr, pointer_to(type({shape.type}), pointer), read(offset)),
      {shape.type}};
  if (shape.lanes == 1) return first;
  gcc_jit_type* unaligned = api_.type_get_aligned(type(shape), shape.element_bytes());
  return {api_.rvalue_dereference(pointer_to(unaligned, address(first)), nullptr), shape};
}

Value Emitter::address(Value memory) { return hold({}, api_.lvalue_get_address(memory.place, nullptr)); }

void Emitter::prefetch(Value memory) {
  api_.block_add_eval(block_, nullptr, builtin_call("prefetch", {address(memory)}));
}

// ---- Expressions ---------------------------------------------------------------------------------------------------

Value Emitter::negate(Value a) {
  return hold(a.shape, api_.context_new_unary_op(context(), nullptr, GCC_JIT_UNARY_OP_MINUS, type(a.shape), read(a)));
}

Value Emitter::binary(gcc_jit_binary_op op, Value a, Value b) {
  return hold(a.shape, api_.context_new_binary_op(context(), nullptr, op, type(a.shape), read(a), read(b)));
}

Value Emitter::bitcast(Value a, Shape to) {
  return a.shape == to ? a : hold(to, api_.context_new_bitcast(context(), nullptr, read(a), type(to)));
}

Value Emitter::vector(const Values& lanes) {
  const Shape shape = {lanes.front().shape.type, static_cast<int>(lanes.size())};
  return hold(shape,
              api_.context_new_rvalue_from_vector(context(), nullptr, type(shape), lanes.size(), read(lanes).data()));
}

// A vector cannot be indexed, but an array with its bits can, and gcc leaves that in a register.
Value Emitter::part(Value vector, int lanes, int number) {
  const Shape shape = {vector.shape.type, lanes};
  gcc_jit_type* parts = api_.context_new_array_type(context(), nullptr, type(shape), vector.shape.lanes / lanes);
  gcc_jit_rvalue* array = api_.context_new_bitcast(context(), nullptr, read(vector), parts);
  gcc_jit_rvalue* index = api_.context_new_rvalue_from_long(context(), type({AJ_I32}), number);
  return copy({api_.context_new_array_access(context(), nullptr, array, index), shape});
}

void Emitter::assembly(const Assembly& assembly, Value output, const Values& inputs) {
  gcc_jit_extended_asm* statement = api_.block_add_extended_asm(block_, nullptr, assembly.text.c_str());
  api_.extended_asm_add_output_operand(statement, nullptr, assembly.output, output.place);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    api_.extended_asm_add_input_operand(statement, nullptr, assembly.inputs.at(i), read(inputs[i]));
  }
}

Value Emitter::compare(gcc_jit_comparison op, Value a, Value b) {
  return hold({AJ_BOOL}, api_.context_new_comparison(context(), nullptr, op, read(a), read(b)));
}

Value Emitter::cast(Value a, Shape to) {
  if (a.shape.type == AJ_BOOL && to.is_float()) a = cast(a, {AJ_I32});
  return hold(to, api_.context_new_cast(context(), nullptr, read(a), type(to)));
}

gcc_jit_rvalue* Emitter::builtin_call(const std::string& name, const Values& arguments) const {
  gcc_jit_function* builtin = api_.context_get_builtin_function(context(), ("__builtin_" + name).c_str());
  return api_.context_new_call(context(), nullptr, builtin, static_cast<int>(arguments.size()), read(arguments).data());
}

Value Emitter::call(const std::string& builtin, const Values& arguments) {
  return hold(arguments.front().shape, builtin_call(builtin, arguments));
}

std::string Emitter::compile() const {
  const std::filesystem::path output = std::filesystem::temp_directory_path() / "libgccjit.s";
  api_.context_compile_to_file(context(), GCC_JIT_OUTPUT_KIND_ASSEMBLER, output.c_str());
  if (const char* log = api_.context_get_first_error(context())) {
    throw std::runtime_error(std::string("libgccjit failed:\n") + log);
  }
  return sdk::read_file(output);
}

}  // namespace arrayjit::gccjit
