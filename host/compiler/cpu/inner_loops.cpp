#include "compiler/cpu/inner_loops.hpp"

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/access.hpp"
#include "compiler/cpu/map.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

/// More terms than this take long enough to hide the wait for a tile's results to reach the cache.
constexpr double few_terms = 64;

/// `length` values of an index from `start`; one point where the tile has no such index.
struct Strip {
  Value start = {};
  int length = 1;
};

class ChunkEmitter {
public:
  ChunkEmitter(Frame& frame, const RegisterTile& tile, ExprId reduction)
      : frame_(frame),
        tile_(tile),
        reduction_(frame, reduction),
        outputs_(frame.program.free_indices(reduction)),
        strip_length_(tile.columns * tile.width) {}

  void emit(Fold chunk) {
    chunk.body = pack(chunk, false);
    Indices inner =
        without(without(in_memory_order(frame_, outputs_, {chunk.place.value}), tile_.axis), tile_.row_axis);
    if (!tile_.lanes_are_results) {
      for_each_band(chunk, inner, {}, [&](const std::vector<Point>& rows) { emit_across_lanes(chunk, rows); });
      return;
    }
    // A panel is packed outside the loops that it does not vary in, and all of them then share it.
    Indices outer;
    std::copy_if(inner.begin(), inner.end(), std::back_inserter(outer), [&](IndexId i) { return varies_panel(i); });
    std::erase_if(inner, [&](IndexId index) { return contains(outer, index); });
    for_each_point(frame_, chunk.box, outer, {}, [&](const Point& point) {
      Fold panel = chunk;
      for (const auto& [index, at] : point.coordinates) panel.box[index] = fixed_span(at.base, 1);
      if (!tile_.strips_are_outer) return emit_panel(panel, inner, point);
      for_each(chunk.box, tile_.axis, strip_length_, [&](Strip columns) {
        panel.box[*tile_.axis] = fixed_span(columns.start, columns.length);
        emit_panel(panel, inner, point);
      });
    });
  }

private:
  void emit_panel(Fold panel, const Indices& order, const Point& outer) {
    frame_.scratch_scope([&] {
      panel.body = pack(panel, true);
      for_each_band(panel, order, outer, [&](const std::vector<Point>& rows) {
        for_each(panel.box, tile_.axis, strip_length_, [&](Strip columns) { emit_in_lanes(panel, rows, columns); });
      });
    });
  }

  bool varies_panel(IndexId index) const {
    return std::any_of(tile_.packings.begin(), tile_.packings.end(), [&](const Packing& packing) {
      return packing.is_panel && frame_.program.depends_on(packing.operand, index);
    });
  }

  /// Packs the operands of one level, and gives the body that reads them. Operands are named as they stand in the
  /// original body, so both levels are replaced in that at once.
  ExprId pack(const Fold& fold, bool is_panel) {
    if (!is_panel) unpacked_body_ = fold.body;
    Indices order = outputs_;
    order.insert(order.end(), tile_.term_order.begin(), tile_.term_order.end());
    for (const Packing& packing : tile_.packings) {
      if (packing.is_panel != is_panel) continue;
      const Indices& free = frame_.program.free_indices(packing.operand);
      const auto along =
          packing.along ? packing.along : natural_axis(frame_, packing.operand, lengths_of(fold.box, free));
      packed_[packing.operand] = stage(frame_, packing.operand, order, fold.box, along);
    }
    return replace(frame_.program, unpacked_body_, packed_);
  }

  void for_each(const Box& box, std::optional<IndexId> index, int size, const std::function<void(Strip)>& body) {
    if (!index) {
      body({});
      return;
    }
    for_each_strip(frame_, box.at(*index), size, [&](Value start, int length) { body({start, length}); });
  }

  /// Loops over `order`, then over bands of the tile's rows, giving `body` a point for each row.
  void for_each_band(const Fold& fold, const Indices& order, const Point& outer,
                     const std::function<void(const std::vector<Point>&)>& body) {
    frame_.builder.phase([&] {
      for_each_point(frame_, fold.box, order, outer, [&](const Point& point) {
        if (!tile_.row_axis) return body({point});
        for_each_even_strip(frame_, fold.box.at(*tile_.row_axis), tile_.rows, [&](Value start, int length) {
          std::vector<Point> rows(length);
          for (int row = 0; row < length; ++row) rows[row] = point.with(*tile_.row_axis, start, row);
          body(rows);
        });
      });
    });
  }

