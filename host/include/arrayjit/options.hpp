#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "arrayjit/trace.hpp"

namespace arrayjit {

/// Messages at least this grave go to standard error.
enum class LogLevel : std::uint8_t { error, warning, info, debug };

/// Choices that override the config and the environment. One that is empty or zero overrides nothing.
struct Options {
  std::string backend = {};              ///< `[SCHEDULER_]PLUGIN[:DEVICE]`, or a list of those with commas
  std::string config = {};               ///< The path of a file to read over the installed config.
  int threads = 0;                       ///< The most that one kernel uses.
  std::string source_name = "<source>";  ///< What errors call the program.
  std::optional<LogLevel> log_level = {};
  std::optional<Trace> trace = {};
  /// What to compile for in place of the device's own, such as "sm_90". No device is then needed until something runs.
  /// If no backend is named, the first plugin that knows it is used.
  std::string architecture = {};
};

}  // namespace arrayjit
