#include <cmath>
#include <limits>

#include "compiler/plan/passes.hpp"
#include "compiler/ranges.hpp"

namespace arrayjit::compiler {
namespace {

/// What becomes of a value, from least to most telling.
enum class Fate : std::uint8_t {
  unknown,
  summed,      ///< It is a term of a sum.
  multiplied,  ///< It is a factor of such a term.
  seen,        ///< Anything else, for which it must be exact.
};

/// The statement that last wrote the array that `load` reads, ahead of `at`, if it defines all of it and still holds.
const Statement* definition_of(Program& program, const Statements& statements, std::size_t at, ExprId load) {
  for (std::size_t before = at; before-- > 0;) {
    const Statement& statement = statements[before];
    if (statement.target != program[load].array()) continue;
    const auto outdates = [&](const Statement& later) { return reads(program, statement.value, later.target); };
    const bool holds = covers_target(program, statement) && has_bare_indices(program, statement) &&
                       std::ranges::none_of(std::span(statements).subspan(before, at - before), outdates);
    return holds ? &statement : nullptr;
  }
  return nullptr;
}

class Weights {
public:
  Weights(Program& program, Statements& statements) : program_(program), statements_(statements) {}

  void flush() {
    for (at_ = statements_.size(); at_-- > 0;) {
      Statement& statement = statements_[at_];
      found_.clear();
      const bool is_own = program_.arrays[statement.target].role == Role::tmp && !statement.collides;
      follow(statement.value, is_own ? arrays_[statement.target] : Fate::seen);
      for (const ExprId subscript : statement.subscripts) follow(subscript, Fate::seen);

      std::map<ExprId, ExprId> flushed;
      for (const auto& [id, fate] : found_) {
        if (program_[id].op == Op::load) arrays_[program_[id].array()] = std::max(arrays_[program_[id].array()], fate);
        if (fate == Fate::multiplied && program_[id].op == Op::exp && is_from_maximum(program_[id].operands[0])) {
          flushed[id] = without_subnormals(id);
        }
      }
      if (!flushed.empty()) replace(program_, statement, std::move(flushed));
    }
  }

private:
  void follow(ExprId id, Fate fate) {
    if (found_[id] >= fate) return;
    found_[id] = fate;
    const Expr& expr = program_[id];
    for (std::size_t i = 0; i < expr.operands.size(); ++i) {
      if (expr.op == Op::reduce && expr.reducer() == Reducer::sum && i == 0) {
        follow(expr.operands[i], Fate::summed);
      } else if (expr.op == Op::multiply || (expr.op == Op::divide && i == 0)) {
        follow(expr.operands[i], std::max(fate, Fate::multiplied));
      } else {
        follow(expr.operands[i], expr.op == Op::select && i > 0 ? fate : Fate::seen);
      }
    }
  }

  /// Whether an exponent is `x - max(x)`, or a multiple of that. One weight of each row is then 1.
  bool is_from_maximum(ExprId exponent) {
    const Expr& expr = program_[exponent];
    if (expr.op == Op::multiply && is_from_maximum(expr.operands[1])) return true;
    if (expr.op == Op::multiply || expr.op == Op::divide) return is_from_maximum(expr.operands[0]);
    return expr.op == Op::subtract && is_maximum_of(expr.operands[1], expr.operands[0]);
  }

  bool is_maximum_of(ExprId id, ExprId element) {
    const Expr& expr = program_[id];
    if (expr.op == Op::load) {
      const Statement* definition = definition_of(program_, statements_, at_, id);
      if (definition == nullptr || !program_.contains_reduction(definition->value)) return false;
      std::map<IndexId, ExprId> values;
      for (std::size_t axis = 0; axis < expr.operands.size(); ++axis) {
        if (const auto own = as_index(program_, definition->subscripts[axis])) values[*own] = expr.operands[axis];
      }
      return is_maximum_of(substitute(program_, definition->value, values), element);
    }
    // A reduction that stops at a mask is followed by the term that it may miss.
    if (expr.op == Op::max)
      return program_[expr.operands[0]].op == Op::reduce && is_maximum_of(expr.operands[0], element);
    if (expr.op != Op::reduce || expr.reducer() != Reducer::max) return false;
    const Indices bound = bound_indices(program_, id);
    const Indices along = except(program_.free_indices(element), program_.free_indices(id));
    return bound.size() == 1 && std::ranges::any_of(along, [&](IndexId index) {
             const auto is_element = [&](ExprId term) {
               return substitute(program_, term, {{bound[0], program_.index(index)}}) == element;
             };
             return is_element(expr.operands[0]) || is_element(masked_terms(program_, id).value);
           });
  }

  ExprId without_subnormals(ExprId weight) {
    const ExprId exponent = program_[weight].operands[0];
    const DType type = program_[weight].type;
    const double least = type == DType::f32 ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
    const ExprId is_faint = program_.apply(Op::less, {exponent, program_.real(std::log(least), type)});
    const ExprId bottom = program_.real(-std::numeric_limits<double>::infinity(), type);
    return program_.apply(Op::exp, {program_.apply(Op::select, {is_faint, bottom, exponent})});
  }

  Program& program_;
  Statements& statements_;
  std::size_t at_ = 0;
  std::map<ArrayId, Fate> arrays_;  ///< In the statements after this one.
  std::map<ExprId, Fate> found_;    ///< In this one.
};

}  // namespace

void flush_faint_weights(Program& program, Statements& statements) { Weights(program, statements).flush(); }

}  // namespace arrayjit::compiler
