#pragma once

#include "compiler/emit/frame.hpp"
#include "compiler/plan/plan.hpp"

namespace arrayjit::compiler::gpu {

/// One kernel, in which each row's team runs the statements in turn. Locals live in registers or workgroup memory.
/// A statement on its own has all of its indices as rows.
ScheduledKernel emit_rows(Program& program, const Target& target, const Group& group);

}  // namespace arrayjit::compiler::gpu
