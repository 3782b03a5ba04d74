#pragma once

#include "compiler/transform/complex_math.hpp"

/// Complex sums, as real ones that suit the register tiles.
namespace arrayjit::compiler {

/// Takes a factor that lies along memory as one row of reals, twice as long, so that it is read once and never
/// shuffled. Nothing if neither does, or if that would not pay. Appends to `before` what the result reads.
std::optional<Complex> sum_along_memory(std::span<const Binding> bindings, Complex a, Complex b,
                                        const std::string& name, Statements& before);

/// Makes the two parts rows of one sum, so that they share their loads and functions. Likewise nothing if that would
/// not pay.
std::optional<Complex> sum_in_one_pass(std::span<const Binding> bindings, Complex term, const std::string& name,
                                       Statements& before);

/// The sum of one part of a complex term. Where that is part of a product of matrices, its two products are summed
/// apart.
Real sum_of_part(std::span<const Binding> bindings, Real term);

}  // namespace arrayjit::compiler
