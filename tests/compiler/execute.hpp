#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/compile.hpp"
#include "oracle/oracle.hpp"
#include "plugins/harness.hpp"

namespace arrayjit::testing {

/// A program whose inputs' types and shapes all follow from its text.
language::Program checked(const std::string& text);

/// A plugin, and a target to schedule for that need not be the real one.
struct Setting {
  std::string name;
  const Machine* machine;  ///< Null for a GPU that is simulated.
  compiler::Target target;
};

/// A made-up machine for a plugin, on which small problems are cut into many tiles and chunks.
Setting with_tiny_caches(const Machine& machine, int vector_bytes, int registers, int processors);

/// The same, with a made-up library that is offered every matrix product, however small, and accepts it.
Setting with_library(Setting setting);

/// The plugin with vectors that compiles soonest here: x86, or else cc with no optimizing.
const Machine& quick_machine();

/// That plugin, tcc, and that plugin for two machines with tiny caches. Between them they have every kind of schedule.
const std::vector<Setting>& quick_settings();

/// Those, and then the same schedules on the other CPU plugins.
const std::vector<Setting>& settings();

/// Made-up GPUs: one like a real one, and small ones on which small problems reach large tiles and second passes.
const std::vector<Setting>& gpu_settings();

/// Small whole numbers for each input. Sums and products of a few of them are exact in any order.
oracle::Arrays whole_inputs(const language::Program& program, unsigned seed);

/// Runs every routine. Each array lies against an unmapped page, at its end or its start, and outputs start as rubbish.
oracle::Arrays execute(const language::Program& program, const Setting& setting, const oracle::Arrays& inputs,
                       const oracle::Integers& run_indices = {}, bool guard_the_start = false);

/// Checks that a program gives what the interpreter does in each setting, for whole inputs that `adjust` may alter.
void agrees_in(const std::vector<Setting>& settings, const std::string& text, double tolerance = 0,
               const std::function<void(oracle::Arrays&)>& adjust = {});

/// The first element that differs by more than `tolerance` times its expected size; empty if there is none.
/// With no tolerance, even the sign of a zero must match.
std::string first_difference(const oracle::Arrays& got, const oracle::Arrays& expected, double tolerance = 0);

}  // namespace arrayjit::testing
