#pragma once

#include "compiler/gradient/adjoints.hpp"

namespace arrayjit::compiler {

/// Some terms that are combined by a reducer other than a sum: those of a reduction, or the updates that land on one
/// element. Values and conditions are the backward pass's.
struct Combination {
  Reducer reducer;
  Real adjoint;  ///< Of the result.
  /// Reduces a function of each term's value.
  std::function<Real(Reducer, const std::function<Real(Real)>&)> over;
  /// Gives an adjoint to `through` of each term for which `chosen` holds. `through` takes the term as it is written.
  std::function<void(Real adjoint, const std::function<Real(Real)>& chosen, const std::function<Real(Real)>& through)>
      send;
};

void pull_back(const Combination& terms);

/// Sends an adjoint down through the expressions of one statement, to the arrays that they read.
class Pullback {
public:
  Pullback(Recall& recall, Adjoints& adjoints, Block& backward)
      : recall_(recall), adjoints_(adjoints), backward_(backward) {}

  /// `root` is a part of the forward statement, and has this adjoint at these points.
  void send(ExprId root, Real adjoint, Points points);

private:
  struct Flow {
    Real adjoint;
    Points points;
  };
  /// By expression. Operands are older than their users, so the last has all of its adjoint.
  using Pending = std::map<ExprId, Flow>;

  bool is_active(const Program& program, ExprId id);
  void join(Pending& pending, ExprId id, Flow flow);
  bool is_worth_naming(ExprId id, const Flow& flow);
  Flow named(ExprId id, const Flow& flow);
  Real stored(Real value, Points points);
  void open(ExprId id, Flow flow, Pending& pending);
  void open_reduction(ExprId id, const Flow& flow);

  Recall& recall_;
  Adjoints& adjoints_;
  Block& backward_;
  std::map<ExprId, bool> active_;
};

}  // namespace arrayjit::compiler
