#pragma once

#include "compiler/cpu/box.hpp"

/// How expressions meet memory, as vectors along one index.
namespace arrayjit::compiler::cpu {

/// From best to worst.
enum class Pattern : std::uint8_t {
  uniform,     ///< One element for all lanes.
  contiguous,  ///< One vector.
  transposed,  ///< Contiguous along another index, so whole vectors can be fetched and turned.
  scattered,   ///< Picked from a few vectors, or else loaded lane by lane.
};

/// The index along which an access is contiguous, if it has more than one value in `lengths`.
std::optional<IndexId> contiguous_index(Frame& frame, ExprId access, const Lengths& lengths);

Pattern pattern_of(Frame& frame, ExprId access, IndexId axis, int width, const Lengths& lengths);

/// The instructions that load one vector of a scattered access.
double gather_cost(Frame& frame, ExprId access, IndexId axis, int width);

/// The accesses that give an expression its data: not those inside subscripts.
std::vector<ExprId> data_accesses(const Program& program, ExprId root);

/// The lanes for evaluating `root` along `length` values of `axis`: a register of its widest type, or less for a short
/// axis, or one for a formula made of gathers.
int vector_width(Frame& frame, ExprId root, IndexId axis, std::int64_t length);

/// Sorts indices so that the one with the shortest steps through these accesses is last.
Indices in_memory_order(Frame& frame, Indices indices, const std::vector<ExprId>& accesses);

}  // namespace arrayjit::compiler::cpu
