#include "compiler/arithmetic.hpp"
#include "compiler/cpu/emit.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

/// Enough to hide the latency of L2.
constexpr std::int64_t terms_ahead = 8;

/// Fewer terms are all masked if any must be.
constexpr std::int64_t least_terms_to_cut = 32;

Point with_term(Point point, const Point& term) {
  point.coordinates.insert(term.coordinates.begin(), term.coordinates.end());
  return point;
}

class TileEmitter {
public:
  TileEmitter(Frame& frame, const Reduction& reduction, const Accumulate& step, const Box& box, Value is_first)
      : frame_(frame), reduction_(reduction), step_(step), tile_(step.tile), box_(box), is_first_(is_first) {}

  void emit(const Point& outer) const {
    if (!tile_.row_axis) return emit_band({outer});
    for_each_even_strip(frame_, box_.at(*tile_.row_axis), tile_.rows, [&](Value start, int length) {
      std::vector<Point> rows(length);
      for (int row = 0; row < length; ++row) rows[row] = outer.with(*tile_.row_axis, start, row);
      emit_band(rows);
    });
  }

private:
  int strip_length() const { return tile_.columns * tile_.width; }

  void emit_band(const std::vector<Point>& rows) const {
    if (!tile_.lanes_are_results || !tile_.axis) return emit_tile(rows);
    for_each_strip(frame_, box_.at(*tile_.axis), strip_length(), [&](Value start, int length) {
      prefetch_next_rows(rows, start);
      emit_tile(vectors_of(rows, start, length));
    });
  }

  void emit_tile(const std::vector<Point>& points) const {
    if (step_.margins.empty()) return emit_terms(points);
    Hull hull = hull_of(frame_, box_);
    // The first point has the lowest of every index, and the last the highest.
    for (const auto& [index, first] : points.front().coordinates) {
      const Coordinate& last = points.back().coordinates.at(index);
      const Lanes& lanes = points.back().lanes;
      hull.set(index, first.base + first.offset,
               last.base + (last.offset + (lanes.index == index ? lanes.active - 1 : 0)));
    }
    frame_.builder.branch(hull.may_hold(step_.margins), [&] {
      Box box = box_;
      for (const Stretch& stretch : step_.stretches) narrow(box.at(stretch.index), stretch, hull);
      TileEmitter(frame_, reduction_, step_, box, is_first_).emit_terms(points);
    });
  }

  /// Terms that lie across the lanes are left out only in whole strips.
  void narrow(Span& span, const Stretch& stretch, const Hull& hull) const {
    const std::int64_t size = stretch.index == tile_.axis ? strip_length() : 1;
    if (span.most() <= size) return;
    const auto [begin, end] = offsets_in(span, stretch, hull, size);
    span.start = span.start + begin;
    span.length = max(min(span.length - begin, (end - begin + (size - 1)) / size * size), 0);
    span.possible_lengths.insert(size);
  }

  void emit_terms(const std::vector<Point>& points) const {
    tile_.lanes_are_results ? emit_in_lanes(points) : emit_across_lanes(points);
  }

  bool starts_a_line(const Point& point, ExprId access) const {
    return point.coordinates.at(*tile_.axis).offset * bytes_of(access) % cache_line_bytes == 0;
  }

  std::int64_t bytes_of(ExprId access) const { return static_cast<std::int64_t>(size_of(frame_.program[access].type)); }

  /// Between them, the tiles of a band ask for every line of the next one.
  void prefetch_next_rows(const std::vector<Point>& rows, Value strip) const {
    const IndexId term = tile_.term_order.back();
    for (const ExprId load : step_.next_rows) {
      const std::int64_t line = cache_line_bytes / bytes_of(load);
      const std::int64_t share = round_up(divide_up(box_.at(term).most(), tile_.block / strip_length()), line);
      const Value first = box_.at(term).start + (strip - box_.at(*tile_.axis).start) / strip_length() * share;
      for (Point row : rows) {
        row.coordinates.at(*tile_.row_axis).offset += std::ssize(rows);
        for (std::int64_t at = 0; at < share; at += line) Evaluator(frame_, row.with(term, first)).prefetch(load, at);
      }
    }
  }

