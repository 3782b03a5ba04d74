#pragma once

#include <functional>
#include <vector>

#include "arrayjit/options.hpp"
#include "conformance/machine.hpp"
#include "conformance/suite.hpp"

/// The parts of the suite, from the lowest to the highest.
namespace arrayjit::conformance {

/// What the plugin says of itself. Nothing else can be checked unless this gives true.
bool check_capabilities(Suite& suite, const Machine& machine);

/// Each opcode, on each type and number of lanes that the target has.
void check_instructions(Suite& suite, const Machine& machine);
/// The kernels of those checks that take at least so many lanes, for a target that can be compiled for but not run.
std::vector<ir::Kernel> instruction_kernels(const compiler::Target& target, int least_lanes);

/// Memory, exported code, queues and events. `start_another` gives a new instance of the plugin.
void check_slots(Suite& suite, const Machine& machine, const std::function<Machine()>& start_another);

/// The matrix products that the plugin accepts.
void check_products(Suite& suite, const Machine& machine);

/// Programs with known answers, through the public API, on the backend that the options name.
void check_programs(Suite& suite, const std::string& scheduler, const Options& options, bool has_f64);
/// Streams and events, likewise. `ordinal` is that backend's device.
void check_streams(Suite& suite, const std::string& scheduler, const Options& options, int ordinal);

}  // namespace arrayjit::conformance
