#pragma once

#include "compiler/transform/complex_math.hpp"

/// Sums of complex products, as sums of real products that suit the register tiles.
namespace arrayjit::compiler {

/// Takes a factor that lies along memory as one row of reals, twice as long, so that it is read once and never
/// shuffled. Nothing if neither does, or if that would not pay. Appends to `before` what the result reads.
std::optional<Complex> sum_along_memory(std::span<const Binding> bindings, Complex a, Complex b,
                                        const std::string& name, Statements& before);

/// The sum of one part of a complex term. Where that is part of a product of matrices, its two products are summed
/// apart.
Real sum_of_part(std::span<const Binding> bindings, Real term);

}  // namespace arrayjit::compiler
