#include "compiler/emit/frame.hpp"

#include "compiler/elementwise/elementwise.hpp"

namespace arrayjit::compiler {

std::size_t add_scalars_for_counters(Program& program) {
  std::size_t depths = 0;
  for (const language::Counter& counter : program.counters) depths = std::max(depths, counter.depth + 1);
  const auto is_long = [&](IndexId index) { return is_beyond_any_axis(program, index); };
  const std::size_t scalars = depths + (std::ranges::any_of(program.indices.ids(), is_long) ? 1 : 0);
  for (std::size_t added = 0; added < scalars; ++added) program.run_indices.add({"counter", 0});
  return depths;
}

std::size_t scalar_of(const Program& program, language::CounterId counter) {
  return program.run_indices.size() - 1 - program.counters[counter].depth;
}

const View& Frame::view(ArrayId array) {
  if (const auto found = views_.find(array); found != views_.end()) return found->second;
  const language::ArrayDecl& declared = program.arrays[array];
  const ir::Value buffer = builder.pure(AJ_OP_BUFFER, {storage_type(declared.type)}, {}, std::ssize(buffers_));
  buffers_.push_back(array);
  return views_[array] = {layout_of(program, array), buffer, std::vector(declared.shape.size(), builder.index(0))};
}

ir::Value Frame::as_bits(ArrayId array) {
  const DType bits = size_of(view(array).buffer.type().element) == 8 ? DType::u64 : DType::u32;
  return builder.pure(AJ_OP_BUFFER, {bits}, {}, std::find(buffers_.begin(), buffers_.end(), array) - buffers_.begin());
}

const Frame::AccessFacts& Frame::facts_of(ExprId access) {
  const auto [entry, is_new] = accesses_.try_emplace(access);
  if (is_new) entry->second = {compiler::offset_form(program, access), compiler::straying_axes(program, access)};
  return entry->second;
}

std::span<const std::size_t> Frame::straying_axes(ExprId access) {
  if (certainties.inside.contains(access)) return {};
  return facts_of(access).straying_axes;
}

EmittedKernel Frame::finish(std::int64_t groups) const {
  ir::Kernel code = builder.finish("");
  code.buffer_count = static_cast<std::uint32_t>(buffers_.size());
  code.scalar_count = static_cast<std::uint32_t>(program.run_indices.size());
  return {std::move(code), buffers_, groups};
}

}  // namespace arrayjit::compiler
