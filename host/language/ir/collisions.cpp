#include "language/ir/collisions.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "language/ir/affine.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// How much a subscript grows with each of the unknown indices.
using Steps = std::vector<std::int64_t>;

/// No subscript can take a longer step and stay inside an array.
constexpr Interval usable_steps{-max_array_bytes, max_array_bytes};

/// The subscripts that are affine in all of `unknown`.
std::vector<Steps> affine_rows(const Program& program, std::span<const IndexId> unknown,
                               std::span<const Affine> subscripts) {
  std::vector<Steps> rows;
  for (const Affine& form : subscripts) {
    Steps row;
    for (const IndexId index : unknown) {
      if (const auto step = step_along(program, form, index)) row.push_back(*step);
    }
    if (row.size() == unknown.size()) rows.push_back(std::move(row));
  }
  return rows;
}

/// Whether one row gives the index `which`, as a digit: the other indices are either too small to make up for one of
/// its steps, or move only in strides that its whole range does not fill.
bool determines(const Steps& row, std::span<const std::int64_t> extents, std::size_t which) {
  const std::int64_t step = std::abs(row[which]);
  if (step == 0) return false;
  Interval reach{0, 0};
  std::int64_t stride = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (i == which || extents[i] == 1) continue;
    reach = reach + Interval{0, extents[i] - 1} * Interval{0, std::abs(row[i])};
    stride = std::gcd(stride, row[i]);
  }
  return reach.high < step || extents[which] <= stride / std::gcd(stride, step);
}

/// The combination of two rows in which `column` cancels; zeros, which tell nothing, if its steps grow too long.
Steps cancel(const Steps& row, const Steps& pivot, std::size_t column) {
  const std::int64_t divisor = std::gcd(row[column], pivot[column]);
  const auto exactly = [](std::int64_t number) { return Interval{number, number}; };
  Steps combined(row.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Interval step =
        exactly(row[i]) * exactly(pivot[column] / divisor) - exactly(pivot[i]) * exactly(row[column] / divisor);
    if (!step.within(usable_steps)) return Steps(row.size());
    combined[i] = step.low;
  }
  return combined;
}

/// The rows after Gaussian elimination, which solves such targets as `y[i + j, i - j]`.
std::vector<Steps> eliminated(std::vector<Steps> rows) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto column = static_cast<std::size_t>(
        std::find_if(rows[i].begin(), rows[i].end(), [](std::int64_t step) { return step != 0; }) - rows[i].begin());
    if (column == rows[i].size()) continue;
    for (std::size_t j = i + 1; j < rows.size(); ++j) rows[j] = cancel(rows[j], rows[i], column);
  }
  return rows;
}

std::optional<std::size_t> find_determined(std::span<const Steps> rows, std::span<const std::int64_t> extents) {
  for (const Steps& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (determines(row, extents, i)) return i;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<IndexId> unrecoverable_index(const Program& program, std::span<const IndexId> indices,
                                           std::span<const ExprId> subscripts) {
  std::vector<IndexId> unknown(indices.begin(), indices.end());
  std::vector<std::int64_t> extents;
  for (const IndexId index : indices) extents.push_back(program.indices[index].extent);
  if (std::find(extents.begin(), extents.end(), 0) != extents.end()) return std::nullopt;

  std::vector<Affine> forms;
  for (const ExprId subscript : subscripts) forms.push_back(affine_form(program, subscript));
  while (!unknown.empty()) {
    const std::vector<Steps> rows = affine_rows(program, unknown, forms);
    std::optional<std::size_t> found = find_determined(rows, extents);
    if (!found) found = find_determined(eliminated(rows), extents);
    if (!found) return unknown.front();
    unknown.erase(unknown.begin() + *found);
    extents.erase(extents.begin() + *found);
  }
  return std::nullopt;
}

}  // namespace arrayjit::language
