#include "compiler/gpu/mapping.hpp"

#include <bit>
#include <iterator>

#include "compiler/access.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::gpu {
namespace {

/// A side shorter than this reuses too little to repay a tile.
constexpr double shortest_side = 8;
constexpr int most_items_on_a_side = 8;
/// With fewer results than this, a thread waits for workgroup memory, and it is better to split the terms.
constexpr int fewest_results = 16;
/// Partial results get this part of a thread's registers; operands and addresses need the rest.
constexpr double register_share = 0.26;
/// Bounds the unrolled code, in instructions.
constexpr double most_unrolled_cost = 4096;
/// Four floats are the most that one load from workgroup memory fetches.
constexpr int longest_run = 4;

/// Two sets of a reduction's free indices. Some operand is the same along each, and varies along the other.
struct Sides {
  Indices down;
  Indices across;
};

std::optional<Sides> sides_of(const Program& program, ExprId reduction) {
  const Indices& results = program.free_indices(reduction);
  const std::vector<ExprId> operands =
      shared_operands(program, reduction, [&](ExprId part) { return !depends_on_all(program, part, results); });
  const auto only_in = [&](ExprId a, ExprId b) {
    Indices found;
    std::copy_if(results.begin(), results.end(), std::back_inserter(found),
                 [&](IndexId i) { return program.depends_on(a, i) && !program.depends_on(b, i); });
    return found;
  };
  std::optional<Sides> best;
  double longest = shortest_side - 1;
  for (const ExprId a : operands) {
    for (const ExprId b : operands) {
      const Sides sides{only_in(a, b), only_in(b, a)};
      const double shorter = std::min(iterations(program, sides.down), iterations(program, sides.across));
      if (shorter <= longest) continue;
      best = sides;
      longest = shorter;
    }
  }
  return best;
}

/// How many results a thread has registers for, and room for the code of.
int most_results(const Program& program, const Target& target, ExprId value) {
  double registers = 0;
  visit(program, value, [&](ExprId id) {
    if (program[id].op != Op::reduce) return program.contains_reduction(id);
    const bool has_subtotal = iterations(program, bound_indices(program, id)) > most_terms_in_series;
    const std::size_t words = size_of(program[program[id].operands[0]].type) / 4;
    registers += static_cast<double>(words * (has_subtotal || gives_position(program[id].reducer()) ? 2 : 1));
    return true;
  });
  double cost = 0;
  visit(program, value, [&](ExprId id) {
    cost += own_cost(program, id);
    return !is_access(program[id]);
  });
  const double fitting = std::max(register_share * target.workgroups->registers, 1.0 * fewest_results) / registers;
  return static_cast<int>(std::max(std::min(fitting, most_unrolled_cost / (cost + 1)), 1.0));
}

/// Shares out threads, and then items, keeping the tile as square as the extents let it be.
/// `has_groups_to_spare` says whether a tile would still leave each processor its groups.
void grow(Split& across, Split& down, int threads, int results, const std::function<bool()>& has_groups_to_spare) {
  const auto smaller = [&](const auto& can_grow) -> Split* {
    if (!can_grow(across)) return can_grow(down) ? &down : nullptr;
    return can_grow(down) && down.tile() < across.tile() ? &down : &across;
  };
  while (across.threads * down.threads < threads) {
    // Along a short side, registers are the cheaper way to cover it.
    Split* split = smaller([](const Split& c) { return c.tile() * longest_run < c.axis.extent; });
    if (split == nullptr) split = smaller([](const Split& c) { return c.tile() < c.axis.extent; });
    if (split == nullptr) break;
    split->threads *= 2;
  }
  while (2 * across.items * down.items <= results) {
    Split* split = smaller([](const Split& c) { return c.tile() < c.axis.extent && c.items < most_items_on_a_side; });
    if (split == nullptr) break;
    split->items *= 2;
    if (across.items * down.items <= fewest_results || has_groups_to_spare()) continue;
    split->items /= 2;
    break;
  }
  for (Split* split : {&across, &down}) split->run = std::min(split->items, longest_run);
}

class ContractionMapper {
public:
  ContractionMapper(Program& program, const Target& target, const Statement& statement)
      : program_(program), target_(target), statement_(statement) {}

  std::optional<Mapping> for_reduction(ExprId outer) const {
    if (const auto sides = sides_of(program_, outer)) return over_results(*sides);
    const Indices bound = bound_indices(program_, outer);
    for (const ExprId inner : outer_reductions(program_, program_[outer].operands[0])) {
      auto sides = sides_of(program_, inner);
      if (!sides) continue;
      if (are_results(sides->across)) std::swap(sides->across, sides->down);
      if (!are_results(sides->down)) continue;
      if (are_results(sides->across)) return over_results(*sides);
      const bool is_all_terms = sides->across.size() == bound.size() && except(sides->across, bound).empty();
      if (is_all_terms && !program_[outer].is_pinned) return over_terms(*sides);
    }
    return std::nullopt;
  }

private:
  bool are_results(const Indices& indices) const { return except(indices, statement_.indices).empty(); }

  /// In the statement's order, which is that of its target.
  Split split_of(const Indices& indices) const {
    return {axis_of(program_, except(statement_.indices, except(statement_.indices, indices)))};
  }

  void fill(Mapping& mapping, Split& across, Split& down) const {
    grow(across, down, largest_group(target_), most_results(program_, target_, statement_.value),
         [&] { return mapping.tiles() >= 2 * target_.processors; });
  }

  Mapping over_results(Sides sides) const {
    const auto stored_along = finest_index(program_, place_of(program_, statement_));
    if (stored_along && contains(sides.down, *stored_along)) std::swap(sides.across, sides.down);
    const Indices batch = except(except(statement_.indices, sides.across), sides.down);
    Mapping mapping{{split_of(sides.across), split_of(sides.down), split_of(batch)}};
    fill(mapping, mapping.rows[0], mapping.rows[1]);
    return mapping;
  }

  Mapping over_terms(const Sides& sides) const {
    Mapping mapping{{split_of(sides.down), split_of(except(statement_.indices, sides.down))}};
    Split terms{axis_of(program_, sides.across)};
    fill(mapping, terms, mapping.rows[0]);
    mapping.members = terms.threads;
    mapping.team_is_neighbours = true;
    mapping.terms_in_step = terms.items;
    return mapping;
  }

  Program& program_;
  const Target& target_;
  const Statement& statement_;
};

}  // namespace

std::optional<Mapping> map_contraction(Program& program, const Target& target, const Statement& statement) {
  if (statement.collides) return std::nullopt;
  const std::vector<ExprId> reductions = outer_reductions(program, statement.value);
  if (reductions.empty()) return std::nullopt;
  const auto is_cheaper = [&](ExprId a, ExprId b) { return cost_of(program, a) < cost_of(program, b); };
  const ExprId costliest = *std::max_element(reductions.begin(), reductions.end(), is_cheaper);
  return ContractionMapper(program, target, statement).for_reduction(costliest);
}

}  // namespace arrayjit::compiler::gpu
