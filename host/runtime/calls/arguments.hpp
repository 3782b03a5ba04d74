#pragma once

#include <cstdint>
#include <forward_list>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arrayjit/jit.hpp"
#include "language/language.hpp"

/// Matches what a caller gives with what a program declares. Every error names the argument.
namespace arrayjit::runtime {

/// Throws for an unknown name, and offers the nearest known one.
const Parameter& find_parameter(std::span<const Parameter> parameters, std::string_view name);

/// What the arguments specialize the program on.
language::Signature signature_of(std::span<const Parameter> parameters, const Arguments& arguments);

/// Throws, naming them all, if there are inputs with neither an argument nor a default.
void require_inputs(std::span<const Parameter> parameters, const Arguments& arguments);

/// "'x' (f32[2, 3])", or with no name, "f32[2, 3]".
std::string describe_named(std::string_view name, DType type, const Shape& shape);

// As `Array`'s constructor, `Array::dense` and `convert`.
Array new_array(std::string_view name, DType type, const Shape& shape);
Array dense_argument(std::string_view name, const Array& array);
Array converted(std::string_view name, const Array& array, DType type);

/// As `new_array`, for one that kernels will fill whole. Its elements start as anything.
Array new_result(std::string_view name, DType type, const Shape& shape);

/// Dense, and in memory of its own.
Array copy_of(std::string_view name, const Array& array);

/// The default of a scalar input that has one, in memory of its own.
Array default_argument(const language::Checked& checked, language::ArrayId scalar);

/// The argument as a scalar of `type`, in memory of its own.
Array scalar_argument(std::string_view name, const Argument& argument, DType type);

/// The argument as a size or an index.
std::int64_t integer_argument(std::string_view name, const Argument& argument);

/// Stands for a run-time index that has been given no value.
inline constexpr std::int64_t unset_index = std::numeric_limits<std::int64_t>::min();

/// A value for each of the program's run-time indices, in order.
std::vector<std::int64_t> given_indices(const language::Program& program, const Arguments& arguments);

/// An array for each `in` and `inout`, of the type that the program has for it. Each `inout` is the caller's own array,
/// and overlaps no other. A scalar `in` has memory of its own.
class Inputs {
public:
  /// The arguments have passed `require_inputs`, and outlive this.
  Inputs(const language::Checked& checked, const Arguments& arguments);
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;

  /// Null for an array that is no input.
  std::span<const Array*> by_id() { return arrays_; }

private:
  const Array* find_or_make(const language::Checked& checked, language::ArrayId id, const Arguments& arguments);
  const Array* keep(Array array) { return &made_.emplace_front(std::move(array)); }

  std::vector<const Array*> arrays_;  ///< They point into the arguments where they can, since copies allocate.
  std::forward_list<Array> made_;
};

}  // namespace arrayjit::runtime
