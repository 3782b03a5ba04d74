#include "compiler/cpu/access.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "compiler/emit/pick.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// A gather is written out for each lane, so more than this make code that is slow to compile.
constexpr std::ptrdiff_t most_vector_gathers = 64;

std::ptrdiff_t count_gathers(Frame& frame, ExprId root, IndexId axis) {
  const std::vector<ExprId> accesses = data_accesses(frame.program, root);
  return std::count_if(accesses.begin(), accesses.end(),
                       [&](ExprId access) { return !step_along(frame.program, frame.offset_form(access), axis); });
}

}  // namespace

std::optional<IndexId> contiguous_index(Frame& frame, ExprId access, const Lengths& lengths) {
  const language::Affine offset = frame.offset_form(access);
  std::optional<IndexId> longest;
  for (const auto& [index, length] : lengths) {
    if (step_along(frame.program, offset, index) == 1 && length > (longest ? lengths.at(*longest) : 1)) longest = index;
  }
  return longest;
}

Pattern pattern_of(Frame& frame, ExprId access, IndexId axis, int width, const Lengths& lengths) {
  const auto step = step_along(frame.program, frame.offset_form(access), axis);
  if (step == 0) return Pattern::uniform;
  if (step == 1 || width == 1) return Pattern::contiguous;
  const auto other = contiguous_index(frame, access, lengths);
  const bool fills_a_block = other && 2 * std::min(lengths.at(*other), lengths.at(axis)) >= std::max(width, 8);
  return fills_a_block ? Pattern::transposed : Pattern::scattered;
}

double gather_cost(Frame& frame, ExprId access, IndexId axis, int width) {
  const auto step = step_along(frame.program, frame.offset_form(access), axis);
  if (!step || may_stray(frame.program, access)) return 2.0 * width;
  return 2.0 * vectors_to_pick_from(std::abs(*step) * (width - 1) + 1, width, width).value_or(width);
}

std::vector<ExprId> data_accesses(const Program& program, ExprId root) {
  std::vector<ExprId> accesses;
  visit(program, root, [&](ExprId id) {
    if (is_access(program[id])) accesses.push_back(id);
    return !is_access(program[id]);
  });
  return accesses;
}

int vector_width(Frame& frame, ExprId root, IndexId axis, std::int64_t length) {
  const Program& program = frame.program;
  if (frame.target.vector_bytes == 0 || length == 1 || count_gathers(frame, root, axis) > most_vector_gathers) return 1;
  std::size_t widest = 4;
  visit(program, root, [&](ExprId id) {
    const Expr& expr = program[id];
    if (program.free_indices(id).empty()) return false;
    widest = std::max(widest, size_of(expr.type));
    const bool narrows_an_index = expr.op == Op::cast && expr.type == DType::i32 && as_index(program, expr.operands[0]);
    return !is_access(expr) && !narrows_an_index;
  });
  const auto enough = std::max<std::uint64_t>(std::bit_ceil(static_cast<std::uint64_t>(length)), 4);
  return static_cast<int>(std::min(frame.target.vector_bytes / widest, enough));
}

Indices in_memory_order(Frame& frame, Indices indices, const std::vector<ExprId>& accesses) {
  std::map<IndexId, double> distance;
  for (const ExprId access : accesses) {
    const language::Affine offset = frame.offset_form(access);
    for (const IndexId index : indices) {
      const auto step = step_along(frame.program, offset, index);
      distance[index] += step ? std::abs(static_cast<double>(*step)) : std::numeric_limits<float>::max();
    }
  }
  std::stable_sort(indices.begin(), indices.end(), [&](IndexId a, IndexId b) { return distance[a] > distance[b]; });
  return indices;
}

}  // namespace arrayjit::compiler::cpu
