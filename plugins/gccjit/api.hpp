#pragma once

#include <libgccjit.h>

#include <string>

#include "sdk/vendor_library.hpp"

namespace arrayjit::gccjit {

/// The functions of libgccjit that arrayjit-gccjit calls, without their prefix.
struct Api {
  /// Throws if the library is missing or too old.
  explicit Api(const std::string& path) : library("libgccjit", {path}) {}

  sdk::VendorLibrary library;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FUNCTION(name) decltype(&gcc_jit_##name) name = library.find<decltype(gcc_jit_##name)>("gcc_jit_" #name)
  FUNCTION(block_add_assignment);
  FUNCTION(block_add_eval);
  FUNCTION(block_add_extended_asm);
  FUNCTION(block_end_with_conditional);
  FUNCTION(block_end_with_jump);
  FUNCTION(block_end_with_void_return);
  FUNCTION(context_acquire);
  FUNCTION(context_add_command_line_option);
  FUNCTION(context_compile_to_file);
  FUNCTION(context_get_builtin_function);
  FUNCTION(context_get_first_error);
  FUNCTION(context_get_int_type);
  FUNCTION(context_get_type);
  FUNCTION(context_new_array_access);
  FUNCTION(context_new_array_type);
  FUNCTION(context_new_binary_op);
  FUNCTION(context_new_bitcast);
  FUNCTION(context_new_call);
  FUNCTION(context_new_cast);
  FUNCTION(context_new_comparison);
  FUNCTION(context_new_function);
  FUNCTION(context_new_param);
  FUNCTION(context_new_rvalue_from_long);
  FUNCTION(context_new_rvalue_from_vector);
  FUNCTION(context_new_unary_op);
  FUNCTION(context_release);
  FUNCTION(context_set_bool_print_errors_to_stderr);
  FUNCTION(context_set_int_option);
  FUNCTION(extended_asm_add_input_operand);
  FUNCTION(extended_asm_add_output_operand);
  FUNCTION(function_new_block);
  FUNCTION(function_new_local);
  FUNCTION(lvalue_as_rvalue);
  FUNCTION(lvalue_get_address);
  FUNCTION(param_as_lvalue);
  FUNCTION(rvalue_dereference);
  FUNCTION(type_get_aligned);
  FUNCTION(type_get_pointer);
  FUNCTION(type_get_vector);
#undef FUNCTION
};

}  // namespace arrayjit::gccjit
