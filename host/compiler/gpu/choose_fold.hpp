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
  FoldChooser(Program& program, const Group& group, int threads, std::int64_t bytes)
      : program_(program), group_(group), threads_(threads), bytes_left_(bytes) {}

  /// For each reduction of `value` that is not inside another, or inside something `staged`.
  std::vector<Fold> folds_in(const Splits& scope, ExprId value, const Sharing& sharing = {},
                             const std::vector<Staging>& staged = {}, const Margins& needed = {});
  /// Stages as many of the operands as there is room for.
  std::vector<Staging> stage(const Splits& scope, const std::vector<ExprId>& operands);

private:
  Fold fold(const Splits& scope, ExprId reduction, const Sharing& sharing, const Margins& needed);
  /// Those that have one value for all threads, since they read nothing that the kernel writes.
  Margins shared_by_all(Margins margins) const;
  std::vector<ExprId> operands_to_stage(const Splits& scope, Fold& fold) const;
  Splits copy_of(Splits scope, const Layout& layout, ExprId operand) const;

  Program& program_;
  const Group& group_;
  int threads_;
  std::int64_t bytes_left_;
};

}  // namespace arrayjit::compiler::gpu
