#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "conformance/suite.hpp"

namespace arrayjit::conformance {

/// Runs `checks` in a child process. A check that ends the process fails, and a new child goes on from the next. One
/// that takes longer than `timeout` fails and ends the run, as do many crashes.
std::vector<PluginCheck> run_isolated(const std::function<void(Suite&)>& checks, std::chrono::seconds timeout);

}  // namespace arrayjit::conformance
