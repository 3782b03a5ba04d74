#pragma once

#include "compiler/gpu/schedule.hpp"
#include "compiler/gpu/tiles.hpp"
#include "compiler/gpu/workgroup.hpp"

/// Instructions for a schedule.
namespace arrayjit::compiler::gpu {

EmittedKernel emit_kernel(Program& program, const Target& target, const Schedule& schedule);

/// Over the fold's number of terms, from the one that is `first`.
std::map<Item, Partial> emit_fold(Workgroup& group, const Tiles& tiles, const Fold& fold, ir::Value first);
/// Adds the results of some folds to those that are `cached`.
std::vector<Cached> emit_folds(Workgroup& group, const Tiles& tiles, const std::vector<Fold>& folds,
                               std::vector<Cached> cached = {});
/// Gives the means to read what it stages, in a phase of their own. Only where each tile starts matters here.
std::vector<Cached> emit_staging(Workgroup& group, const Tiles& tiles, const std::vector<Staging>& staged);

/// Applies a colliding statement at one point, without losing what other threads do to the same element meanwhile.
/// Its target has elements of 32 or 64 bits. Unless it `adds` atomically, it swaps until that succeeds.
void emit_atomic_update(Frame& frame, Evaluator at, const Statement& statement, bool adds);

}  // namespace arrayjit::compiler::gpu
