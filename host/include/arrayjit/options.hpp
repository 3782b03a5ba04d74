#pragma once

#include <string>

namespace arrayjit {

/// Choices that override the config and the environment. One that is empty or zero overrides nothing.
struct Options {
  std::string backend = {};              ///< `[SCHEDULER_]PLUGIN[:DEVICE]`
  std::string config = {};               ///< The path of a file to read over the installed config.
  int threads = 0;                       ///< The most that one kernel uses.
  std::string source_name = "<source>";  ///< What errors call the program.
};

}  // namespace arrayjit
