#pragma once

#include <string>

namespace arrayjit::testing {

/// A valid program of awkward sizes, the same for each seed everywhere. Given whole inputs from -3 to 3, its arithmetic
/// is exact in any order, so that every schedule must give the very same results. It may use a run-time index, `step`,
/// which is below 3.
std::string random_program(unsigned seed);

}  // namespace arrayjit::testing
