#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api.hpp"
#include "sdk/kernel.hpp"

namespace arrayjit::gccjit {

using sdk::Shape;

/// A local variable, or a place in memory. One whose type is VOID is a pointer.
struct Value {
  gcc_jit_lvalue* place = nullptr;
  Shape shape;
  bool is_constant = false;  ///< A hint for choosing an instruction.
};

using Values = std::vector<Value>;

/// Inline assembly in gcc's terms: `%0` is the output, and the inputs follow.
struct Assembly {
  std::string text;
  const char* output;               ///< Its constraint.
  std::vector<const char*> inputs;  ///< Theirs.
};

/// Builds functions in a libgccjit context, a statement at a time. It offers what version 12 can express and no more.
/// Each result is a new local. Mistakes are kept by the context until `compile`.
class Emitter {
public:
  Emitter(const Api& api, const std::vector<std::string>& flags);

  /// Starts an exported function without a result, and gives its parameters.
  Values begin_function(const std::string& name, const std::vector<Shape>& parameters);
  void end_function();
  /// Gives the counter.
  Value begin_loop(Value from, Value below, std::int64_t step);
  void end_loop();
  void begin_if(Value condition);
  void begin_else();
  void end_if();

  Value local(Shape shape);
  Value copy(Value value);
  void assign(Value to, Value from);
  /// The low bits, in every lane.
  Value constant(Shape shape, std::int64_t bits);

  /// The memory at an offset from a pointer, counted in the shape's elements.
  Value memory(Value pointer, Value offset, Shape shape);
  Value address(Value memory);
  void prefetch(Value memory);

  Value negate(Value a);
  Value binary(gcc_jit_binary_op op, Value a, Value b);
  Value bitcast(Value a, Shape to);
  Value vector(const Values& lanes);
  /// One of the equal parts that a vector is cut into: a lane, or a shorter vector.
  Value part(Value vector, int lanes, int number);
  void assembly(const Assembly& assembly, Value output, const Values& inputs);

  // Scalars only.
  Value compare(gcc_jit_comparison op, Value a, Value b);
  Value cast(Value a, Shape to);
  /// The result has the type of the first argument.
  Value call(const std::string& builtin, const Values& arguments);

  /// All the functions, as assembly. libgccjit could also assemble and link, but needs gcc's own libraries for that.
  /// $TMPDIR must be private, as a helper's is.
  std::string compile() const;

private:
  /// A loop or a branch that has begun.
  struct Scope {
    gcc_jit_block* next;  ///< Where control goes when the test fails.
    gcc_jit_block* head = nullptr;
    Value counter = {};
    Value step = {};
  };

  gcc_jit_context* context() const { return context_.get(); }
  gcc_jit_type* type(Shape shape);
  gcc_jit_rvalue* read(Value value) const { return api_.lvalue_as_rvalue(value.place); }
  std::vector<gcc_jit_rvalue*> read(const Values& values) const;
  gcc_jit_rvalue* builtin_call(const std::string& name, const Values& arguments) const;
  Value hold(Shape shape, gcc_jit_rvalue* expression);
  gcc_jit_block* new_block() const { return api_.function_new_block(function_, nullptr); }
  /// Ends this block with a jump to `target`, and goes on in `next`.
  void jump(gcc_jit_block* target, gcc_jit_block* next);

  const Api& api_;
  std::unique_ptr<gcc_jit_context, decltype(Api::context_release)> context_;
  std::map<std::pair<int, int>, gcc_jit_type*> vector_types_;  ///< libgccjit would take two alike to differ.
  gcc_jit_function* function_ = nullptr;
  gcc_jit_block* block_ = nullptr;
  std::vector<Scope> scopes_;
};

}  // namespace arrayjit::gccjit
