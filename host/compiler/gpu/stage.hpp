#pragma once

#include "compiler/gpu/layout.hpp"
#include "compiler/gpu/workgroup.hpp"

namespace arrayjit::compiler::gpu {

/// The workgroup memory that `stage` takes for one operand.
std::int64_t staged_bytes(const Program& program, const Layout& layout, ExprId operand);

/// Has the whole group compute a tile of each operand into workgroup memory, with neighbouring threads on neighbouring
/// addresses whatever the layout, and gives the means to read them. Those reads belong in a phase of their own.
/// Of each spread, only the start and the length of its tile matter here.
std::vector<Supply> stage(Workgroup& group, const Layout& layout, const std::vector<ExprId>& operands);

}  // namespace arrayjit::compiler::gpu
