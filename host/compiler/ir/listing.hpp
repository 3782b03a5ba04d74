#pragma once

#include <string>

#include "compiler/ir/kernel.hpp"

namespace arrayjit::ir {

/// A kernel's instructions, one to a line, indented by their nesting.
std::string listing(const Kernel& kernel);

}  // namespace arrayjit::ir
