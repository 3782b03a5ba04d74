#include "compiler/gpu/choose_fold.hpp"

#include <bit>

#include "compiler/arithmetic.hpp"

namespace arrayjit::compiler::gpu {
namespace {

/// Below this many readers of each element, the caches serve as well as workgroup memory, and need no barriers.
constexpr std::int64_t reuse_to_stage = 8;
/// Staged values wait in registers for a barrier.
constexpr std::int64_t most_staged_bytes_per_thread = 72;
constexpr int longest_chunk = 256;
/// A shorter chunk does not repay its two barriers.
constexpr int shortest_chunk = 4;
/// The loads that a thread needs in flight to hide the latency of memory.
constexpr int terms_in_flight = 4;

/// The first split that the operand varies along is contiguous.
Layout staged_layout(const Program& program, const Splits& scope, ExprId operand) {
  Layout layout;
  std::int64_t padding = 0;
  for (const Split& split : scope) {
    if (split.tile() == 1 || !varies_along(program, operand, split.axis)) {
      layout.strides.push_back(0);
      continue;
    }
    // Padding scatters a column over the memory banks. A run of it keeps each run aligned, to be read as one vector.
    layout.strides.push_back(layout.size + padding);
    padding = layout.size == 1 ? split.run : 0;
    layout.size = layout.strides.back() * split.tile();
  }
  return layout;
}

std::int64_t staged_bytes(const Program& program, const Splits& scope, ExprId operand, std::int64_t alignment) {
  const auto element_bytes = static_cast<std::int64_t>(size_of(program[operand].type));
  return round_up(staged_layout(program, scope, operand).size * element_bytes, alignment);
}

Splits extended(Splits scope, const Split& inner) {
  scope.push_back(inner);
  return scope;
}

}  // namespace

std::vector<Fold> FoldChooser::folds_in(const Splits& scope, ExprId value, const Sharing& sharing,
                                        const std::vector<Staging>& staged, const Margins& needed) {
  std::vector<Fold> folds;
  if (!program_.contains_reduction(value)) return folds;
  const std::map<ExprId, Margins> around = margins_around(program_, value, needed);
  visit(program_, value, [&](ExprId id) {
    if (std::ranges::count(staged, id, &Staging::operand) > 0) return false;
    if (program_[id].op != Op::reduce) return program_.contains_reduction(id);
    folds.push_back(fold(scope, id, program_[id].is_pinned ? Sharing{} : sharing, around.at(id)));
    return false;
  });
  return folds;
}

Margins FoldChooser::shared_by_all(Margins margins) const {
  std::erase_if(margins, [&](ExprId margin) {
    return std::ranges::any_of(group_.statements,
                               [&](const Statement& one) { return reads(program_, margin, one.target); });
  });
  return margins;
}

Fold FoldChooser::fold(const Splits& scope, ExprId reduction, const Sharing& sharing, const Margins& needed) {
  const ExprId body = program_[reduction].operands[0];
  const Axis terms = axis_of(program_, order_of_terms(program_, reduction, body));
  Fold fold{reduction, sharing.team, {terms, sharing.team.threads}, sharing.block != 0 ? sharing.block : terms.extent};

  const std::vector<ExprId> operands = operands_to_stage(scope, fold);
  const bool reduces = program_.contains_reduction(body);
  if (operands.empty()) {
    const bool is_light =
        results_of(program_, scope, reduction) == 1 && !reduces && cost_of(program_, body) <= 2 * cheap_cost;
    const bool unrolls = is_light && fold.terms >= std::int64_t{terms_in_flight} * fold.step.threads;
    fold.step.items = sharing.items != 0 ? sharing.items : unrolls ? terms_in_flight : 1;
  }
  auto steps = static_cast<double>(divide_up(fold.terms, fold.team.threads));
  while (const auto length = steps_in_subtotal(program_, reduction, steps, most_terms_in_series)) {
    fold.subtotals.push_back(*length * fold.team.threads);
    steps = static_cast<double>(*length);
  }
  const Splits inside = extended(scope, fold.step);
  fold.staged = stage(inside, operands);
  fold.folds = folds_in(inside, body, {}, fold.staged);
  fold.margins = shared_by_all(needed);
  if (terms.indices.size() == 1) {
    const Margins margins = margins_of_terms(program_, reduction);
    fold.stretch = stretch_of(program_, fold.may_wait() ? shared_by_all(margins) : margins, terms.indices[0]);
  }
  return fold;
}

/// If there are any, it also sets the terms of a chunk, as the threads of the fold's step.
std::vector<ExprId> FoldChooser::operands_to_stage(const Splits& scope, Fold& fold) const {
  // Any thread may compute a staged operand, so none may be staged where threads hold values of their own.
  if (group_.statements.size() > 1 || fold.team.threads > 1) return {};
  std::vector<ExprId> operands = shared_operands(program_, fold.reduction, [&](ExprId part) {
    std::int64_t reuse = 1;
    for (const Split& split : scope) {
      const bool shares =
          varies_along(program_, fold.reduction, split.axis) && !varies_along(program_, part, split.axis);
      reuse *= shares ? split.tile() : 1;
    }
    return reuse >= std::min<std::int64_t>(reuse_to_stage, std::max(threads_ / 2, 2));
  });
  // What is left is for the reductions further in, and for those that come later.
  const std::int64_t room = std::min(bytes_left_ * 2 / 3, threads_ * most_staged_bytes_per_thread);
  Split chunk = fold.step;
  chunk.threads = static_cast<int>(std::bit_ceil<std::uint64_t>(std::min<std::int64_t>(fold.terms, longest_chunk)));
  for (; !operands.empty() && chunk.threads >= shortest_chunk; chunk.threads /= 2) {
    std::int64_t bytes = 0;
    for (const ExprId operand : operands)
      bytes += staged_bytes(program_, extended(scope, chunk), operand, cache_line_bytes);
    if (bytes > room) continue;
    fold.step = chunk;
    return operands;
  }
  return {};
}

std::vector<Staging> FoldChooser::stage(const Splits& scope, const std::vector<ExprId>& operands) {
  std::vector<Staging> staged;
  for (const ExprId operand : operands) {
    const std::int64_t bytes = staged_bytes(program_, scope, operand, buffer_alignment);
    if (bytes > bytes_left_) break;
    bytes_left_ -= bytes;
    const Layout layout = staged_layout(program_, scope, operand);
    staged.push_back({operand, layout, copy_of(scope, layout, operand), {}});
  }
  for (Staging& staging : staged) staging.folds = folds_in(staging.copy, staging.operand);
  return staged;
}

/// Shares out a tile among as many threads as it has elements for.
Splits FoldChooser::copy_of(Splits scope, const Layout& layout, ExprId operand) const {
  // Neighbouring threads differ along the split that the operand's first load is contiguous on.
  const auto finest = finest_index(program_, loads_in(program_, operand).front());
  std::vector<Split*> order;
  for (std::size_t at = 0; at < scope.size(); ++at) {
    Split& split = scope[at];
    split = {split.axis, 1, layout.strides[at] == 0 ? 1 : static_cast<int>(split.tile())};
    if (layout.strides[at] == 0) continue;
    order.insert(finest && contains(split.axis.indices, *finest) ? order.begin() : order.end(), &split);
  }

  // An operand with a reduction in it has operands of its own, which a square tile of items reuses best.
  const bool is_square = program_.contains_reduction(operand);
  const auto has_less_need = [&](const Split* a, const Split* b) {
    return is_square ? a->items < b->items : a->items == 1 && b->items > 1;
  };
  for (int threads = 1; threads < threads_ && !order.empty(); threads *= 2) {
    Split& neediest = **std::max_element(order.begin(), order.end(), has_less_need);
    if (neediest.items == 1) break;
    neediest.threads *= 2;
    neediest.items /= 2;
  }
  int stride = 1;
  for (Split* split : order) {
    split->stride = stride;
    stride *= split->threads;
  }
  return scope;
}

}  // namespace arrayjit::compiler::gpu
