#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "conformance/machine.hpp"
#include "conformance/suite.hpp"

namespace arrayjit::conformance {

/// Runs the instructions of one trial on the host's bytes.
using Launch = std::function<void(std::vector<std::span<std::byte>> buffers, std::int64_t groups,
                                  std::vector<std::int64_t> scalars)>;

/// Some instructions, and a check of what they do.
struct Trial {
  std::string name;
  std::function<void(ir::Builder&)> build;
  std::function<void(const Launch&)> check;
  int lanes = 1;
};

/// Trials that share a kernel, whose last scalar picks one. Some compilers take a tenth of a second for any kernel.
struct Trials {
  std::string name;
  std::vector<Trial> all;
  std::uint32_t workgroup = 0;
  std::uint64_t scratch_bytes = 0;

  ir::Kernel kernel() const;
};

/// If their kernel does not compile, each trial gets its own, which shows those at fault.
void run_trials(Suite& suite, const Machine& machine, const Trials& trials);

/// For each opcode of workgroups that the target has.
std::vector<Trials> workgroup_trials(const compiler::WorkgroupLimits& workgroups, bool has_f64, bool has_subnormals);

}  // namespace arrayjit::conformance
