#include "compiler/cpu/map.hpp"

#include <fmt/format.h>

#include <numeric>

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/access.hpp"
#include "compiler/cpu/scatter.hpp"
#include "compiler/cpu/transpose.hpp"
#include "compiler/emit/pick.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

/// More rows at once would share more, but would be more streams than memory serves well.
constexpr int stencil_rows = 4;
/// A longer formula would take too long to compile several times over.
constexpr double most_stencil_cost = 128;

constexpr double repeats_to_gather_once = 4;
/// Likewise for the vectors that a few short rows make up.
constexpr double most_wrapped_cost = 320;

/// Instructions for one vector. A transposed store is turned in registers, where a load goes through scratch as well.
double access_cost(Pattern pattern, int width, bool is_store) {
  if (pattern == Pattern::scattered) return 2.0 * width;
  if (pattern == Pattern::transposed) return is_store ? 4 : 6;
  return 1;
}

/// How many points of a box fetch the same element.
double repeats_of(const Program& program, ExprId access, const Lengths& lengths) {
  double repeats = 1;
  for (const auto& [index, length] : lengths)
    repeats *= program.depends_on(access, index) ? 1 : static_cast<double>(length);
  return repeats;
}

std::optional<IndexId> cheapest_axis(Frame& frame, ExprId value, std::optional<ExprId> place, const Lengths& lengths) {
  const std::vector<ExprId> accesses = data_accesses(frame.program, value);
  const double arithmetic = cost_of(frame.program, value);
  std::optional<IndexId> best;
  double least = 0;
  for (const auto& [axis, length] : lengths) {
    const int width = vector_width(frame, value, axis, length);
    double cost = arithmetic + 1;
    for (const ExprId access : accesses) {
      const Pattern pattern = pattern_of(frame, access, axis, width, lengths);
      const double fetching =
          pattern == Pattern::scattered ? gather_cost(frame, access, axis, width) : access_cost(pattern, width, false);
      cost += std::min(fetching, 2 + fetching / repeats_of(frame.program, access, lengths));
    }
    if (place) cost += access_cost(pattern_of(frame, *place, axis, width, lengths), width, true);
    cost *= static_cast<double>(divide_up(length, width)) / static_cast<double>(length);
    if (length > 1 && (!best || cost <= least)) {
      best = axis;
      least = cost;
    }
  }
  return best;
}

/// Whether `value` loads what it will load again at the next value of `index`, as a stencil does.
bool overlaps_along(Frame& frame, ExprId value, IndexId index) {
  std::vector<std::pair<ArrayId, language::Affine>> offsets;
  const std::vector<ExprId> accesses = data_accesses(frame.program, value);
  offsets.reserve(accesses.size());
  for (const ExprId access : accesses) offsets.emplace_back(frame.program[access].array(), frame.offset_form(access));
  return std::any_of(offsets.begin(), offsets.end(), [&](auto next) {
    const std::int64_t step = step_along(frame.program, next.second, index).value_or(0);
    next.second.add({.terms = {}, .constant = step});
    return step != 0 && contains(offsets, next);
  });
}

