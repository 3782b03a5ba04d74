#pragma once

#include "compiler/emit/frame.hpp"
#include "compiler/plan/plan.hpp"

namespace arrayjit::compiler::cpu {

/// Makes a group's kernel, after one for each reduction whose terms are shared out among threads.
///
/// Each of a launch's groups takes one tile of the rows. In it a statement is two kinds of loop nest: a *fold* for each
/// reduction, which leaves its results in scratch memory, and then a *map* for what remains. Packing an operand is a
/// map too, and a reduction inside another is a fold for each chunk of the outer one's terms.
std::vector<ScheduledKernel> schedule(Program& program, const Group& group, const Target& target);

}  // namespace arrayjit::compiler::cpu
