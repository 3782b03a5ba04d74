#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "language/check/environment.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::language {

/// For each index of a statement, by slot: the size of the axes that it indexes bare, or nothing if its range is
/// written. Throws if they disagree, if there are none, or if an array has the wrong number of subscripts.
std::vector<std::optional<std::int64_t>> infer_extents(const Assignment& assignment, Environment& environment);

}  // namespace arrayjit::language
