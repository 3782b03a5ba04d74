#include "compiler/cpu/limits.hpp"

#include <bit>
#include <cmath>

#include "compiler/access.hpp"
#include "compiler/running.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// A tile of rows meets as many terms as the band is wide, and as many again as it is high. Fewer rows than this would
/// not repay packing their operands.
std::int64_t step_of_band(const Stretch::Band& band) {
  constexpr std::uint64_t shortest = 32;
  return static_cast<std::int64_t>(std::max(std::bit_floor(static_cast<std::uint64_t>(band.width / 2)), shortest));
}

/// The part of a local that its readers need: the pieces of a stretch, along one axis. Nothing stands for all of it.
using Need = std::optional<std::pair<std::size_t, Stretch>>;

bool is_same_need(const Need& a, const Need& b) {
  return a && b && a->first == b->first && a->second.start == b->second.start && a->second.end == b->second.end;
}

void add_needs(Program& program, ExprId root, const std::optional<Stretch>& stretch, std::map<ArrayId, Need>& needs) {
  visit(program, root, [&](ExprId id) {
    const Expr& expr = program[id];
    if (expr.op == Op::reduce) {
      const std::vector<Stretch> own = expr.is_pinned ? std::vector<Stretch>{} : stretches_of_terms(program, id);
      add_needs(program, expr.operands[0], own.empty() ? std::nullopt : std::optional(own[0]), needs);
      for (const ExprId bound : std::span(expr.operands).subspan(1)) add_needs(program, bound, {}, needs);
    } else if (expr.op == Op::load) {
      Need need;
      for (std::size_t axis = 0; axis < expr.operands.size() && stretch; ++axis) {
        const bool is_whole_axis = program.indices[stretch->index].extent == program.arrays[expr.array()].shape[axis];
        if (as_index(program, expr.operands[axis]) == stretch->index && is_whole_axis) need = {axis, *stretch};
      }
      Need& known = needs.try_emplace(expr.array(), need).first->second;
      if (!is_same_need(known, need)) known.reset();
    }
    return expr.op != Op::reduce;
  });
}

}  // namespace

Pieces pieces_of(const Program& program, const Stretch& stretch) {
  // Long pieces waste work outside the range, and short ones on merging their results. The two balance at a multiple of
  // the extent's root.
  constexpr double multiple = 4;
  constexpr std::uint64_t shortest = 64;
  const auto extent = static_cast<double>(program.indices[stretch.index].extent);
  const auto balanced = static_cast<std::uint64_t>(multiple * std::sqrt(extent));
  const auto size = static_cast<std::int64_t>(std::max(std::bit_floor(balanced), shortest));
  return {stretch, stretch.band ? std::min(size, step_of_band(*stretch.band)) : size};
}

std::vector<Pieces> choose_pieces(Program& program, ExprId reduction, Lengths& lengths) {
  if (program[reduction].is_pinned) return {};
  const ExprId body = program[reduction].operands[0];
  const auto is_scratch = [&](ExprId load) { return layout_of(program, program[load].array()).reads_may_overrun; };
  // Each tile of registers finds its own range inside a piece, so a long one wastes only what is computed ahead of it.
  const bool may_be_long =
      !program.contains_reduction(body) && std::ranges::none_of(loads_in(program, body), is_scratch);
  std::vector<Pieces> all;
  for (const Stretch& stretch : stretches_of_terms(program, reduction)) {
    Pieces& pieces = all.emplace_back(pieces_of(program, stretch));
    if (may_be_long && !stretch.band) pieces.size = std::max(pieces.size, standard_chunk);
    lengths[stretch.index] = std::min(lengths.at(stretch.index), pieces.size);
  }
  return all;
}

Steps within(const std::vector<Pieces>& pieces, Steps body) {
  for (auto each = pieces.rbegin(); each != pieces.rend(); ++each) body = only({*each, std::move(body)});
  return body;
}

Steps clipped(Margins margins, Steps body) {
  if (margins.empty()) return body;
  return only({Clip{std::move(margins)}, std::move(body)});
}

std::vector<std::optional<Pieces>> pieces_read(Program& program, const Group& group) {
  std::vector<std::optional<Pieces>> found(group.statements.size());
  if (group.locals.empty()) return found;
  std::map<ArrayId, Need> needs;
  const auto is_known = [&](std::optional<ExprId> side) {
    const auto sets_it = [&](const Statement& other) { return reads(program, *side, other.target); };
    return !side ||
           (except(program.free_indices(*side), group.rows).empty() && std::ranges::none_of(group.statements, sets_it));
  };
  for (std::size_t at = found.size(); at-- > 0;) {
    const Statement& statement = group.statements[at];
    const Need need = contains(group.locals, statement.target) ? needs[statement.target] : Need{};
    std::optional<Stretch> own;
    if (need && covers_target(program, statement) && !scan_in(program, statement.value)) {
      const auto index = as_index(program, statement.subscripts[need->first]);
      if (index && !contains(group.rows, *index) && is_known(need->second.start) && is_known(need->second.end)) {
        own = need->second;
        own->index = *index;
        found[at] = pieces_of(program, *own);
      }
    }
    add_needs(program, statement.value, own, needs);
    for (const ExprId subscript : statement.subscripts) add_needs(program, subscript, {}, needs);
  }
  return found;
}

std::int64_t span_of_band(const Program& program, const Pieces& pieces, const Lengths& tile) {
  const auto& [start, width] = pieces.stretch.band.value();
  std::int64_t span = width + 2 * pieces.size;
  for (const auto& [atom, coefficient] : affine_form(program, start).terms) {
    if (const auto row = as_index(program, atom)) span += std::abs(coefficient) * (tile.at(*row) - 1);
  }
  return span;
}

Lengths tiles_for_bands(Program& program, ExprId value) {
  Lengths tiles;
  visit(program, value, [&](ExprId id) {
    if (program[id].op != Op::reduce) return program.contains_reduction(id);
    for (const Stretch& stretch : stretches_of_terms(program, id)) {
      if (!stretch.band) continue;
      for (const IndexId row : program.free_indices(stretch.band->start))
        tiles[row] = std::max(tiles[row], step_of_band(*stretch.band));
    }
    return true;
  });
  return tiles;
}

}  // namespace arrayjit::compiler::cpu
