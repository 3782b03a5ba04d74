#include "compiler/gpu/access.hpp"

namespace arrayjit::compiler::gpu {

std::optional<IndexId> finest_index(const Program& program, ExprId access) {
  const std::vector<ExprId>& subscripts = program[access].operands;
  for (auto subscript = subscripts.rbegin(); subscript != subscripts.rend(); ++subscript) {
    const Indices& free = program.free_indices(*subscript);
    if (free.empty()) continue;
    return *std::max_element(free.begin(), free.end(), [&](IndexId a, IndexId b) {
      return program.indices[a].extent < program.indices[b].extent;
    });
  }
  return std::nullopt;
}

Indices with_last(Indices indices, std::optional<IndexId> last) {
  std::stable_partition(indices.begin(), indices.end(), [&](IndexId index) { return index != last; });
  return indices;
}

std::vector<ExprId> reused_operands(const Program& program, ExprId reduction,
                                    const std::function<bool(ExprId)>& is_shared) {
  const ExprId body = program[reduction].operands[0];
  const Indices bound = bound_indices(program, reduction);
  std::vector<ExprId> operands;
  visit(program, body, [&](ExprId id) {
    if (!depends_on_any(program, id, bound)) return false;
    if (id == body || !is_shared(id)) return program[id].op != Op::reduce;
    if (!loads_in(program, id).empty()) operands.push_back(id);
    return false;
  });
  return operands;
}

Indices term_order(const Program& program, ExprId reduction) {
  Indices bound = bound_indices(program, reduction);
  if (has(program[reduction], ReduceFlag::pinned)) return bound;
  std::optional<IndexId> finest;
  double largest = 0;
  for (const ExprId load : loads_in(program, reduction)) {
    const auto index = finest_index(program, load);
    const double elements = iterations(program, program.free_indices(load));
    if (!index || !contains(bound, *index) || elements <= largest) continue;
    finest = index;
    largest = elements;
  }
  return with_last(bound, finest);
}

}  // namespace arrayjit::compiler::gpu
