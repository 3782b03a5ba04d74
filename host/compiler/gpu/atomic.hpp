#pragma once

#include "compiler/emit/evaluate.hpp"

namespace arrayjit::compiler::gpu {

/// Applies a colliding statement at one point, without losing what other threads do to the same element meanwhile.
/// Its target has elements of 32 or 64 bits. Unless it `adds` atomically, it swaps until that succeeds.
void emit_atomic_update(Frame& frame, Evaluator at, const Statement& statement, bool adds);

}  // namespace arrayjit::compiler::gpu
