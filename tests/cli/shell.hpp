#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "scratch.hpp"

namespace arrayjit::cli {

inline bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

struct Outcome {
  int status;  ///< Negative for a signal.
  std::string out;
  std::string err;
};

/// Runs the real `arrayjit` in a folder of its own, where it has its cache, and with tcc as its default backend.
struct Shell {
  Scratch folder;
  std::function<void()> before_exec = {};  ///< Runs in the child.

  /// The words of `line` are separated by spaces.
  Outcome run(std::string_view line) const;
  /// Checks that the command succeeds, and gives what it printed.
  std::string output_of(std::string_view line) const;
  /// Checks that the command ends with `status`, prints nothing, and says `part` on standard error.
  void fails(std::string_view line, int status, std::string_view part) const;

  /// What the folder holds apart from the cache, in order.
  std::vector<std::string> files() const;
};

}  // namespace arrayjit::cli