  /// The vectors that a strip of the vector axis has, in each of `rows`, row by row.
  std::vector<Point> vectors_of(const std::vector<Point>& rows, Value start, int length) const {
    std::vector<Point> points;
    for (const Point& row : rows) {
      for (int first = 0; first < length; first += tile_.width) {
        points.push_back(row.with(Lanes{tile_.axis, tile_.width, std::min(tile_.width, length - first)}, start, first));
      }
    }
    return points;
  }

  std::vector<Accumulator> new_accumulators(std::size_t count) const {
    const Partial empty = reduction_.empty(tile_.width, box_.at(tile_.term_order.front()).start);
    std::vector<Accumulator> accumulators;
    accumulators.reserve(count);
    while (accumulators.size() < count) accumulators.emplace_back(empty);
    return accumulators;
  }

  /// The least value of a margin, over all terms of the box at each of the points.
  Value least_of(const language::Affine& margin, const std::vector<Point>& points) const {
    Value least = frame_.builder.index(margin.constant);
    for (const auto& [atom, coefficient] : margin.terms) {
      if (frame_.program.free_indices(atom).empty()) {
        least = least + Evaluator(frame_, {})(atom) * coefficient;
        continue;
      }
      const IndexId index = frame_.program[atom].index();
      if (contains(tile_.term_order, index)) {
        const Span& span = box_.at(index);
        least = least + (coefficient > 0 ? span.start : span.start + span.length - 1) * coefficient;
        continue;
      }
      // The first point has the lowest of every index, and the last the highest.
      const Point& corner = coefficient > 0 ? points.front() : points.back();
      const Coordinate& at = corner.coordinates.at(index);
      const int lanes_on = coefficient < 0 && corner.lanes.index == index ? corner.lanes.active - 1 : 0;
      least = least + (at.base + (at.offset + lanes_on)) * coefficient;
    }
    return least;
  }

  /// Loops over `order`, for the tile of those points.
  void for_each_term(const std::vector<Point>& points, const Indices& order,
                     const std::function<void(const Point&)>& body) const {
    const auto loop = [&](const Box& box, bool is_inside) {
      if (is_inside) frame_.certainties = step_.interior->certainties;
      for_each_point(frame_, box, order, {}, body);
      frame_.certainties = {};
    };
    if (!step_.interior) return loop(box_, false);
    if (order.size() == 1 && box_.at(order[0]).most() >= least_terms_to_cut)
      return cut_at_borders(points, order[0], loop);
    Value is_inside = frame_.builder.integer({DType::boolean}, 1);
    for (const language::Affine& margin : step_.interior->margins)
      is_inside = is_inside & (least_of(margin, points) >= 0);
    frame_.builder.branch(
        is_inside, [&] { loop(box_, true); }, [&] { loop(box_, false); });
  }

  /// A tile on the edge of a triangle or a band needs its mask for only a few terms at one end or both.
  void cut_at_borders(const std::vector<Point>& points, IndexId index,
                      const std::function<void(const Box&, bool)>& loop) const {
    const Span& all = box_.at(index);
    const Value zero = frame_.builder.index(0);
    Value begin = zero;
    bool has_head = false;
    Value end = all.length;
    bool has_tail = false;
    for (const language::Affine& margin : step_.interior->margins) {
      const Value least = least_of(margin, points);
      const std::int64_t step = step_along(frame_.program, margin, index).value();
      (step == 1 ? has_head : has_tail) = true;
      if (step == 1) {
        begin = max(begin, -least);
      } else {
        end = min(end, step == -1 ? all.length + least : select(least < 0, zero, all.length));
      }
    }
    if (has_head) begin = min(begin, all.length);
    end = max(end, begin);
    const auto part = [&](Value from, Value to, bool is_inside) {
      Box box = box_;
      box.at(index) = {all.start + from, to - from, all.possible_lengths};
      box.at(index).possible_lengths.insert(0);
      loop(box, is_inside);
    };
    if (has_head) part(zero, begin, false);
    // The branch keeps its unguarded loads from being moved out ahead of a loop that may be empty.
    frame_.builder.branch(begin < end, [&] { part(begin, end, true); });
    if (has_tail) part(end, all.length, false);
  }

