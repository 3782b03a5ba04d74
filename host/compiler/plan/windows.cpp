#include <fmt/format.h>

#include "compiler/plan/passes.hpp"
#include "language/ir/affine.hpp"

namespace arrayjit::compiler {
namespace {

/// Fewer overlapping windows do not repay a trip through memory.
constexpr double least_overlap = 3;

/// A formula over the places that windows slide across, and where the original reads it.
struct Windowed {
  ExprId formula;
  Indices indices;
  std::vector<ExprId> subscripts;
};

/// A sum such as `2 * i + r - 1`, and the bound index in it that moves it by one.
struct Window {
  language::Affine form;
  ExprId tap;
};

/// It may lie inside anything, as it does in `x[clamp(i + r, 0, N)]`.
std::optional<Window> window_in(const Program& program, ExprId subscript, const Indices& bound) {
  std::optional<Window> found;
  visit(program, subscript, [&](ExprId id) {
    if (found || program[id].type != DType::i64) return !found;
    const language::Affine form = affine_form(program, id);
    for (const auto& [atom, coefficient] : form.terms) {
      const auto index = as_index(program, atom);
      const bool is_tap = index && contains(bound, *index) && (coefficient == 1 || coefficient == -1);
      if (!found && is_tap && form.terms.size() > 1) found = {form, atom};
    }
    return !found;
  });
  return found;
}

/// Replaces each window of a load by an index of its own, if nothing else then needs the window's indices.
std::optional<Windowed> without_windows(Program& program, ExprId operand, ExprId load, const Indices& bound) {
  Windowed result{operand, {}, {}};
  for (const ExprId subscript : program[load].operands) {
    const std::optional<Window> window = window_in(program, subscript, bound);
    if (!window) {
      for (const IndexId index : program.free_indices(subscript)) {
        result.indices.push_back(index);
        result.subscripts.push_back(program.index(index));
      }
      continue;
    }
    language::Affine form = window->form;
    const std::int64_t direction = form.terms.at(window->tap);
    const language::Interval reach = range_of(program, form);
    if (!reach.within(language::range_of(DType::i32))) return std::nullopt;
    const IndexId place = program.indices.add({fmt::format("i{}", result.indices.size()), reach.high - reach.low + 1});
    form.add({.terms = {}, .constant = -reach.low});
    result.indices.push_back(place);
    result.subscripts.push_back(expression_of(program, form));

    language::Affine solved{{{window->tap, 1}, {program.index(place), direction}}};
    solved.add(form, -direction);
    const ExprId moved =
        substitute(program, result.formula, {{program[window->tap].index(), expression_of(program, solved)}});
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
        if (keeps_product && (id == body || id == product_in(program, body))) return true;
        if (program[id].op == Op::reduce || cost_of(program, id) <= 2) return false;
        // Integers are better stored as they were before they widened.
        if (program[id].op == Op::cast && program[id].type == DType::i64) return true;
        const std::vector<ExprId> loads = loads_in(program, id);
        if (loads.empty() || program.contains_reduction(id)) return true;
        const auto windowed = without_windows(program, id, loads[0], bound_indices(program, reduction));
        if (!windowed) return !is_access(program[id]);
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
