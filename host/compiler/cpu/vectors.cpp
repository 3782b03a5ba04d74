#include "compiler/cpu/vectors.hpp"

#include <bit>
#include <cmath>

namespace arrayjit::compiler::cpu {
namespace {

/// A gather is written out for each lane, so more than this make code that is slow to compile.
constexpr std::ptrdiff_t most_vector_gathers = 64;

std::ptrdiff_t count_gathers(const Program& program, ExprId root, IndexId axis) {
  const std::vector<ExprId> accesses = data_accesses(program, root);
  return std::count_if(accesses.begin(), accesses.end(),
                       [&](ExprId access) { return !step_of(program, access, axis); });
}

}  // namespace

Pattern worse_of(Pattern a, Pattern b) {
  for (const Pattern pattern : {Pattern::scattered, Pattern::transposed, Pattern::contiguous}) {
    if (a == pattern || b == pattern) return pattern;
  }
  return Pattern::uniform;
}

Pattern pattern_of(const Program& program, ExprId access, IndexId axis, int width, const Lengths& lengths) {
  const auto step = step_of(program, access, axis);
  if (step == 0) return Pattern::uniform;
  if (step == 1 || width == 1) return Pattern::contiguous;
  const auto other = contiguous_index(program, access, lengths);
  const bool fills_a_block = other && 2 * std::min(lengths.at(*other), lengths.at(axis)) >= std::max(width, 8);
  return fills_a_block ? Pattern::transposed : Pattern::scattered;
}

double gather_cost(const Program& program, const Target& target, ExprId access, IndexId axis, int width) {
  const auto step = step_of(program, access, axis);
  if (!step && is_contiguous_between_borders(program, access, axis)) return 4;
  if (suits_gather(program, target, access, axis)) return width;
  if (!step || may_stray(program, access)) return 2.0 * width;
  return 2.0 * vectors_to_pick_from(std::abs(*step) * (width - 1) + 1, width, width).value_or(width);
}

int vector_width(const Program& program, const Target& target, ExprId root, IndexId axis, std::int64_t length) {
  if (target.vector_bytes == 0 || length == 1 || count_gathers(program, root, axis) > most_vector_gathers) return 1;
  std::size_t widest = 4;
  visit(program, root, [&](ExprId id) {
    const Expr& expr = program[id];
    const bool is_bound = expr.type == DType::i64 && id != root && !program.depends_on(id, axis);
    if (program.free_indices(id).empty() || (is_bound && !is_access(expr))) return false;
    widest = std::max(widest, size_of(expr.type));
    const bool narrows_an_index = expr.op == Op::cast && expr.type == DType::i32 && as_index(program, expr.operands[0]);
    return !is_access(expr) && !narrows_an_index;
  });
  const auto enough = std::max<std::uint64_t>(std::bit_ceil(static_cast<std::uint64_t>(length)), 4);
  return static_cast<int>(std::min(target.vector_bytes / widest, enough));
}

}  // namespace arrayjit::compiler::cpu
