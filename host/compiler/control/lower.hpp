#pragma once

#include "compiler/pipeline.hpp"

namespace arrayjit::compiler {

/// Decides which of a routine's loops are the host's, plans the statements inside and between them, and makes their
/// kernels. Failed checks will be written to `status`.
ScheduledRoutine schedule_routine(Program& program, const Target& target, const language::Routine& routine,
                                  ArrayId status, std::size_t spare_depth);

}  // namespace arrayjit::compiler
