#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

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

/// As `convert`.
Array converted(std::string_view name, const Array& array, DType type);

/// The default of a scalar input that has one, in memory of its own.
Array default_argument(const language::Checked& checked, language::ArrayId scalar);

/// The argument as a scalar of `type`, in memory of its own.
Array scalar_argument(std::string_view name, const Argument& argument, DType type);

/// The argument as a size or an index.
std::int64_t integer_argument(std::string_view name, const Argument& argument);

/// An array for each `in` and `inout`, of the type that the program has for it. Each `inout` is the caller's own array,
/// and overlaps no other. A scalar `in` has memory of its own. The arguments have passed `require_inputs`.
std::map<std::string, Array> input_arrays(const language::Checked& checked, const Arguments& arguments);

}  // namespace arrayjit::runtime
