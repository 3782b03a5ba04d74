#include "compiler/emit/frame.hpp"

#include "compiler/arithmetic.hpp"
#include "compiler/elementwise/elementwise.hpp"

namespace arrayjit::compiler {
namespace {

/// Rows a multiple of this many bytes apart would crowd into a few of the cache's sets.
constexpr std::int64_t crowding_stride = 1024;

}  // namespace

const View& Frame::view(ArrayId array) {
  if (const auto found = views_.find(array); found != views_.end()) return found->second;
  const language::ArrayDecl& declared = program.arrays[array];
  Strides strides(declared.shape.size());
  std::int64_t stride = declared.elements() == 0 ? 0 : 1;
  for (std::size_t axis = strides.size(); axis-- > 0; stride *= declared.shape[axis]) strides[axis] = stride;
  const ir::Value buffer = builder.pure(AJ_OP_BUFFER, {storage_type(declared.type)}, {}, std::ssize(buffers_));
  buffers_.push_back(array);
  const std::vector<ir::Value> origin(strides.size(), builder.index(0));
  return views_[array] = {buffer, strides, origin, declared.elements(), false, false};
}

bool Frame::is_beyond_cache(ArrayId array) {
  const auto element_bytes = static_cast<std::int64_t>(size_of(program.arrays[array].type));
  return !view(array).reads_may_overrun && view(array).size > target.l2_bytes / element_bytes;
}

ir::Value Frame::as_bits(ArrayId array) {
  const DType bits = size_of(view(array).buffer.type().element) == 8 ? DType::u64 : DType::u32;
  return builder.pure(AJ_OP_BUFFER, {bits}, {}, std::find(buffers_.begin(), buffers_.end(), array) - buffers_.begin());
}

language::Affine Frame::offset_form(ExprId access) {
  const Expr& expr = program[access];
  const Strides& strides = view(expr.array()).strides;
  language::Affine form;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    form.add(affine_form(program, expr.operands[axis]), strides[axis]);
  }
  return form;
}

void Frame::put_in_scratch(ArrayId array, const std::vector<Window>& windows, std::size_t innermost,
                           bool written_whole) {
  const DType type = program.arrays[array].type;
  const auto element_bytes = static_cast<std::int64_t>(size_of(type));
  const std::int64_t most_lanes = std::max(target.vector_bytes / 4, 1);

  View view{{}, Strides(windows.size()), {}, 1, true, false};
  if (!windows.empty()) {
    const std::int64_t length = windows[innermost].length;
    view.strides[innermost] = 1;
    view.size = length >= most_lanes / 2 ? round_up(length, most_lanes) : length;
    view.writes_may_overrun = written_whole && view.size % most_lanes == 0;
    if (view.size * element_bytes % crowding_stride == 0) view.size += cache_line_bytes / element_bytes;
  }
  for (std::size_t axis = windows.size(); axis-- > 0;) {
    if (axis == innermost) continue;
    view.strides[axis] = view.size;
    view.size *= windows[axis].length;
  }
  for (const Window& window : windows) view.origin.push_back(window.start);
  view.buffer = builder.pure(AJ_OP_SCRATCH, {storage_type(type)}, {}, scratch_used_);

  scratch_used_ += round_up((view.size + most_lanes) * element_bytes, cache_line_bytes);
  scratch_peak_ = std::max(scratch_peak_, scratch_used_);
  views_[array] = std::move(view);
}

void Frame::scratch_scope(const ir::Builder::Body& body) {
  const std::int64_t used = scratch_used_;
  body();
  scratch_used_ = used;
}

void Frame::note(std::string text) {
  if (!contains(notes_, text)) notes_.push_back(std::move(text));
}

ScheduledKernel Frame::finish(std::string hint, std::int64_t groups) const {
  ir::Kernel code = builder.finish(std::move(hint));
  code.buffer_count = static_cast<std::uint32_t>(buffers_.size());
  code.scalar_count = static_cast<std::uint32_t>(program.run_indices.size());
  code.scratch_bytes = static_cast<std::uint64_t>(scratch_peak_);
  return {std::move(code), buffers_, groups, notes_};
}

}  // namespace arrayjit::compiler
