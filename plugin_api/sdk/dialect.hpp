#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace arrayjit::sdk {

/// How a dialect writes an operation.
///
/// An operation is named for its opcode and type, then for the type of its first operand or of its guard where that
/// is another: `add_f32`, `lt_i32x8_of_f32x8`, `convert_f64_of_u8`, `load_f32x8_if_i32x8`. BOOL is called `flag`.
/// A product of vectors whose upper halves are known to be zero is `mul_u64x4_of_halves`.
struct Rule {
  /// The names that it is for, as a shell pattern.
  std::string pattern;
  /// An expression; or a statement if the operation gives no value; or for a buffer, the declaration of `$v`. In it,
  /// these stand for more:
  ///
  ///     $a $b $c $d   the operands, which are plain names
  ///     $i            the immediate: a constant's bits, or a shuffle's lanes
  ///     $T $E         the type, and that of its elements
  ///     $U            the unsigned integer type of the same shape
  ///     $f            `Dialect::f32_suffix` if the elements are f32
  ///     ${...}        once for each lane `$l`, with commas between
  std::string text;
  /// A preprocessor condition. Where it fails, the next rule that matches takes over.
  std::string condition = {};
};

/// Text that is printed only if the module uses `name`.
struct Declaration {
  std::string name;
  std::string text;
};

/// A language of the C family, as data.
struct Dialect {
  std::string preamble;
  std::vector<Declaration> declarations;  ///< Each may use those before it.
  std::vector<Rule> rules;                ///< The first that matches wins.
  std::string f32_suffix = "f";           ///< Of the math functions, as in `sqrtf`.

  std::string kernel_begin;      ///< `$k` is the kernel's name, `$p` its parameters, and `$w` the threads in a group.
  std::string buffer_parameter;  ///< What `$p` has for each buffer, number `$i`.
  std::string scalar_parameter;  ///< And then for each scalar.
  std::string scratch;           ///< A statement that comes first in a kernel that needs `$i` bytes of scratch.
  std::string kernel_end;

  /// Puts these rules before all others.
  void prefer(const std::vector<Rule>& first) { rules.insert(rules.begin(), first.begin(), first.end()); }

  /// Replaces the declaration of that name, or adds one at the end.
  void declare(const std::string& name, const std::string& text) {
    const auto known = std::ranges::find(declarations, name, &Declaration::name);
    (known == declarations.end() ? declarations.emplace_back() : *known) = {name, text};
  }
};

/// Scalar types and operations as C writes them. It has no kernel head, and leaves the math functions undeclared.
Dialect scalar_c();

/// C99 without headers, for kernels with the signature `CpuKernel`. It must be compiled so that signed integers
/// wrap, pointers of any types may alias, and nothing is contracted.
Dialect plain_c();

/// What the GPU languages share. Signed integers wrap and pointers may alias with no help from compiler flags.
Dialect gpu_c();

/// The C++ of CUDA and HIP, but for SUBGROUP_SHUFFLE and the ATOMIC_ADD of f32. A kernel takes each buffer's address
/// and then each scalar. It must be compiled so that nothing is contracted.
Dialect cuda_family();

/// A function of the C library that `plain_c` may call.
struct MathFunction {
  const char* name;
  int arity;
  bool is_f32;
  void (*address)();
};

const std::vector<MathFunction>& math_functions();

}  // namespace arrayjit::sdk
