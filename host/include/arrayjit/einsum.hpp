#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "arrayjit/array.hpp"
#include "arrayjit/dtype.hpp"
#include "arrayjit/export.hpp"
#include "arrayjit/options.hpp"

namespace arrayjit {

/// Where the result of `einsum` goes. As in NumPy, every operand must cast safely to a type that is given here.
struct EinsumOutput {
  std::optional<Array> out = {};    ///< Is filled and returned. It may have any strides, and overlap the operands.
  std::optional<DType> dtype = {};  ///< By default that of `out`, or else the operands' types promoted.
};

/// Sums products of the operands' elements, in NumPy's notation: `einsum("ij,jk->ik", {a, b})`. It compiles for each
/// new combination of subscripts, types and shapes, and remembers the recent ones. Any number of threads may call it.
ARRAYJIT_API Array einsum(std::string_view subscripts, const std::vector<Array>& operands,
                          const EinsumOutput& output = {}, const Options& options = {});

}  // namespace arrayjit
