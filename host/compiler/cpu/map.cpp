#include "compiler/cpu/map.hpp"

#include <fmt/format.h>

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/access.hpp"
#include "compiler/cpu/transpose.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

/// Instructions for one vector. A transposed store is turned in registers, where a load goes through scratch as well.
double access_cost(Pattern pattern, int width, bool is_store) {
  if (pattern == Pattern::scattered) return 2.0 * width;
  if (pattern == Pattern::transposed) return is_store ? 4 : 6;
  return 1;
}

std::optional<IndexId> cheapest_axis(Frame& frame, ExprId value, std::optional<ExprId> place, const Lengths& lengths) {
  const std::vector<ExprId> accesses = data_accesses(frame.program, value);
  const double arithmetic = cost_of(frame.program, value);
  std::optional<IndexId> best;
  double least = 0;
  for (const auto& [axis, length] : lengths) {
    const int width = vector_width(frame, value, axis, length);
    double cost = arithmetic + 1;
    for (const ExprId access : accesses)
      cost += access_cost(pattern_of(frame, access, axis, width, lengths), width, false);
    if (place) cost += access_cost(pattern_of(frame, *place, axis, width, lengths), width, true);
    cost *= static_cast<double>(divide_up(length, width)) / static_cast<double>(length);
    if (length > 1 && (!best || cost <= least)) {
      best = axis;
      least = cost;
    }
  }
  return best;
}

void emit_plain(Frame& frame, ExprId place, ExprId value, const Indices& order, const Box& box,
                std::optional<IndexId> axis, int width) {
  frame.builder.phase([&] {
    for_each_vector(frame, box, order, axis, width, [&](const Point& point) {
      Evaluator at(frame, point);
      at.store(place, at(value));
    });
  });
}

/// Evaluates along `read_axis` and stores along `write_axis`, a square at a time.
void emit_transposing(Frame& frame, ExprId place, ExprId value, const Indices& order, const Box& box, IndexId read_axis,
                      IndexId write_axis, int width) {
  const auto emit_square = [&](const Point& outer, Value row_start, int rows, Value column_start, int columns) {
    std::vector<Value> square;
    for (int row = 0; row < width; ++row) {
      const Point point = outer.with(write_axis, row_start, std::min(row, rows - 1));
      const Value line = Evaluator(frame, point.with(Lanes{read_axis, width, columns}, column_start))(value);
      square.push_back(broadcast(line, width));
    }
    square = transpose(std::move(square));
    for (int column = 0; column < columns; ++column) {
      const Point point = outer.with(read_axis, column_start, column);
      Evaluator(frame, point.with(Lanes{write_axis, width, rows}, row_start)).store(place, square[column]);
    }
  };
  frame.builder.phase([&] {
    for_each_point(frame, box, without(without(order, read_axis), write_axis), {}, [&](const Point& outer) {
      for_each_strip(frame, box.at(write_axis), width, [&](Value row_start, int rows) {
        for_each_strip(frame, box.at(read_axis), width, [&](Value column_start, int columns) {
          emit_square(outer, row_start, rows, column_start, columns);
        });
      });
    });
  });
}

/// With `axis` as the vector axis.
void emit_along(Frame& frame, ExprId place, ExprId value, const Indices& indices, const Box& box, IndexId axis) {
  Program& program = frame.program;
  const Lengths lengths = lengths_of(box, indices);
  const int width = vector_width(frame, value, axis, lengths.at(axis));
  const Indices order = in_memory_order(frame, indices, {place});

  std::map<ExprId, ExprId> turned;
  for (const ExprId load : data_accesses(program, value)) {
    if (pattern_of(frame, load, axis, width, lengths) != Pattern::transposed) continue;
    const Indices& free = program.free_indices(load);
    turned[load] = new_scratch(frame, program[load].type, free, box, axis);
    emit_along(frame, turned[load], load, free, box, contiguous_index(frame, load, lengths).value());
  }
  value = replace(program, value, std::move(turned));

  if (pattern_of(frame, place, axis, width, lengths) != Pattern::transposed) {
    emit_plain(frame, place, value, order, box, axis, width);
    return;
  }
  // A square repeats the formula for each of its rows, which only a short one can afford.
  if (cost_of(program, value) > cheap_cost && !is_access(program[value])) {
    const ExprId computed = new_scratch(frame, program[value].type, order, box, axis);
    emit_plain(frame, computed, value, order, box, axis, width);
    value = computed;
  }
  const IndexId write_axis = contiguous_index(frame, place, lengths).value();
  frame.note(
      fmt::format("transposes {} and {} in registers", program.indices[axis].name, program.indices[write_axis].name));
  emit_transposing(frame, place, value, order, box, axis, write_axis, width);
}

/// Updates go in the program's order, a vector at a time only if its lanes are neighbours and so cannot collide.
void emit_colliding(Frame& frame, const Statement& statement, const Box& box) {
  const ExprId place = place_of(frame.program, statement);
  const auto axis = contiguous_index(frame, place, lengths_of(box, statement.indices));
  const int width = axis ? vector_width(frame, statement.value, *axis, box.at(*axis).most()) : 1;
  emit_plain(frame, place, statement.value, statement.indices, box, axis, width);
}

}  // namespace

void emit_map(Frame& frame, const Statement& statement, const Box& box) {
  const ExprId place = place_of(frame.program, statement);
  if (statement.collides) {
    emit_colliding(frame, statement, box);
  } else if (const auto axis = cheapest_axis(frame, statement.value, place, lengths_of(box, statement.indices))) {
    frame.scratch_scope([&] { emit_along(frame, place, statement.value, statement.indices, box, *axis); });
  } else {
    emit_plain(frame, place, statement.value, statement.indices, box, std::nullopt, 1);
  }
}

std::optional<IndexId> natural_axis(Frame& frame, ExprId value, const Lengths& lengths) {
  return cheapest_axis(frame, value, std::nullopt, lengths);
}

ExprId new_scratch(Frame& frame, DType type, const Indices& indices, const Box& box, std::optional<IndexId> innermost) {
  const ExprId place = new_intermediate(frame.program, "scratch", indices, type);
  std::vector<Window> windows;
  std::size_t contiguous = indices.size() - 1;
  for (const IndexId index : indices) {
    if (index == innermost) contiguous = windows.size();
    windows.push_back({box.at(index).start, box.at(index).most()});
  }
  frame.put_in_scratch(frame.program[place].array(), windows, contiguous, true);
  return place;
}

ExprId stage(Frame& frame, ExprId value, Indices order, const Box& box, std::optional<IndexId> innermost) {
  std::erase_if(order, [&](IndexId index) { return !frame.program.depends_on(value, index); });
  const ExprId place = new_scratch(frame, frame.program[value].type, order, box, innermost);
  emit_map(frame, {frame.program[place].array(), order, frame.program[place].operands, value}, box);
  return place;
}

}  // namespace arrayjit::compiler::cpu
