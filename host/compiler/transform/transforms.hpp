#pragma once

#include "compiler/indices.hpp"
#include "compiler/target.hpp"

/// The transforms from a checked program to one that the passes can take, in the order they run.
namespace arrayjit::compiler {

/// Replaces each complex value by a pair of reals. Arrays keep their ids. One that callers see keeps its memory too,
/// and gains a last axis for its two parts. An intermediate keeps its real parts, and a new one takes the others.
void lower_complex(Program& program);

/// Replaces each `grad` by a load from an array, which a backward pass after its loss fills. Throws at one that is
/// taken through what has no derivative.
void differentiate(Program& program, const Target& target);

}  // namespace arrayjit::compiler
