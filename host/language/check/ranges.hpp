#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "language/check/environment.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::language {

/// An axis that has an index alone as its subscript.
struct Axis {
  std::int64_t size;
  std::string name;  ///< "axis 0 of x"
  Location place;
};

/// For each index of a statement, by slot: an axis that gives its range; or if its range is written, the shortest that
/// each of its values must be inside, if any. Throws if axes disagree, if an index has no range, or if an array has the
/// wrong number of subscripts.
std::vector<std::optional<Axis>> infer_extents(const Assignment& assignment, Environment& environment);

}  // namespace arrayjit::language
