#pragma once

#include <array>
#include <string>

#include "compiler/actions.hpp"
#include "language/ir/expr.hpp"

namespace arrayjit::compiler {

/// A matrix product that the plugin runs by itself, in place of a kernel.
struct Product {
  aj_product sizes;
  std::string library;  ///< The plugin's name for what runs it.
  // Of a, b and c.
  std::array<language::ArrayId, 3> arrays;
  std::array<Quantity, 3> starts;  ///< In bytes.
};

}  // namespace arrayjit::compiler
