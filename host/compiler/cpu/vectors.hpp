#pragma once

#include "compiler/access.hpp"

/// How expressions meet memory, as vectors along one index.
namespace arrayjit::compiler::cpu {

enum class Pattern : std::uint8_t {
  uniform,     ///< One element for all lanes.
  contiguous,  ///< One vector.
  transposed,  ///< Contiguous along another index, so whole vectors can be fetched and turned.
  scattered,   ///< Picked from a few vectors, or else loaded lane by lane.
};

/// The costlier of two.
Pattern worse_of(Pattern a, Pattern b);
Pattern pattern_of(const Program& program, ExprId access, IndexId axis, int width, const Lengths& lengths);

/// The instructions that load one vector of a scattered access.
double gather_cost(const Program& program, const Target& target, ExprId access, IndexId axis, int width);

/// The lanes for evaluating `root` along `length` values of `axis`: a register of its widest type, or less for a short
/// axis, or one for a formula made of gathers.
int vector_width(const Program& program, const Target& target, ExprId root, IndexId axis, std::int64_t length);

}  // namespace arrayjit::compiler::cpu