/// Takes a few neighbouring rows at once, so that the builder finds what they have in common.
void emit_stencil(Frame& frame, ExprId place, ExprId value, const Indices& outer, const Box& box, IndexId row_axis,
                  IndexId axis, int width) {
  const auto emit_rows = [&](const Point& point, Value first_row, int rows) {
    for_each_strip(frame, box.at(axis), width, [&](Value start, int length) {
      for (int row = 0; row < rows; ++row) {
        Evaluator at(frame, point.with(row_axis, first_row, row).with(Lanes{axis, width, length}, start));
        at.store(place, at(value));
      }
    });
  };
  frame.builder.phase([&] {
    for_each_point(frame, box, outer, {}, [&](const Point& point) {
      for_each_even_strip(frame, box.at(row_axis), stencil_rows,
                          [&](Value first, int rows) { emit_rows(point, first, rows); });
    });
  });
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

/// Lanes that run on through the short rows of `place`, if vectors along `row` are best stored that way.
std::optional<Lanes> interleaving_lanes(Frame& frame, ExprId place, ExprId value, const Indices& order, const Box& box,
                                        IndexId row, int width) {
  const IndexId column = order.back();
  const std::int64_t extent = frame.program.indices[column].extent;
  const Lanes lanes{column, width, width, row};
  if (column == row || box.at(column).possible_lengths != std::set{extent} ||
      !vectors_to_pick_from(extent * width, width, width) || step_across(frame, place, lanes) != 1) {
    return std::nullopt;
  }
  double cost = cost_of(frame.program, value);
  for (const ExprId load : data_accesses(frame.program, value)) {
    const auto step = step_along(frame.program, frame.offset_form(load), row);
    if (frame.program.depends_on(load, column) && step != 0 && step != 1) cost += gather_cost(frame, load, row, width);
  }
  return static_cast<double>(extent) * cost <= most_wrapped_cost ? std::optional(lanes) : std::nullopt;
}

/// Evaluates a vector down each column of some short rows, and shuffles those into the order of memory.
void emit_interleaving(Frame& frame, ExprId place, ExprId value, const Indices& order, const Box& box, Lanes lanes) {
  const IndexId column = lanes.index.value();
  const IndexId row = lanes.carry.value();
  const auto extent = static_cast<int>(box.at(column).most());
  const Value zero = frame.builder.index(0);
  const auto emit_rows = [&](const Point& outer, Value start, int rows) {
    std::vector<Value> columns(extent);
    for (int at = 0; at < extent; ++at) {
      const Point point = outer.with(column, zero, at).with(Lanes{row, lanes.width, rows}, start);
      columns[at] = broadcast(Evaluator(frame, point)(value), lanes.width);
    }
    for (int first = 0; first < rows * extent; first += lanes.width) {
      lanes.active = std::min(lanes.width, rows * extent - first);
      std::vector<Origin> origins;
      for (int at = first; at < first + lanes.active; ++at) origins.push_back({at % extent, at / extent});
      const Point point = outer.with(row, start, first / extent).with(lanes, zero, first % extent);
      Evaluator(frame, point).store(place, pick(columns, origins));
    }
  };
  frame.note(fmt::format("interleaves {} in registers", frame.program.indices[column].name));
  frame.builder.phase([&] {
    for_each_point(frame, box, without(without(order, row), column), {}, [&](const Point& outer) {
      for_each_strip(frame, box.at(row), lanes.width, [&](Value start, int rows) { emit_rows(outer, start, rows); });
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
    const Pattern pattern = pattern_of(frame, load, axis, width, lengths);
    const bool is_gathered_often =
        pattern == Pattern::scattered && repeats_of(program, load, lengths) >= repeats_to_gather_once;
    if (pattern != Pattern::transposed && !is_gathered_often) continue;
    const Indices& free = program.free_indices(load);
    const IndexId read_axis = is_gathered_often ? axis : contiguous_index(frame, load, lengths).value();
    if (load == value && free.size() == indices.size() && contiguous_index(frame, place, lengths) == axis) {
      return emit_along(frame, place, value, indices, box, read_axis);
    }
    turned[load] = new_scratch(frame, program[load].type, free, box, axis);
    emit_along(frame, turned[load], load, free, box, read_axis);
  }
  value = replace(program, value, std::move(turned));

  if (pattern_of(frame, place, axis, width, lengths) != Pattern::transposed) {
    const Indices outer = without(order, axis);
    const double cost = cost_of(program, value);
    if (const auto lanes = interleaving_lanes(frame, place, value, order, box, axis, width)) {
      emit_interleaving(frame, place, value, order, box, *lanes);
    } else if (!outer.empty() && cost > cheap_cost && cost <= most_stencil_cost &&
               overlaps_along(frame, value, outer.back())) {
      frame.note(fmt::format("takes {} of {} at a time", stencil_rows, program.indices[outer.back()].name));
      emit_stencil(frame, place, value, without(outer, outer.back()), box, outer.back(), axis, width);
    } else {
      emit_plain(frame, place, value, order, box, axis, width);
    }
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

/// Lanes that run on from one short row to the next, where memory does so too. What is the same for all rows is put
/// together once, lane by lane.
std::optional<Lanes> wrapping_lanes(Frame& frame, ExprId place, ExprId value, const Indices& indices, const Box& box) {
  const Indices order = in_memory_order(frame, indices, {place});
  if (order.size() < 2) return std::nullopt;
  const IndexId column = order.back();
  const IndexId row = order[order.size() - 2];
  const std::int64_t extent = frame.program.indices[column].extent;
  const int width = vector_width(frame, value, row, box.at(row).most() * extent);
  const Lanes lanes{column, width, width, row};
  const std::int64_t vectors = extent / std::gcd(extent, width);
  if (extent % width == 0 || extent >= 2 * width || box.at(column).possible_lengths != std::set{extent} ||
      static_cast<double>(vectors) * cost_of(frame.program, value) > most_wrapped_cost ||
      step_across(frame, place, lanes) != 1) {
    return std::nullopt;
  }
  const std::vector<ExprId> accesses = data_accesses(frame.program, value);
  const auto suits = [&](ExprId load) {
    return !frame.program.depends_on(load, row) || step_across(frame, load, lanes) == 1;
  };
  return std::all_of(accesses.begin(), accesses.end(), suits) ? std::optional(lanes) : std::nullopt;
}

void emit_wrapping(Frame& frame, ExprId place, ExprId value, const Indices& indices, const Box& box, Lanes lanes) {
  const IndexId row = lanes.carry.value();
  const auto extent = static_cast<int>(box.at(lanes.index.value()).most());
  const Indices outer = without(without(in_memory_order(frame, indices, {place}), row), lanes.index);
  frame.note(fmt::format("runs vectors on from one {} to the next", frame.program.indices[row].name));
  frame.builder.phase([&] {
    for_each_point(frame, box, outer, {}, [&](const Point& point) {
      for_each_strip(frame, box.at(row), lanes.width / std::gcd(extent, lanes.width), [&](Value start, int rows) {
        for (int first = 0; first < rows * extent; first += lanes.width) {
          lanes.active = std::min(lanes.width, rows * extent - first);
          Evaluator at(frame,
                       point.with(row, start, first / extent).with(lanes, frame.builder.index(0), first % extent));
          at.store(place, at(value));
        }
      });
    });
  });
}

}  // namespace

void emit_map(Frame& frame, const Statement& statement, const Box& box) {
  const ExprId place = place_of(frame.program, statement);
  if (is_scatter(frame.program, statement)) {
    emit_scatter(frame, statement, box);
  } else if (const auto lanes = wrapping_lanes(frame, place, statement.value, statement.indices, box)) {
    emit_wrapping(frame, place, statement.value, statement.indices, box, *lanes);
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
  order = used_by(frame.program, value, std::move(order));
  const ExprId place = new_scratch(frame, frame.program[value].type, order, box, innermost);
  emit_map(frame, {frame.program[place].array(), order, frame.program[place].operands, value}, box);
  return place;
}

}  // namespace arrayjit::compiler::cpu
