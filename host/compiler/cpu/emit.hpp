#pragma once

#include "compiler/cpu/box.hpp"
#include "compiler/cpu/schedule.hpp"
#include "compiler/emit/reduction.hpp"

/// Instructions for a schedule.
namespace arrayjit::compiler::cpu {

EmittedKernel emit_kernel(Program& program, const Target& target, const Schedule& schedule);

/// For a kernel of another kind, which has so many bytes of scratch in use. Gives the most that are in use meanwhile.
std::int64_t emit_steps(Frame& frame, const Steps& steps, const Box& box, std::int64_t scratch_used);

void emit_map(Frame& frame, const Map& map, const Box& box);

void emit_running_map(Frame& frame, const RunningMap& step, const Box& box);

/// `is_first` says whether the step's place holds no terms yet.
void emit_register_tile(Frame& frame, const Reduction& reduction, const Accumulate& step, const Box& box,
                        ir::Value is_first);

/// Transposes as many vectors as each has lanes, by the shuffles that processors do in one instruction.
std::vector<ir::Value> transpose(std::vector<ir::Value> rows);

}  // namespace arrayjit::compiler::cpu
