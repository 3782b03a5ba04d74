#include <fmt/format.h>

#include "compiler/plan/passes.hpp"
#include "language/ir/affine.hpp"

namespace arrayjit::compiler {
namespace {

/// Fewer overlapping windows do not repay a trip through memory.
constexpr double least_overlap = 3;
/// Each part of a body is tried, at a cost that grows with its size.
constexpr std::size_t most_searched_nodes = 128;

/// A formula over the places that windows slide across, and where the original reads it.
struct Windowed {
  ExprId formula;
  Indices indices;
  std::vector<ExprId> subscripts;
};

/// Replaces each subscript such as `2 * i + r - 1` by an index of its own, if nothing else then needs `i` or `r`.
std::optional<Windowed> without_windows(Program& program, ExprId operand, ExprId load, const Indices& bound) {
  Windowed result{operand, {}, {}};
  for (const ExprId subscript : program[load].operands) {
    language::Affine form = affine_form(program, subscript);
    const auto tap = std::find_if(form.terms.begin(), form.terms.end(), [&](const auto& term) {
      const auto index = as_index(program, term.first);
      return index && contains(bound, *index) && (term.second == 1 || term.second == -1);
    });
    if (form.terms.size() < 2 || tap == form.terms.end()) {
      for (const IndexId index : program.free_indices(subscript)) {
        result.indices.push_back(index);
        result.subscripts.push_back(program.index(index));
      }
      continue;
    }
    const language::Interval reach = range_of(program, form);
    if (!reach.within(language::range_of(DType::i32))) return std::nullopt;
    const IndexId place = program.indices.add({fmt::format("i{}", result.indices.size()), reach.high - reach.low + 1});
    form.add({.terms = {}, .constant = -reach.low});
    result.indices.push_back(place);
    result.subscripts.push_back(expression_of(program, form));

    language::Affine solved{{{tap->first, 1}, {program.index(place), tap->second}}};
    solved.add(form, -tap->second);
    const ExprId moved =
        substitute(program, result.formula, {{program[tap->first].index(), expression_of(program, solved)}});
    result.formula = with_like_terms_cancelled(program, moved);
  }
  Indices sorted = result.indices;
  std::sort(sorted.begin(), sorted.end());
  const double overlap = iterations(program, program.free_indices(operand)) / iterations(program, sorted);
  return sorted == program.free_indices(result.formula) && overlap >= least_overlap ? std::optional(result)
                                                                                    : std::nullopt;
}

}  // namespace

void store_windowed_operands(Program& program, Statements& statements) {
  Statements output;
  for (Statement& statement : statements) {
    std::map<ExprId, ExprId> stored;
    for (const ExprId reduction :
         statement.collides ? std::vector<ExprId>{} : outer_reductions(program, statement.value)) {
      const ExprId body = program[reduction].operands[0];
      if (node_count(program, body) > most_searched_nodes) continue;
      // Storing a product rounds it, which the reduction's other copies might not do.
      const bool keeps_product = program[reduction].is_pinned && program[reduction].is_fused;
      visit(program, body, [&](ExprId id) {
        if (id == body && keeps_product) return true;
        if (is_access(program[id]) || program[id].op == Op::reduce || cost_of(program, id) <= 2) return false;
        const std::vector<ExprId> loads = loads_in(program, id);
        if (loads.empty() || program.contains_reduction(id)) return true;
        const auto windowed = without_windows(program, id, loads[0], bound_indices(program, reduction));
        if (!windowed) return true;
        const std::string name = program.arrays[program[loads[0]].array()].name + ".windows";
        output.push_back(define_intermediate(program, name, windowed->indices, windowed->formula));
        stored[id] = program.load(output.back().target, windowed->subscripts);
        return false;
      });
    }
    statement.value = replace(program, statement.value, std::move(stored));
    output.push_back(std::move(statement));
  }
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