  /// Each lane is a result of its own.
  void emit_in_lanes(const std::vector<Point>& points) const {
    if (step_.prefetches) {
      for (const Point& point : points) Evaluator(frame_, point).prefetch(step_.place[0], strip_length());
    }
    for (const Point& point : points) {
      if (!step_.streamed.empty() && starts_a_line(point, step_.place[0]))
        Evaluator(frame_, point).prefetch(step_.place[0], 0);
    }
    const std::vector<Accumulator> accumulators = new_accumulators(points.size());
    for_each_term(points, tile_.term_order, [&](const Point& term) {
      for (const ExprId load : step_.next_block) {
        for (std::int64_t lane = 0; lane < strip_length(); lane += cache_line_bytes / bytes_of(load)) {
          Evaluator(frame_, with_term(points[0], term)).prefetch(load, tile_.block + lane);
        }
      }
      for (const ExprId panel : step_.streamed) {
        for (std::int64_t lane = 0; lane < strip_length(); lane += cache_line_bytes / bytes_of(panel)) {
          Evaluator(frame_, with_term(points[0], term)).prefetch(panel, terms_ahead * strip_length() + lane);
        }
      }
      for (std::size_t i = 0; i < points.size(); ++i) {
        Evaluator at(frame_, with_term(points[i], term));
        accumulators[i].set(reduction_.step(accumulators[i].get(), at, step_.term));
      }
    });
    std::vector<Partial> partials;
    partials.reserve(accumulators.size());
    for (const Accumulator& accumulator : accumulators) partials.push_back(accumulator.get());
    store(points, partials);
  }

  /// Each row is one result, whose terms are shared among the lanes of its vectors.
  void emit_across_lanes(const std::vector<Point>& rows) const {
    const auto columns = static_cast<std::size_t>(tile_.columns);
    const std::vector<Accumulator> accumulators = new_accumulators(rows.size() * columns);
    for_each_term(rows, without(tile_.term_order, tile_.axis), [&](const Point& term) {
      for_each_strip(frame_, box_.at(*tile_.axis), strip_length(), [&](Value start, int length) {
        for (std::size_t row = 0; row < rows.size(); ++row) {
          const Accumulator* accumulator = &accumulators[row * columns];
          for (const Point& point : vectors_of({with_term(rows[row], term)}, start, length)) {
            Evaluator at(frame_, point);
            const Partial before = accumulator->get();
            const Partial after = reduction_.step(before, at, step_.term);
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
    store(rows, partials);
  }

  void store(const std::vector<Point>& points, const std::vector<Partial>& partials) const {
    const auto store_all = [&](bool is_first) {
      std::vector<Partial> totals = partials;
      // All loads go first, since one waits for any earlier store that has the same place in another page.
      for (std::size_t i = 0; i < points.size() && !is_first; ++i) {
        Evaluator at(frame_, points[i]);
        totals[i] = reduction_.merge(reload(at, step_.place), partials[i]);
      }
      for (std::size_t i = 0; i < points.size(); ++i) {
        Evaluator at(frame_, points[i]);
        reduction_.accumulate(at, step_.place, totals[i], true);
      }
    };
    frame_.builder.branch(
        is_first_, [&] { store_all(true); }, [&] { store_all(false); });
  }

  Frame& frame_;
  const Reduction& reduction_;
  const Accumulate& step_;
  const RegisterTile& tile_;
  const Box& box_;
  Value is_first_;
};

}  // namespace

void emit_register_tile(Frame& frame, const Reduction& reduction, const Accumulate& step, const Box& box,
                        Value is_first) {
  const TileEmitter emitter(frame, reduction, step, box, is_first);
  frame.builder.phase(
      [&] { for_each_point(frame, box, step.outer, {}, [&](const Point& outer) { emitter.emit(outer); }); });
}

}  // namespace arrayjit::compiler::cpu
