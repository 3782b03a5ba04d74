#include "compiler/control/passes.hpp"
#include "compiler/plan/hazards.hpp"

namespace arrayjit::compiler {
namespace {

/// The elements that a statement writes, if they are a box that has most of its target.
std::optional<std::vector<language::Interval>> box_written(const Program& program, const Statement& statement) {
  if (statement.guard || statement.collides || statement.indices.empty()) return std::nullopt;
  std::vector<language::Interval> box;
  double elements = 1;
  for (const ExprId subscript : statement.subscripts) {
    const language::Affine form = affine_form(program, subscript);
    if (!std::ranges::all_of(form.terms, [&](const auto& term) { return as_index(program, term.first).has_value(); }))
      return std::nullopt;
    box.push_back(range_of(program, form));
    elements *= static_cast<double>(box.back().high) - static_cast<double>(box.back().low) + 1;
  }
  const auto all = static_cast<double>(program.arrays[statement.target].elements());
  return elements == iterations(program, statement.indices) && 2 * elements > all ? std::optional(box) : std::nullopt;
}

/// Copies what lies outside a box, a slab at a time.
Statements copy_borders(Program& program, ArrayId from, ArrayId to, const std::vector<language::Interval>& box) {
  const Shape shape = program.arrays[from].shape;
  Statements copies;
  const auto copy_slab = [&](std::size_t cut, language::Interval part) {
    if (part.high < part.low) return;
    Statement copy{to, {}, {}, {}};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto [low, high] = axis < cut ? box[axis] : axis == cut ? part : language::Interval{0, shape[axis] - 1};
      copy.indices.push_back(program.indices.add({"i" + std::to_string(axis), high - low + 1}));
      copy.subscripts.push_back(expression_of(program, {{{program.index(copy.indices.back()), 1}}, low}));
    }
    copy.value = program.load(from, copy.subscripts);
    copies.push_back(std::move(copy));
  };
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    copy_slab(axis, {0, box[axis].low - 1});
    copy_slab(axis, {box[axis].high + 1, shape[axis] - 1});
  }
  return copies;
}

/// Whether the last of some statements would read its target at other elements, were intermediates inlined.
bool overwrites_what_it_reads(Program& program, std::span<const Statement> statements) {
  const ArrayId array = statements.back().target;
  Arrays moved;  // The intermediates whose elements come from other elements of it.
  for (const Statement& statement : statements.first(statements.size() - 1)) {
    if (statement.target == array) moved.clear();
    const auto moves = [&](ExprId load) {
      return program[load].array() == array ? program[load].operands != statement.subscripts
                                            : moved.contains(program[load].array());
    };
    if (program.arrays[statement.target].role == Role::tmp && std::ranges::any_of(loads_in(program, statement), moves))
      moved.insert(statement.target);
  }
  const auto is_moved = [&](ExprId load) {
    return moved.contains(program[load].array()) &&
           program.arrays[program[load].array()].shape == program.arrays[array].shape;
  };
  return std::ranges::any_of(loads_in(program, statements.back()), is_moved) || has_hazard(program, statements.back());
}

}  // namespace

Swaps write_to_twins(Program& program, Statements& statements, const Block& loop_body, Twins& twins) {
  std::map<ArrayId, int> writers;
  for_each_statement(loop_body, [&](const Statement& statement) { ++writers[statement.target]; });
  Swaps swaps;
  Statements result;
  const auto holder_of = [&](ArrayId array) { return swaps.after.contains(array) ? twins.at(array) : array; };
  for (std::size_t at = 0; at < statements.size(); ++at) {
    Statement statement = statements[at];
    const ArrayId array = statement.target;
    const bool can_swap = program.arrays[array].role != Role::tmp && !program.arrays[array].layout;
    const auto box = can_swap ? box_written(program, statement) : std::nullopt;
    for (const ArrayId swapped : swaps.after) redirect_loads(program, statement, swapped, twins.at(swapped));
    if (box && overwrites_what_it_reads(program, std::span(statements).first(at + 1))) {
      if (!twins.contains(array)) twins[array] = add_like(program, array, Role::carried, ".next");
      const ArrayId from = holder_of(array);
      if (swaps.after.erase(array) == 0) swaps.after.insert(array);
      Statements& copies = writers[array] == 1 ? swaps.before : result;
      std::ranges::move(copy_borders(program, from, holder_of(array), *box), std::back_inserter(copies));
    }
    statement.target = holder_of(array);
    result.push_back(std::move(statement));
  }
  statements = std::move(result);
  return swaps;
}

}  // namespace arrayjit::compiler
