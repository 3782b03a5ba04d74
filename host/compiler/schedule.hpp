#pragma once

#include <variant>

#include "compiler/cpu/schedule.hpp"
#include "compiler/gpu/schedule.hpp"
#include "compiler/nest/schedule.hpp"
#include "compiler/order/schedule.hpp"

/// The kinds of schedule. Each has an `emit_kernel` and a `describe` in its own namespace.
namespace arrayjit::compiler {

using Schedule =
    std::variant<cpu::Schedule, gpu::Schedule, nest::Schedule, order::CpuSchedule, order::GpuSchedule, Product>;

/// It has buffers, and no instructions.
EmittedKernel emit_kernel(Program& program, const Target& target, const Product& product);
std::vector<std::string> describe(const Program& program, const Product& product);

Heuristics heuristics_for(const Target& target);

Schedule schedule_for(Program& program, const Target& target, const Group& group);

EmittedKernel kernel_for(Program& program, const Target& target, const Schedule& schedule);

}  // namespace arrayjit::compiler
