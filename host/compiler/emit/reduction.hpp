#pragma once

#include "compiler/emit/evaluate.hpp"

namespace arrayjit::compiler {

/// The result of some of a reduction's terms. For the arg- forms, the extreme and where it was found.
struct Partial {
  ir::Value value;
  ir::Value position = {};
};

/// A partial result that lives in variables.
class Accumulator {
public:
  Accumulator(ir::Builder& builder, const Partial& initial);

  Partial get() const;
  void set(const Partial& partial) const;

private:
  ir::Builder& builder_;
  Partial variables_;
};

/// Memory for partial results, as loads.
struct PartialPlace {
  ExprId value;
  std::optional<ExprId> position = {};
};

/// The arithmetic of one reduction, for whatever loops a schedule puts around it.
class Reduction {
public:
  Reduction(Frame& frame, ExprId reduction);

  DType value_type() const { return frame_.program[expr_.operands[0]].type; }
  /// As narrow as will do, so that positions fill the same lanes as values. Nothing but for the arg- forms.
  std::optional<DType> position_type() const;

  /// The result of no terms, for a stretch that begins at `first`.
  Partial empty(int lanes, ir::Value first) const;
  /// Takes in `body` at a point, which must come later than all that `so_far` has seen in the same lane.
  Partial step(const Partial& so_far, Evaluator& at, ExprId body) const;
  /// Of two results in any order.
  Partial merge(const Partial& a, const Partial& b) const;
  Partial merge_lanes(Partial lanes) const;

  /// New intermediates for a partial result at each value of `indices`, which start with a block's number.
  PartialPlace new_blocks(const std::string& name, const Indices& indices) const;
  /// Stores `partial` if this is the first of its terms to arrive, and otherwise merges it with what is there.
  void accumulate(Evaluator& at, const PartialPlace& place, const Partial& partial, bool is_first) const;
  /// What the reduction comes to, once all of its terms are in `place`.
  ExprId result(const PartialPlace& place) const;

private:
  ir::Value beats(ir::Value challenger, ir::Value holder) const;

  Frame& frame_;
  const Expr& expr_;
};

Partial select(ir::Value condition, const Partial& yes, const Partial& no);
Partial reload(Evaluator& at, const PartialPlace& place);

}  // namespace arrayjit::compiler
