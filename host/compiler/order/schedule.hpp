#pragma once

#include "compiler/cpu/schedule.hpp"
#include "compiler/emit/frame.hpp"

/// The schedules of an ordering. In each launch, a group has one part of each of a few rows.
namespace arrayjit::compiler::order {

/// A group computes its keys into scratch memory a chunk at a time, as it would any statement, and orders each row.
struct CpuSchedule {
  Ordering ordering;
  std::int64_t rows;  ///< Values of the last index of the rows.
  std::int64_t chunk;
  ArrayId keys;  ///< For a sort, it holds a part of each row. Otherwise a chunk.
  cpu::Steps steps;
  cpu::Steps steps_for_one = {};  ///< For each key of the sample, in a selection.
};

/// A group sorts its records in workgroup memory, by a bitonic network. To merge, each is looked up in the other run.
struct GpuSchedule {
  Ordering ordering;
  std::int64_t rows;
  int threads;
};

CpuSchedule schedule_for_cpu(Program& program, const Target& target, const Ordering& ordering);
GpuSchedule schedule_for_gpu(const Program& program, const Target& target, const Ordering& ordering);

EmittedKernel emit_kernel(Program& program, const Target& target, const CpuSchedule& schedule);
EmittedKernel emit_kernel(Program& program, const Target& target, const GpuSchedule& schedule);

/// A line for each choice.
std::vector<std::string> describe(const Program& program, const CpuSchedule& schedule);
std::vector<std::string> describe(const Program& program, const GpuSchedule& schedule);

}  // namespace arrayjit::compiler::order
