#pragma once

#include <libgccjit.h>

#include <string>

namespace arrayjit::gccjit {

#define ARRAYJIT_GCCJIT_FUNCTIONS(X)         \
  X(block_add_assignment)                    \
  X(block_add_eval)                          \
  X(block_add_extended_asm)                  \
  X(block_end_with_conditional)              \
  X(block_end_with_jump)                     \
  X(block_end_with_void_return)              \
  X(context_acquire)                         \
  X(context_add_command_line_option)         \
  X(context_compile_to_file)                 \
  X(context_get_builtin_function)            \
  X(context_get_first_error)                 \
  X(context_get_int_type)                    \
  X(context_get_type)                        \
  X(context_new_array_access)                \
  X(context_new_array_type)                  \
  X(context_new_binary_op)                   \
  X(context_new_bitcast)                     \
  X(context_new_call)                        \
  X(context_new_cast)                        \
  X(context_new_comparison)                  \
  X(context_new_function)                    \
  X(context_new_param)                       \
  X(context_new_rvalue_from_long)            \
  X(context_new_rvalue_from_vector)          \
  X(context_new_unary_op)                    \
  X(context_release)                         \
  X(context_set_bool_print_errors_to_stderr) \
  X(context_set_int_option)                  \
  X(extended_asm_add_input_operand)          \
  X(extended_asm_add_output_operand)         \
  X(function_new_block)                      \
  X(function_new_local)                      \
  X(lvalue_as_rvalue)                        \
  X(lvalue_get_address)                      \
  X(param_as_lvalue)                         \
  X(rvalue_dereference)                      \
  X(type_get_aligned)                        \
  X(type_get_pointer)                        \
  X(type_get_vector)

/// The functions of libgccjit that arrayjit-gccjit calls, without their prefix.
struct Api {
#define DECLARE(name) decltype(&gcc_jit_##name) name;  // NOLINT(bugprone-macro-parentheses)
  ARRAYJIT_GCCJIT_FUNCTIONS(DECLARE)
#undef DECLARE

  /// Opens the library, which then stays for the life of the process. Throws if it is missing or too old.
  explicit Api(const std::string& path);

  /// Compiles a context to assembly, and throws its first error. libgccjit could also assemble and link, but needs
  /// gcc's own libraries for that. $TMPDIR must be private, as a helper's is.
  std::string compile(gcc_jit_context* context) const;
};

}  // namespace arrayjit::gccjit
