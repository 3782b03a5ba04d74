#include "compiler/arithmetic.hpp"
#include "compiler/cpu/choose.hpp"
#include "compiler/cpu/vectors.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// Rows a multiple of this many bytes apart would crowd into a few of the cache's sets.
constexpr std::int64_t crowding_stride = 1024;

}  // namespace

void lay_out_in_scratch(Program& program, const Target& target, ArrayId array, const Shape& shape,
                        std::size_t innermost, bool is_written_whole) {
  const auto element_bytes = static_cast<std::int64_t>(size_of(program.arrays[array].type));
  const std::int64_t lanes = target.most_lanes();
  Layout layout{.strides = Strides(shape.size()), .reads_may_overrun = true};
  if (!shape.empty()) {
    layout.strides[innermost] = 1;
    layout.size = shape[innermost] >= lanes / 2 ? round_up(shape[innermost], lanes) : shape[innermost];
    layout.writes_may_overrun = is_written_whole && layout.size % lanes == 0;
    if (layout.size * element_bytes % crowding_stride == 0) layout.size += cache_line_bytes / element_bytes;
  }
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (axis == innermost) continue;
    layout.strides[axis] = layout.size;
    layout.size *= shape[axis];
  }
  program.arrays[array].layout = std::move(layout);
}

ExprId add_scratch(Program& program, const Target& target, const std::string& name, DType type, const Indices& indices,
                   const Lengths& box, std::optional<IndexId> innermost, Steps& steps) {
  const ExprId place = new_intermediate(program, name + std::to_string(program.arrays.size()), indices, type);
  Shape shape;
  std::size_t contiguous = indices.size() - 1;
  for (const IndexId index : indices) {
    if (index == innermost) contiguous = shape.size();
    shape.push_back(length_in(program, box, index));
  }
  lay_out_in_scratch(program, target, program[place].array(), shape, contiguous, true);
  steps.push_back({Allocate{program[place].array(), {indices.begin(), indices.end()}}});
  return place;
}

bool would_crowd_cache(const Program& program, const FoldShape& shape, ExprId place) {
  constexpr double short_chunk = 16;
  if (!shape.tile || !shape.tile->row_axis || points_in(shape.tile->chunk) > short_chunk ||
      iterations(program, shape.tile->term_order) <= short_chunk) {
    return false;
  }
  const auto element_bytes = static_cast<std::int64_t>(size_of(program[place].type));
  return step_of(program, place, *shape.tile->row_axis).value_or(1) * element_bytes % crowding_stride == 0;
}

void cut_into_panels(Program& program, ExprId place, const Lengths& box, IndexId index, std::int64_t length) {
  const std::vector<ExprId>& subscripts = program[place].operands;
  Layout& layout = program.arrays[program[place].array()].layout.value();
  layout.size = length;
  for (std::size_t axis = subscripts.size(); axis-- > 0;) {
    if (program[subscripts[axis]].index() == index) {
      layout.panels = {axis, length, 0};
    } else {
      layout.strides[axis] = layout.size;
      layout.size *= box.at(program[subscripts[axis]].index());
    }
  }
  layout.panels.value().stride = layout.size;
  layout.size *= divide_up(box.at(index), length);
}

}  // namespace arrayjit::compiler::cpu
