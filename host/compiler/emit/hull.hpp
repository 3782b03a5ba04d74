#pragma once

#include "compiler/emit/evaluate.hpp"
#include "compiler/margins.hpp"

namespace arrayjit::compiler {

/// What integers come to over a box of index values, worked out as the kernel runs.
class Hull {
public:
  explicit Hull(Frame& frame) : frame_(frame) {}

  void set(IndexId index, ir::Value first, ir::Value last) { sides_[index] = {first, last}; }

  /// Bounds on an i64, which are exact if it is a sum of indices.
  ir::Value lowest(ExprId id) const { return in_phase(id, false); }
  ir::Value highest(ExprId id) const { return in_phase(id, true); }
  /// False only if they hold nowhere.
  ir::Value may_hold(const Margins& margins) const;

private:
  using Known = std::map<std::pair<ExprId, bool>, ir::Value>;

  ir::Value in_phase(ExprId id, bool is_high) const;
  ir::Value extreme(ExprId id, bool is_high, Known& known) const;
  ir::Value from_parts(ExprId id, bool is_high, Known& known) const;
  ir::Value searched(ExprId id, bool is_high) const;

  Frame& frame_;
  std::map<IndexId, std::pair<ir::Value, ir::Value>> sides_;
};

}  // namespace arrayjit::compiler
