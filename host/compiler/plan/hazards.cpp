#include "compiler/plan/hazards.hpp"

#include "compiler/plan/passes.hpp"
#include "compiler/ranges.hpp"

namespace arrayjit::compiler {
namespace {

/// Compares the elements that a statement reads with those that it writes.
class Overlap {
public:
  Overlap(Program& program, const Statement& statement) : program_(program), statement_(statement) {
    add_ranges(statement.indices, statement.guard ? conjuncts_of(program, *statement.guard) : std::vector<ExprId>{});
    visit(program, statement, [&](ExprId id) {
      if (binds_indices(program[id].op)) {
        add_ranges(bound_indices(program, id),
                   program[id].op == Op::reduce ? masked_terms(program, id).conditions : std::vector<ExprId>{});
      }
      return program.contains_reduction(id);
    });
  }

  /// Whether one point may write what another reads.
  bool is_possible(const std::vector<ExprId>& read) const {
    const auto is_pinned = [&](IndexId index) {
      for (std::size_t axis = 0; axis < read.size(); ++axis) {
        const language::Affine form = affine_form(program_, read[axis]);
        if (read[axis] == statement_.subscripts[axis] && program_.free_indices(read[axis]) == Indices{index} &&
            form.terms.contains(program_.index(index)) && step_along(program_, form, index))
          return true;
      }
      return false;
    };
    if (!statement_.collides && (read == statement_.subscripts || std::ranges::all_of(statement_.indices, is_pinned)))
      return false;
    return may_meet(read);
  }

  /// Whether any point may write what any reads.
  bool may_meet(const std::vector<ExprId>& read) const {
    for (std::size_t axis = 0; axis < read.size(); ++axis) {
      if (is_below(read[axis], statement_.subscripts[axis]) || is_below(statement_.subscripts[axis], read[axis]))
        return false;
    }
    return true;
  }

private:
  void add_ranges(const Indices& indices, std::vector<ExprId> conditions) {
    Indices inner;
    auto at = ranges_.begin();
    for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
      inner.push_back(*index);
      const auto known = std::ranges::find(ranges_, *index, &std::pair<IndexId, Range>::first);
      if (known != ranges_.end()) {
        known->second = whole_range(program_, *index);  // It is bound twice, perhaps over two ranges.
      } else {
        at = ranges_.emplace(at, *index, take_range(program_, conditions, *index, inner)) + 1;
      }
    }
  }

  /// Whether every value of `a` is less than every value of `b`.
  bool is_below(ExprId a, ExprId b) const {
    if (program_.range(a).high < program_.range(b).low) return true;
    const std::optional<language::Affine> highest = extreme(a, true);
    std::optional<language::Affine> gap = extreme(b, false);
    if (!highest || !gap) return false;
    gap->add(*highest, -1);
    return range_of(program_, *gap).low > 0;
  }

  /// A bound on a subscript that is the same at all points.
  std::optional<language::Affine> extreme(ExprId subscript, bool highest) const {
    language::Affine form = affine_form(program_, subscript);
    if (range_of(program_, form) == language::Interval{}) return std::nullopt;
    for (const auto& [index, range] : ranges_) {
      const auto term = form.terms.extract(program_.index(index));
      if (!term) continue;
      const bool is_last = (term.mapped() > 0) == highest;
      form.add(affine_form(program_, is_last ? range.end : range.start), term.mapped());
      if (is_last) form.add({{}, -1}, term.mapped());
    }
    const auto varies = [&](const auto& term) { return !program_.free_indices(term.first).empty(); };
    return std::ranges::any_of(form.terms, varies) ? std::nullopt : std::optional(form);
  }

  Program& program_;
  const Statement& statement_;
  std::vector<std::pair<IndexId, Range>> ranges_;  ///< Innermost first.
};

/// The loads that might see what the statement has already written, but for those inside another.
std::vector<ExprId> hazards_of(Program& program, const Statement& statement) {
  std::vector<ExprId> hazards;
  if (statement.indices.empty()) return hazards;
  std::optional<Overlap> overlap;
  visit(program, statement, [&](ExprId id) {
    const Expr& load = program[id];
    if (load.op != Op::load || load.array() != statement.target) return true;
    if (!overlap) overlap.emplace(program, statement);
    if (!overlap->is_possible(load.operands)) return true;
    hazards.push_back(id);
    return false;
  });
  return hazards;
}

}  // namespace

bool has_hazard(Program& program, const Statement& statement) { return !hazards_of(program, statement).empty(); }

bool may_read_what_it_writes(Program& program, const Statement& statement) {
  const Overlap overlap(program, statement);
  return std::ranges::any_of(loads_in(program, statement), [&](ExprId load) {
    return program[load].array() == statement.target && overlap.may_meet(program[load].operands);
  });
}

bool may_copy_target(const Program& program, const Statement& statement) {
  const auto reads_target = [&](ExprId root) { return reads(program, root, statement.target); };
  return (statement.collides && reads_target(statement.value)) || (statement.guard && reads_target(*statement.guard)) ||
         std::ranges::any_of(statement.subscripts, reads_target);
}

void break_hazards(Program& program, Statements& statements) {
  Statements result;
  for (Statement& statement : statements) {
    const std::vector<ExprId> hazards = hazards_of(program, statement);
    const language::ArrayDecl target = program.arrays[statement.target];
    // Whichever is least is copied: what is read, what is written, or the whole array.
    double read = 0;
    for (const ExprId load : hazards) read += iterations(program, program.free_indices(load));
    const bool can_wait = !may_copy_target(program, statement);
    // A range may be short, so beside one, only single elements are known to be less.
    const double written =
        statement.guard ? static_cast<double>(hazards.size()) + 1 : iterations(program, statement.indices);
    if (read < (can_wait ? written : static_cast<double>(target.elements())) || hazards.empty()) {
      std::map<ExprId, ExprId> copies;
      for (const ExprId load : hazards) {
        const Indices own = used_by(program, load, statement.indices);
        const Indices indices = joined(own, except(program.free_indices(load), own));
        result.push_back(define_intermediate(program, target.name + ".old", indices, load));
        copies[load] = place_of(program, result.back());
      }
      if (!copies.empty()) replace(program, statement, std::move(copies));
    } else if (can_wait) {
      result.push_back(define_intermediate(program, target.name + ".new", statement.indices, statement.value));
      result.back().guard = statement.guard;
      statement.value = place_of(program, result.back());
    } else {
      const Statement whole = copy_of(program, statement.target);
      result.push_back(define_intermediate(program, target.name + ".old", whole.indices, whole.value));
      redirect_loads(program, statement, statement.target, result.back().target);
    }
    result.push_back(std::move(statement));
  }
  statements = std::move(result);
}

}  // namespace arrayjit::compiler
