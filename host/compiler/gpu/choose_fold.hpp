#pragma once

#include "compiler/gpu/schedule.hpp"

namespace arrayjit::compiler::gpu {

/// How a reduction's terms are shared out. By default each thread takes them all, in order.
struct Sharing {
  Team team = {};
  int items = 0;           ///< That a thread takes in one step. Zero: as suits the formula.
  std::int64_t block = 0;  ///< The terms that a group takes, if not all.
};

/// Chooses the folds of one kernel, and shares out its workgroup memory among their operands, first come first served.
/// `scope` has the splits around, outermost first.
class FoldChooser {
public:
  /// Any thread may compute a staged operand, so none may be staged where threads hold values of their own.
  FoldChooser(const Program& program, int threads, std::int64_t bytes, bool may_stage)
      : program_(program), threads_(threads), bytes_left_(bytes), may_stage_(may_stage) {}

  /// For each reduction of `value` that is not inside another, or inside something `staged`.
  std::vector<Fold> folds_in(const Splits& scope, ExprId value, const Sharing& sharing = {},
                             const std::vector<Staging>& staged = {});
  /// Stages as many of the operands as there is room for.
  std::vector<Staging> stage(const Splits& scope, const std::vector<ExprId>& operands);

private:
  Fold fold(const Splits& scope, ExprId reduction, const Sharing& sharing);
  std::vector<ExprId> operands_to_stage(const Splits& scope, Fold& fold) const;
  Splits copy_of(Splits scope, const Layout& layout, ExprId operand) const;

  const Program& program_;
  int threads_;
  std::int64_t bytes_left_;
  bool may_stage_;
};

}  // namespace arrayjit::compiler::gpu
