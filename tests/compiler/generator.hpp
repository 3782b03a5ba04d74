#pragma once

#include <string>

#include "oracle/oracle.hpp"

namespace arrayjit::testing {

struct RandomProgram {
  std::string text;
  oracle::Arrays inputs;
  oracle::Integers run_indices;
};

enum class ProgramKind : std::uint8_t {
  formulas,   ///< Assignments whose ranges start at zero.
  ranges,     ///< With any range, running reductions and `/=`.
  sorts,      ///< With `sort` and `argsort`.
  loops,      ///< With loops and branches, and the ranges that they need.
  mixed,      ///< With all of those.
  functions,  ///< And with functions.
  gradients,  ///< With all but `while`, in f64, and then a loss and its gradients.
};

/// A valid program of awkward sizes and its data, the same for each seed everywhere. A few gather out of range.
RandomProgram random_program(unsigned seed, ProgramKind kind);

/// The text of that program of the kind `functions`, with statements in place of each call that stands for them.
std::string written_out(unsigned seed);

}  // namespace arrayjit::testing
