#pragma once

#include <map>
#include <span>

#include "compiler/emit/frame.hpp"

namespace arrayjit::compiler {

/// One block of memory for all the intermediates that pass between a routine's kernels.
struct Workspace {
  std::map<ArrayId, std::int64_t> offsets;  ///< In bytes.
  std::int64_t bytes = 0;
};

/// Intermediates whose lifetimes do not meet share memory.
Workspace lay_out_workspace(const Program& program, std::span<const EmittedKernel> kernels);

}  // namespace arrayjit::compiler
