#include <fmt/format.h>

#include "compiler/plan/passes.hpp"
#include "compiler/running.hpp"

namespace arrayjit::compiler {
namespace {

/// Fewer repeats of a formula without a reduction do not repay a trip through memory.
constexpr double least_repeats = 4;

/// Moves parts of one statement into new statements, which it appends to `output`.
class Hoister {
public:
  Hoister(Program& program, Statements& output, std::string name)
      : program_(program), output_(output), name_(std::move(name)) {}

  void emit(Statement statement) {
    // An element's place has no reduction in it. Nor, so that all threads can share those, has a colliding update.
    std::map<ExprId, ExprId> replacements;
    const ExprId place = place_of(program_, statement);
    for (const ExprId reduction : outer_reductions(program_, statement.collides ? statement.value : place)) {
      replacements[reduction] = hoist(reduction, statement.indices);
    }
    replace(program_, statement, std::move(replacements));
    statement.value = within(statement.value, statement.indices);
    output_.push_back(std::move(statement));
  }

private:
  /// `root` without its invariant parts, given the indices of the loops around it.
  ExprId within(ExprId root, const Indices& loops) {
    std::map<ExprId, ExprId> replacements;
    visit(program_, root, [&](ExprId id) {
      const Expr& expr = program_[id];
      const Indices& free = program_.free_indices(id);
      const bool reduces = program_.contains_reduction(id);
      if (!reduces && (is_access(expr) || free.empty())) return false;
      const double repeats = iterations(program_, loops) / iterations(program_, free);
      if (reduces ? repeats > 1 : repeats >= least_repeats) {
        if (previous_in(program_, id) || scan_in(program_, id)) return true;
        if (reduces || cost_of(program_, id) > cheap_cost) replacements[id] = hoist(id, loops);
        return false;
      }
      if (!binds_indices(expr.op)) return true;
      replacements[id] = within_reduction(id, loops);
      return false;
    });
    return replace(program_, root, std::move(replacements));
  }

  ExprId within_reduction(ExprId id, Indices loops) {
    for (const IndexId index : bound_indices(program_, id)) loops.push_back(index);
    Expr reduction = program_[id];
    reduction.operands[0] = within(reduction.operands[0], loops);
    return program_.add(std::move(reduction));
  }

  ExprId hoist(ExprId value, const Indices& loops) {
    if (const auto found = hoisted_.find(value); found != hoisted_.end()) return found->second;
    Statement definition =
        define_intermediate(program_, fmt::format("{}.{}", name_, ++count_), used_by(program_, value, loops), value);
    const ExprId place = place_of(program_, definition);
    emit(std::move(definition));
    hoisted_.emplace(value, place);
    return place;
  }

  Program& program_;
  Statements& output_;
  std::string name_;
  int count_ = 0;
  std::map<ExprId, ExprId> hoisted_;
};

}  // namespace

void hoist_invariants(Program& program, Statements& statements) {
  Statements output;
  for (const Statement& statement : statements) {
    Hoister(program, output, program.arrays[statement.target].name).emit(statement);
  }
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
