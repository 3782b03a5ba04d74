#pragma once

#include "compiler/emit/evaluate.hpp"

namespace arrayjit::compiler::gpu {

/// Applies a colliding statement at one point, without losing what other threads do to the same element meanwhile.
/// Its target has elements of 32 or 64 bits.
void emit_atomic_update(Frame& frame, Evaluator at, const Statement& statement);

/// For a colliding statement whose elements are too narrow for atomics: statements that copy its target to a wider
/// array, update that, rounding each step as the narrow type would, and copy it back.
Statements through_wider_copy(Program& program, const Statement& statement);

}  // namespace arrayjit::compiler::gpu
