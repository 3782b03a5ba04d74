#pragma once

namespace arrayjit::testing {

/// Runs the doctest cases that the command line chooses, and gives the exit status. A run that asserts nothing fails.
int run_tests(int argc, char** argv);

}  // namespace arrayjit::testing
