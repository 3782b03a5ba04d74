#include <numeric>

#include "compiler/cpu/emit.hpp"
#include "compiler/emit/match.hpp"
#include "compiler/emit/pick.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

/// Knuth's two-sum, which finds the rounding error exactly whichever operand is larger.
void emit_compensated_add(Evaluator& at, const std::vector<ExprId>& operands) {
  const Value before = at(operands[0]);
  const Value term = at(operands[1]);
  const Value errors = at(operands[2]);
  const Value sum = before + term;
  const Value added = sum - before;
  at.store(operands[0], sum);
  at.store(operands[2], errors + ((before - (sum - added)) + (term - added)));
}

/// Emits what lies inside a map's outer loops.
class MapEmitter {
public:
  MapEmitter(Frame& frame, const Map& map, const Box& box) : frame_(frame), map_(map), box_(box) {}

  void emit(const Point& outer) const {
    switch (map_.kind) {
      case Map::Kind::plain: return emit_unrolled(outer, std::span(map_.outer).last(map_.unrolled));
      case Map::Kind::stencil: return emit_stencil(outer);
      case Map::Kind::transposing: return emit_transposing(outer);
      case Map::Kind::interleaving: return emit_interleaving(outer);
      case Map::Kind::wrapping: return emit_wrapping(outer);
      case Map::Kind::scatter: return emit_scatter(outer);
    }
  }

private:
  Lanes lanes(int active) const { return {map_.axis, map_.width, active}; }

  void for_each(std::optional<IndexId> index, int size, const std::function<void(Value, int)>& body) const {
    for_each_strip(frame_, box_.at(index.value()), size, body);
  }

  void prefetch(Evaluator& at) const {
    for (const auto& [load, distance] : map_.ahead) at.prefetch(load, distance);
  }

  void emit_point(const Point& point, ExprId place, ExprId value) const {
    Evaluator at(frame_, point);
    prefetch(at);
    switch (frame_.program[value].op) {
      case Op::match: return emit_match(frame_, at, place, value);
      case Op::compensated_add: return emit_compensated_add(at, frame_.program[value].operands);
      default: return at.store(place, at(value), map_.streams);
    }
  }

  void emit_row(const Point& outer, ExprId place, ExprId value) const {
    if (!map_.axis) return emit_point(outer, place, value);
    for_each(map_.axis, map_.width,
             [&](Value start, int length) { emit_point(outer.with(lanes(length), start), place, value); });
  }

  void emit_unrolled(const Point& outer, std::span<const IndexId> indices) const {
    if (indices.empty()) return emit_row(outer, map_.place, map_.value);
    const Span& span = box_.at(indices.front());
    for (int at = 0; at < span.most(); ++at)
      emit_unrolled(outer.with(indices.front(), span.start, at), indices.subspan(1));
  }

  void emit_stencil(const Point& outer) const {
    for_each_even_strip(frame_, box_.at(*map_.second), Map::stencil_rows, [&](Value first_row, int rows) {
      for_each(map_.axis, map_.width, [&](Value start, int length) {
        for (int row = 0; row < rows; ++row) {
          emit_point(outer.with(*map_.second, first_row, row).with(lanes(length), start), map_.place, map_.value);
        }
      });
    });
  }

  void emit_transposing(const Point& outer) const {
    for_each(map_.second, map_.width, [&](Value row_start, int rows) {
      for_each(map_.axis, map_.width, [&](Value column_start, int columns) {
        std::vector<Value> square;
        for (int row = 0; row < map_.width; ++row) {
          const Point point = outer.with(*map_.second, row_start, std::min(row, rows - 1));
          Evaluator at(frame_, point.with(lanes(columns), column_start));
          prefetch(at);
          square.push_back(broadcast(at(map_.value), map_.width));
        }
        square = transpose(std::move(square));
        for (int column = 0; column < columns; ++column) {
          const Point point = outer.with(*map_.axis, column_start, column);
          Evaluator(frame_, point.with(Lanes{map_.second, map_.width, rows}, row_start))
              .store(map_.place, square[column], map_.streams);
        }
      });
    });
  }

  /// Calls `body` for each vector that `rows` short rows make up, and says which of their elements it starts with.
  void for_each_run(const Point& outer, IndexId row, IndexId column, Value start, int rows,
                    const std::function<void(const Point&, int first)>& body) const {
    const auto extent = static_cast<int>(box_.at(column).most());
    for (int first = 0; first < rows * extent; first += map_.width) {
      const Lanes run{column, map_.width, std::min(map_.width, rows * extent - first), row};
      body(outer.with(row, start, first / extent).with(run, frame_.builder.index(0), first % extent), first);
    }
  }

  void emit_interleaving(const Point& outer) const {
    const auto extent = static_cast<int>(box_.at(*map_.second).most());
    for_each(map_.axis, map_.width, [&](Value start, int rows) {
      std::vector<Value> columns(extent);
      for (int at = 0; at < extent; ++at) {
        const Point point = outer.with(*map_.second, frame_.builder.index(0), at).with(lanes(rows), start);
        columns[at] = broadcast(Evaluator(frame_, point)(map_.value), map_.width);
      }
      for_each_run(outer, *map_.axis, *map_.second, start, rows, [&](const Point& point, int first) {
        std::vector<Origin> origins;
        for (int at = first; at < first + point.lanes.active; ++at) origins.push_back({at % extent, at / extent});
        Evaluator(frame_, point).store(map_.place, pick(columns, origins));
      });
    });
  }

  void emit_wrapping(const Point& outer) const {
    const auto extent = static_cast<int>(box_.at(*map_.axis).most());
    for_each(map_.second, map_.width / std::gcd(extent, map_.width), [&](Value start, int rows) {
      for_each_run(outer, *map_.second, *map_.axis, start, rows,
                   [&](const Point& point, int) { emit_point(point, map_.place, map_.value); });
    });
  }

  /// Once it has passed its test, a subscript is an index like any other, and needs no guard.
  void emit_scatter(Point outer) const {
    Program& program = frame_.program;
    if (map_.prefetch_distance > 0) {
      const IndexId index = map_.outer.back();
      const Value last = box_.at(index).start + box_.at(index).length - 1;
      const Value ahead = min(outer.coordinates.at(index).base + map_.prefetch_distance, last);
      Evaluator(frame_, outer.with(index, ahead)).prefetch(map_.place, 0);
    }
    Evaluator at(frame_, outer);
    Value is_inside = frame_.builder.integer({DType::boolean}, 1);
    std::map<ExprId, ExprId> tested;
    for (const std::size_t axis : straying_axes(program, map_.place)) {
      const ExprId subscript = program[map_.place].operands[axis];
      if (map_.axis && program.depends_on(subscript, *map_.axis)) continue;
      const std::int64_t size = program.arrays[program[map_.place].array()].shape[axis];
      const IndexId index = program.indices.add({"inside", size});
      tested[subscript] = program.index(index);
      outer = outer.with(index, at(subscript));
      is_inside = is_inside & is_below(at(subscript), size);
    }
    frame_.builder.branch(is_inside, [&] {
      emit_row(outer, replace(program, map_.place, tested), replace(program, map_.value, tested));
    });
  }

  Frame& frame_;
  const Map& map_;
  const Box& box_;
};

}  // namespace

void emit_map(Frame& frame, const Map& map, const Box& box) {
  const auto loops = std::span(map.outer).first(map.outer.size() - map.unrolled);
  frame.builder.phase([&] {
    for_each_point(frame, box, loops, {}, [&](const Point& outer) { MapEmitter(frame, map, box).emit(outer); });
  });
}

}  // namespace arrayjit::compiler::cpu
