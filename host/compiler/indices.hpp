#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "language/ir/program.hpp"

/// Lists of indices, and boxes of their values.
namespace arrayjit::compiler {

using language::IndexId;
using language::Program;

using Indices = std::vector<IndexId>;
/// The sides of a box.
using Lengths = std::map<IndexId, std::int64_t>;

template <typename Range, typename T>
bool contains(const Range& range, const T& item) {
  return std::find(range.begin(), range.end(), item) != range.end();
}

inline Indices joined(Indices first, const Indices& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Indices without(Indices indices, std::optional<IndexId> dropped) {
  std::erase(indices, dropped);
  return indices;
}

inline Indices except(Indices indices, const Indices& dropped) {
  std::erase_if(indices, [&](IndexId index) { return contains(dropped, index); });
  return indices;
}

/// `indices`, with `last` moved to the end if it is among them.
inline Indices with_last(const Indices& indices, std::optional<IndexId> last) {
  return last && contains(indices, *last) ? joined(without(indices, last), {*last}) : indices;
}

inline IndexId longest_of(const Program& program, const Indices& indices) {
  return std::ranges::max(indices, {}, [&](IndexId index) { return program.indices[index].extent; });
}

/// The number of combinations of values that some indices take. A float, since it only weighs and must not overflow.
inline double iterations(const Program& program, std::span<const IndexId> indices) {
  double product = 1;
  for (const IndexId index : indices) product *= static_cast<double>(program.indices[index].extent);
  return product;
}

inline double points_in(const Lengths& lengths) {
  double points = 1;
  for (const auto& [index, length] : lengths) points *= static_cast<double>(length);
  return points;
}

/// An index's length in `lengths`, or else its extent.
inline std::int64_t length_in(const Program& program, const Lengths& lengths, IndexId index) {
  const auto found = lengths.find(index);
  return found == lengths.end() ? program.indices[index].extent : found->second;
}

/// Likewise, for each of `indices` and no others.
inline Lengths lengths_of(const Program& program, const Indices& indices, const Lengths& lengths = {}) {
  Lengths chosen;
  for (const IndexId index : indices) chosen[index] = length_in(program, lengths, index);
  return chosen;
}

}  // namespace arrayjit::compiler
