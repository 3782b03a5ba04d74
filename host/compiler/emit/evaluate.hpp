#pragma once

#include <boost/container/flat_map.hpp>
#include <boost/container/small_vector.hpp>
#include <map>
#include <optional>

#include "compiler/emit/frame.hpp"

namespace arrayjit::compiler {

/// The value of an index. The constant part is kept apart, so that neighbouring points share their address arithmetic.
struct Coordinate {
  ir::Value base;
  std::int64_t offset = 0;
  ir::Value is_inside = {};  ///< If it may be past the index's extent. Accesses that use it then do nothing.
};

/// Consecutive values of one index, side by side in a vector.
struct Lanes {
  std::optional<IndexId> index = {};
  int width = 1;
  int active = 1;  ///< The lanes from here on hold rubbish, and are never stored.
  /// If set, `index` starts again from zero when it reaches its extent, and this index then takes its next value.
  std::optional<IndexId> carry = {};
  /// Which lanes are active, if that varies. Accesses must then be contiguous, uniform or gathered.
  ir::Value mask = {};
};

/// Whether `offset` is one of the first `count` natural numbers.
ir::Value is_below(ir::Value offset, std::int64_t count);

struct Point {
  /// Points are copied for each vector of a tile, which with a tree would be most of the time to emit it.
  boost::container::small_flat_map<IndexId, Coordinate, 6> coordinates = {};
  Lanes lanes = {};

  Point with(IndexId index, ir::Value base, std::int64_t offset = 0) const;
  /// With the lanes starting at that coordinate.
  Point with(Lanes vector, ir::Value base, std::int64_t offset = 0) const;
};

/// Emits expressions that hold no reduction, at one point. A value that is the same in all lanes stays a scalar.
/// Whatever its subscripts, an access never touches memory outside its array.
class Evaluator {
public:
  Evaluator(Frame& frame, Point point) : frame_(frame), point_(std::move(point)) {}

  ir::Value operator()(ExprId id);
  /// Gives a subexpression its value, which is how a reduction gets one.
  void assume(ExprId id, ir::Value value);
  /// An index in each lane, as an integer of `type`.
  ir::Value index(IndexId id, DType type);
  /// Loads a place whose contents change while the loops around run.
  ir::Value reload(ExprId place) { return load(place, false); }
  /// If it `streams`, a whole vector goes past the caches.
  void store(ExprId place, ir::Value value, bool streams = false);
  /// Says that the element `ahead` of a place will soon be needed. It need not be in the array.
  void prefetch(ExprId place, std::int64_t ahead);
  /// The offset of one element, and whether it may be touched, if there is any doubt.
  std::pair<ir::Value, ir::Value> locate(ExprId place);
  /// Which lanes are active.
  ir::Value active_lanes() const;

private:
  ir::Value compute(ExprId id);
  ir::Value load(ExprId access, bool is_stable);
  ir::Value load_scalar(ExprId access, bool is_stable);
  ir::Value load_run(ExprId access, ir::Value offset, int count, bool is_stable);
  ir::Value load_nearby(ExprId access, bool is_stable);
  ir::Value load_among_gaps(ExprId access, bool is_stable);
  ir::Value load_between_borders(ExprId access);
  ir::Value load_gathered(ExprId access, bool is_stable);
  ir::Value load_run_if(ir::Value is_run, ExprId access, ir::Value offset);
  std::optional<std::int64_t> step_across_lanes(ExprId access) const;
  ir::Value offset_of(ExprId access);
  ir::Value guard_for(ExprId access, ir::Value offset, int count) const;
  Evaluator in_lane(int lane) const;
  ir::Value lane_by_lane(const std::function<ir::Value(Evaluator)>& element) const;

  Frame& frame_;
  Point point_;
  std::map<ExprId, ir::Value> values_;
  std::vector<ExprId> reductions_;  ///< Those among them, which a single lane could not compute for itself.
};

}  // namespace arrayjit::compiler