  /// The vectors that a strip of the vector axis has, in each of `rows`, row by row.
  std::vector<Point> vectors_of(const std::vector<Point>& rows, Strip columns) const {
    std::vector<Point> points;
    for (const Point& row : rows) {
      for (int first = 0; first < columns.length; first += tile_.width) {
        const Lanes lanes{tile_.axis, tile_.width, std::min(tile_.width, columns.length - first)};
        points.push_back(row.with(lanes, columns.start, first));
      }
    }
    return points;
  }

  std::vector<Accumulator> new_accumulators(const Fold& fold, std::size_t count) const {
    const Partial empty = reduction_.empty(tile_.width, fold.box.at(tile_.term_order.front()).start);
    std::vector<Accumulator> accumulators;
    accumulators.reserve(count);
    while (accumulators.size() < count) accumulators.emplace_back(frame_.builder, empty);
    return accumulators;
  }

  static Point joined(Point point, const Point& term) {
    point.coordinates.insert(term.coordinates.begin(), term.coordinates.end());
    return point;
  }

  void finish(const Fold& fold, const std::vector<Point>& points, const std::vector<Partial>& partials) const {
    const auto store_all = [&](bool is_first) {
      for (std::size_t i = 0; i < points.size(); ++i) {
        Evaluator at(frame_, points[i]);
        reduction_.accumulate(at, fold.place, partials[i], is_first);
      }
    };
    frame_.builder.branch(
        fold.is_first, [&] { store_all(true); }, [&] { store_all(false); });
  }

  /// Some processors do not foresee stores to many rows at once, so each tile asks for the memory of the one beside it.
  void prefetch_next_results(const Fold& fold, const std::vector<Point>& points) const {
    const ExprId place = fold.place.value;
    if (!frame_.target.prefetch || tile_.rows == 1 || points_in(tile_.chunk) > few_terms ||
        !frame_.is_beyond_cache(frame_.program[place].array()) || step_across(frame_, place, points[0].lanes) != 1) {
      return;
    }
    for (const Point& point : points) Evaluator(frame_, point).prefetch(place, strip_length_);
  }

  /// Each lane is a result of its own.
  void emit_in_lanes(const Fold& fold, const std::vector<Point>& rows, Strip columns) const {
    const std::vector<Point> points = vectors_of(rows, columns);
    prefetch_next_results(fold, points);
    const std::vector<Accumulator> accumulators = new_accumulators(fold, points.size());
    for_each_point(frame_, fold.box, tile_.term_order, {}, [&](const Point& term) {
      for (std::size_t i = 0; i < points.size(); ++i) {
        Evaluator at(frame_, joined(points[i], term));
        accumulators[i].set(reduction_.step(accumulators[i].get(), at, fold.body));
      }
    });
    std::vector<Partial> partials;
    partials.reserve(accumulators.size());
    for (const Accumulator& accumulator : accumulators) partials.push_back(accumulator.get());
    finish(fold, points, partials);
  }

  /// Each row is one result, whose terms are spread over the lanes of its vectors.
  void emit_across_lanes(const Fold& fold, const std::vector<Point>& rows) {
    const auto columns = static_cast<std::size_t>(tile_.columns);
    const std::vector<Accumulator> accumulators = new_accumulators(fold, rows.size() * columns);
    for_each_point(frame_, fold.box, without(tile_.term_order, tile_.axis), {}, [&](const Point& term) {
      for_each(fold.box, tile_.axis, strip_length_, [&](Strip strip) {
        for (std::size_t row = 0; row < rows.size(); ++row) {
          const Accumulator* accumulator = &accumulators[row * columns];
          for (const Point& point : vectors_of({joined(rows[row], term)}, strip)) {
            Evaluator at(frame_, point);
            const Partial before = accumulator->get();
            const Partial after = reduction_.step(before, at, fold.body);
            accumulator++->set(point.lanes.active < tile_.width ? select(at.active_lanes(), after, before) : after);
          }
        }
      });
    });
    std::vector<Partial> partials;
    for (std::size_t first = 0; first < accumulators.size(); first += columns) {
      Partial total = accumulators[first].get();
      for (std::size_t i = 1; i < columns; ++i) total = reduction_.merge(total, accumulators[first + i].get());
      partials.push_back(reduction_.merge_lanes(total));
    }
    finish(fold, rows, partials);
  }

  Frame& frame_;
  const RegisterTile& tile_;
  Reduction reduction_;
  Indices outputs_;
  int strip_length_;
  ExprId unpacked_body_ = {};
  std::map<ExprId, ExprId> packed_;
};

}  // namespace

void emit_chunk(Frame& frame, Fold chunk, const RegisterTile& tile) {
  frame.scratch_scope([&] { ChunkEmitter(frame, tile, chunk.reduction).emit(chunk); });
}

}  // namespace arrayjit::compiler::cpu
