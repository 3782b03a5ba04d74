#include "language/check/recurrences.hpp"

#include <algorithm>

#include "language/check/domain.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {
namespace {

/// Bounds on each subscript.
using Box = std::vector<Interval>;
/// For each axis, the subscript of a read less that of the target.
using Offset = std::vector<Affine>;

Box common_part(Box box, const Box& other) {
  for (std::size_t i = 0; i < box.size(); ++i) box[i] = intersection(box[i], other[i]);
  return box;
}

/// Of a box that is inside an array.
std::int64_t volume(const Box& box) {
  std::int64_t elements = 1;
  for (const auto [low, high] : box) elements *= high < low ? 0 : high - low + 1;
  return elements;
}

/// How many elements of `box` the `others` have, at most.
std::int64_t overlap(const Box& box, std::span<const Box> others) {
  std::int64_t elements = 0;
  for (const Box& other : others) elements = std::min(elements + volume(common_part(box, other)), volume(box));
  return elements;
}

Box box_of(const Program& program, ArrayId array, const Reference& reference) {
  Box box;
  for (const std::int64_t extent : program.arrays[array].shape)
    box.push_back(intersection(tight_range(program, reference.subscripts[box.size()]), {0, extent - 1}));
  return box;
}

Offset offset_from(const Program& program, const Reference& origin, const Reference& reference) {
  Offset offset;
  for (std::size_t axis = 0; axis < origin.subscripts.size(); ++axis) {
    offset.push_back(affine_form(program, reference.subscripts[axis]));
    offset.back().add(affine_form(program, origin.subscripts[axis]), -1);
  }
  return offset;
}

/// Whether a read moves with the indices, apart from the target, along an axis on which the target moves too.
bool runs_along(const Program& program, const Offset& offset, const Reference& target) {
  const auto is_index = [&](const auto& term) { return program[term.first].op == Op::index; };
  for (std::size_t axis = 0; axis < offset.size(); ++axis) {
    if (offset[axis] != Affine{} && !program.free_indices(target.subscripts[axis]).empty() &&
        std::all_of(offset[axis].terms.begin(), offset[axis].terms.end(), is_index))
      return true;
  }
  return false;
}

}  // namespace

void Recurrences::write(ArrayId array, const Reference& target, std::span<const Reference> reads) {
  if (loops > 0) written_.erase(array);
  const auto found = written_.find(array);
  if (found == written_.end()) return;
  std::vector<Box>& earlier = found->second;
  const Box box = box_of(program_, array, target);
  std::vector<Offset> opposites;
  for (const Reference& read : reads) opposites.push_back(offset_from(program_, read, target));

  for (const Reference& read : reads) {
    const Offset offset = offset_from(program_, target, read);
    if (offset == Offset(offset.size())) continue;
    if (!earlier.empty()) {
      // The array has been seeded, as by `f[0] = 1`. A stencil that looks both ways is then one step from the seed.
      if (!runs_along(program_, offset, target) ||
          std::find(opposites.begin(), opposites.end(), offset) != opposites.end())
        continue;
      const Box both = common_part(box_of(program_, array, read), box);
      if (overlap(both, earlier) == volume(both)) continue;
      // So is a statement that writes over the seed, such as `v[i] = sum[j](p[i, j] * v[j])`, unless it is a shift.
      const bool is_shift = std::all_of(offset.begin(), offset.end(), [](const Affine& a) { return a.terms.empty(); });
      if (!is_shift && overlap(box, earlier) > 0) continue;
    }
    fail(*program_.source, read.place,
         "this reads elements of {0} that are not assigned yet, and would see only zeros; a statement reads {0} as "
         "it was before, so a recurrence needs a 'for' loop; if zeros are meant, assign them first",
         program_.arrays[array].name);
  }
  earlier.push_back(box);
}

}  // namespace arrayjit::language
