#pragma once

#include "compiler/emit/evaluate.hpp"
#include "compiler/order/ordering.hpp"

/// What the kernels of CPUs and of GPUs have in common.
namespace arrayjit::compiler::order {

/// A key, and perhaps its position; or a vector of each.
struct Record {
  ir::Value key;
  ir::Value position = {};
};

ir::Value precedes(const Record& a, const Record& b);
Record select(ir::Value condition, const Record& yes, const Record& no);
/// The lower and the higher.
std::pair<Record, Record> in_order(const Record& a, const Record& b);
/// The record that follows all others, with the type of `like`.
Record highest(const Record& like);

/// Records in memory.
struct Records {
  ir::Value buffer;
  ir::Value start;
  std::int64_t plane = 0;  ///< From a key to its position. Zero if there are none.

  Records from(ir::Operand offset) const { return {buffer, start + offset, plane}; }
  Record load(ir::Operand offset, int lanes = 1) const;
  void store(ir::Operand offset, const Record& record, ir::Value guard = {}) const;
};

/// One row of an ordering, as its kernel sees it.
class Row {
public:
  /// `number` counts the rows in order, the last index fastest.
  Row(Frame& frame, const Ordering& ordering, ir::Value number);
  /// `point` has a coordinate for each of the rows.
  Row(Frame& frame, const Ordering& ordering, Point point);

  const Point& point() const { return point_; }
  /// The first rank of its window.
  ir::Value first() const { return evaluate(ordering_.window.first); }
  /// How many keys there are in so many parts from this one.
  ir::Value keys_in(ir::Value part, ir::Operand parts = 1) const;
  /// The length of the run that they make.
  ir::Value run_of(ir::Value part, ir::Operand parts = 1) const;
  /// Where a launch leaves the run that starts with a part. The first launch is round 0.
  Records result(ir::Value round, ir::Value part) const;

private:
  ir::Value evaluate(ExprId formula) const;

  Frame& frame_;
  const Ordering& ordering_;
  Point point_;
};

/// Which of an ordering's launches this is.
ir::Value round_of(Frame& frame, const Ordering& ordering);
/// The kernel, with a round for each launch.
EmittedKernel finish_rounds(const Frame& frame, const Ordering& ordering, std::int64_t groups);

/// The first number from `low` to `high` that `is_before` fails for, or else `high`. They are at most `most` apart.
ir::Value partition_point(ir::Value low, ir::Value high, std::int64_t most,
                          const std::function<ir::Value(ir::Value)>& is_before);

}  // namespace arrayjit::compiler::order
