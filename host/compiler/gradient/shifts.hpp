#pragma once

#include "compiler/control/flow.hpp"

namespace arrayjit::compiler {

/// Makes a constant of each `max` that only keeps a softmax in range: one whose value, whatever it is, cancels out of
/// all that is computed from it. Its adjoint would be zero but for rounding, and take two passes over the terms.
/// `live` are the arrays that are read after the block.
void freeze_idle_shifts(Program& program, Block& block, Arrays live = {});

}  // namespace arrayjit::compiler
