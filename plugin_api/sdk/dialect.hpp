#pragma once

#include <string>
#include <vector>

namespace arrayjit::sdk {

/// How a dialect writes an operation.
///
/// An operation is named for its opcode and type, then for the type of its first operand or of its guard where that
/// is another: `add_f32`, `lt_i32x8_of_f32x8`, `convert_f64_of_u8`, `load_f32x8_if_i32x8`. BOOL is called `flag`.
struct Rule {
  /// The names that it is for, as a shell pattern.
  std::string pattern;
  /// An expression, in which these stand for more:
  ///
  ///     $a $b $c $d   the operands, which are plain names
  ///     $i            the immediate: a constant's bits, or a shuffle's lanes
  ///     $T $E         the type, and that of its elements
  ///     $U            the unsigned integer type of the same shape
  ///     $f            `f` if the elements are f32, as in `sqrtf`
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
  std::vector<Declaration> declarations;  ///< Each may use those before it.
  std::vector<Rule> rules;                ///< The first that matches wins.
  std::string kernel_begin;               ///< `$k` is the kernel's name.
  std::string kernel_end;
};

/// Scalar C99 without headers, for kernels with the signature `aj_cpu_kernel`. Other dialects put their rules first.
/// It must be compiled so that signed integers wrap, pointers of any types may alias, and nothing is contracted.
Dialect plain_c();

/// A function of the C library that `plain_c` may call.
struct MathFunction {
  const char* name;
  int arity;
  bool is_f32;
  void (*address)();
};

const std::vector<MathFunction>& math_functions();

}  // namespace arrayjit::sdk
