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

/// The position of a first kernel, and of the one after the last.
using KernelSpan = std::pair<std::size_t, std::size_t>;

/// Intermediates whose lifetimes do not meet share memory. One that is carried lives through all of a loop that uses
/// it. Those that the host reads, as bounds and conditions, live throughout.
Workspace lay_out_workspace(const Program& program, std::span<const EmittedKernel> kernels,
                            std::span<const KernelSpan> loops, std::span<const ArrayId> read_by_host);

}  // namespace arrayjit::compiler
