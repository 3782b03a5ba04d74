#pragma once

#include <string>

#include "oracle/oracle.hpp"

namespace arrayjit::testing {

struct RandomProgram {
  std::string text;
  oracle::Arrays inputs;
  oracle::Integers run_indices;
};

/// A valid program of awkward sizes and its data, the same for each seed everywhere. A few gather out of range.
RandomProgram random_program(unsigned seed);

}  // namespace arrayjit::testing
