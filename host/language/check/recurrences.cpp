#include "language/check/recurrences.hpp"

#include <algorithm>

#include "language/check/domain.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {
namespace {

bool boxes_meet(std::span<const Interval> a, std::span<const Interval> b) {
  return std::equal(a.begin(), a.end(), b.begin(),
                    [](Interval x, Interval y) { return x.low <= y.high && y.low <= x.high; });
}

}  // namespace

void Recurrences::write(ArrayId array, const Reference& target, std::span<const Reference> reads) {
  const auto found = written_.find(array);
  if (found == written_.end()) return;
  std::vector<Box>& earlier = found->second;
  const Box box = box_of(target);
  const auto is_same = [&](ExprId a, ExprId b) { return affine_form(program_, a) == affine_form(program_, b); };
  const auto overwrites = [&](const Box& other) { return boxes_meet(box, other); };
  for (const Reference& read : reads) {
    if (std::equal(read.subscripts.begin(), read.subscripts.end(), target.subscripts.begin(), is_same)) continue;
    // After `f[0] = 1`, the other elements are still to be assigned for the first time.
    if (earlier.empty() || (runs_along(read, target) && boxes_meet(box_of(read), box) &&
                            std::none_of(earlier.begin(), earlier.end(), overwrites))) {
      fail(*program_.source, read.place,
           "this reads elements of {0} that are not assigned yet, and would see only zeros; a statement reads {0} as "
           "it was before, so it cannot be a recurrence",
           program_.arrays[array].name);
    }
  }
  earlier.push_back(box);
}

Recurrences::Box Recurrences::box_of(const Reference& reference) const {
  Box box;
  for (const ExprId subscript : reference.subscripts) box.push_back(tight_range(program_, subscript));
  return box;
}

/// Whether `read` moves with the indices, apart from `target`, along an axis on which `target` moves too.
bool Recurrences::runs_along(const Reference& read, const Reference& target) const {
  const auto is_index = [&](const auto& term) { return program_[term.first].op == Op::index; };
  for (std::size_t axis = 0; axis < target.subscripts.size(); ++axis) {
    const Affine from = affine_form(program_, read.subscripts[axis]);
    const Affine to = affine_form(program_, target.subscripts[axis]);
    if (from != to && !program_.free_indices(target.subscripts[axis]).empty() &&
        std::all_of(from.terms.begin(), from.terms.end(), is_index))
      return true;
  }
  return false;
}

}  // namespace arrayjit::language
