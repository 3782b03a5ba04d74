#pragma once

#include "compiler/emit/evaluate.hpp"
#include "compiler/reductions.hpp"

namespace arrayjit::compiler {

/// A partial result, with the parts that `partial_types` lists.
using Partial = std::vector<ir::Value>;

/// Applies `change` to each part.
template <typename Parts, typename Change>
Partial each_part(const Parts& parts, const Change& change) {
  Partial changed(parts.size());
  std::transform(parts.begin(), parts.end(), changed.begin(), change);
  return changed;
}

Partial select(ir::Value condition, const Partial& yes, const Partial& no);
Partial reload(Evaluator& at, const PartialPlace& place);

/// A partial result that lives in variables.
class Accumulator {
public:
  explicit Accumulator(const Partial& initial);

  Partial get() const;
  void set(const Partial& partial) const;

private:
  Partial variables_;
};

/// The arithmetic of one reduction, for whatever loops a schedule puts around it.
class Reduction {
public:
  Reduction(Frame& frame, ExprId reduction);

  /// The result of no terms, for a stretch that begins at `first`.
  Partial empty(int lanes, ir::Value first) const;
  /// Takes in `body` at a point, which must come later than all that `so_far` has seen in the same lane.
  Partial step(const Partial& so_far, Evaluator& at, ExprId body) const;
  /// Of two results in any order.
  Partial merge(const Partial& a, const Partial& b) const;
  Partial merge_lanes(Partial lanes) const;
  /// Stores `partial` if this is the first of its terms to arrive, and otherwise merges it with what is there.
  void accumulate(Evaluator& at, const PartialPlace& place, const Partial& partial, bool is_first) const;
  /// What the reduction comes to, if `total` has all of its terms.
  ir::Value result(const Partial& total) const { return convert(total.back(), expr_.type); }

private:
  ir::Value beats(ir::Value challenger, ir::Value holder) const;

  Frame& frame_;
  const Expr& expr_;
  std::vector<DType> types_;
  Indices bound_;
};

}  // namespace arrayjit::compiler
