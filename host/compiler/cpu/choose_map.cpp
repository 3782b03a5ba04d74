#include <numeric>

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/choose.hpp"
#include "compiler/cpu/vectors.hpp"
#include "compiler/running.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// A longer formula would take too long to compile for several rows of a stencil.
constexpr double most_stencil_cost = 128;
/// Likewise for the vectors that a few short rows make up.
constexpr double most_wrapped_cost = 320;
/// Loops that make no more vectors than this are written out, since counting would take as long as their work...
constexpr std::int64_t most_unrolled_vectors = 8;
/// ...if there are enough points to repay compiling the copies.
constexpr double least_points_to_unroll = 2000;
/// A gather that is repeated this often is done once, into scratch memory.
constexpr double repeats_to_gather_once = 4;
/// A result of a third of the last cache is gone before anything can read it, since its inputs pass through too.
constexpr std::int64_t share_to_stream = 3;
/// Enough to cover the latency of memory.
constexpr int misses_in_flight = 32;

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

std::optional<IndexId> cheapest_axis(const Program& program, const Target& target, ExprId value,
                                     std::optional<ExprId> place, const Lengths& lengths) {
  const std::vector<ExprId> accesses = data_accesses(program, value);
  const double arithmetic = cost_of(program, value);
  std::optional<IndexId> best;
  double least = 0;
  for (const auto& [axis, length] : lengths) {
    const int width = vector_width(program, target, value, axis, length);
    double cost = arithmetic + 1;
    for (const ExprId access : accesses) {
      const Pattern pattern = pattern_of(program, access, axis, width, lengths);
      const double fetching = pattern == Pattern::scattered ? gather_cost(program, target, access, axis, width)
                                                            : access_cost(pattern, width, false);
      cost += std::min(fetching, 2 + fetching / repeats_of(program, access, lengths));
    }
    if (place) cost += access_cost(pattern_of(program, *place, axis, width, lengths), width, true);
    cost *= static_cast<double>(divide_up(length, width)) / static_cast<double>(length);
    if (length > 1 && (!best || cost <= least)) {
      best = axis;
      least = cost;
    }
  }
  return best;
}

/// Whether `value` loads what it will load again at the next value of `index`, as a stencil does.
bool overlaps_along(const Program& program, ExprId value, IndexId index) {
  std::vector<std::pair<ArrayId, language::Affine>> offsets;
  const std::vector<ExprId> accesses = data_accesses(program, value);
  offsets.reserve(accesses.size());
  for (const ExprId access : accesses) offsets.emplace_back(program[access].array(), offset_form(program, access));
  return std::any_of(offsets.begin(), offsets.end(), [&](auto next) {
    const std::int64_t step = step_along(program, next.second, index).value_or(0);
    next.second.add({.terms = {}, .constant = step});
    return step != 0 && contains(offsets, next);
  });
}

class MapChooser {
public:
  MapChooser(Program& program, const Target& target, const Lengths& box)
      : program_(program), target_(target), box_(box) {}

  Steps choose(const Statement& statement) && {
    const ExprId place = place_of(program_, statement);
    const Indices& indices = statement.indices;
    const Lengths lengths = lengths_of(program_, indices, box_);
    if (const auto scan = scan_in(program_, statement.value)) {
      add_running(place, statement.value, indices, *scan);
    } else if (is_scatter(statement, place)) {
      // Only lanes that are neighbours cannot collide.
      const auto axis = contiguous_index(program_, place, lengths);
      const int width = axis ? width_for(statement.value, *axis) : 1;
      const int distance = !axis && !indices.empty() && jumps_far(place, indices.back()) ? misses_in_flight : 0;
      add({Map::Kind::scatter, place, statement.value, without(indices, axis), axis, width, {}, distance});
    } else if (const auto wrapped = wrapping(place, statement.value, indices)) {
      add(*wrapped);
    } else if (const auto axis = cheapest_axis(program_, target_, statement.value, place, lengths)) {
      add_along(place, statement.value, indices, *axis);
    } else {
      add({Map::Kind::plain, place, statement.value, indices, std::nullopt, 1});
    }
    return std::move(steps_);
  }

private:
  void add(Map map) { steps_.push_back({std::move(map)}); }
  std::int64_t length(IndexId index) const { return length_in(program_, box_, index); }
  bool is_whole(IndexId index) const { return length(index) == program_.indices[index].extent; }
  int width_for(ExprId value, IndexId axis) const { return vector_width(program_, target_, value, axis, length(axis)); }

  void add_running(ExprId place, ExprId value, const Indices& indices, ExprId id) {
    const Scan scan = as_scan(program_, id);
    const Indices order = in_memory_order(program_, indices, {place});
    const IndexId axis = order.back();
    const int width = width_for(replace(program_, value, {{id, scan.term}}), axis);
    RunningMap map{place, value, except(order, {axis, scan.index}), axis, width, {}};
    if (axis != scan.index)
      map.so_far = add_scratch(program_, target_, "so_far", program_[id].type, {axis}, box_, axis, steps_);
    steps_.push_back({std::move(map)});
  }

  /// Whether updates may collide, or points are skipped by choosing a subscript that is out of range.
  bool is_scatter(const Statement& statement, ExprId place) const {
    const auto chooses = [&](ExprId subscript) { return program_[subscript].op == Op::select; };
    return statement.collides || (std::ranges::any_of(statement.subscripts, chooses) && may_stray(program_, place));
  }

  /// Whether an access misses the cache at each step of an index, at an address that is cheap to work out early.
  bool jumps_far(ExprId access, IndexId index) const {
    const auto bytes = static_cast<std::int64_t>(size_of(program_[access].type));
    return target_.prefetch && layout_of(program_, program_[access].array()).size > target_.l2_bytes / bytes &&
           !step_of(program_, access, index) && loads_in(program_, access).size() > 1 &&
           cost_of(program_, access) <= 4 * cheap_cost;
  }

  /// With `axis` as the vector axis. Loads that do not run along it are first copied so that they do.
  void add_along(ExprId place, ExprId value, const Indices& indices, IndexId axis) {
    const Lengths lengths = lengths_of(program_, indices, box_);
    const int width = width_for(value, axis);
    std::map<ExprId, ExprId> packed;
    for (const ExprId load : data_accesses(program_, value)) {
      const Pattern pattern = pattern_of(program_, load, axis, width, lengths);
      const bool is_gathered_often =
          pattern == Pattern::scattered && repeats_of(program_, load, lengths) >= repeats_to_gather_once;
      if (pattern != Pattern::transposed && !is_gathered_often) continue;
      const Indices& free = program_.free_indices(load);
      const IndexId read_axis = is_gathered_often ? axis : contiguous_index(program_, load, lengths).value();
      if (load == value && free.size() == indices.size() && contiguous_index(program_, place, lengths) == axis) {
        return add_along(place, value, indices, read_axis);
      }
      packed[load] = add_scratch(program_, target_, "packed", program_[load].type, free, box_, axis, steps_);
      add_along(packed[load], load, free, read_axis);
    }
    const Indices order = in_memory_order(program_, indices, {place});
    Map map{Map::Kind::plain, place, replace(program_, value, std::move(packed)), without(order, axis), axis, width};

    const double cost = cost_of(program_, map.value);
    if (pattern_of(program_, place, axis, width, lengths) == Pattern::transposed) {
      // A square repeats the formula for each of its rows, which only a short one can afford.
      if (cost > cheap_cost && !is_access(program_[map.value])) {
        Map first = map;
        first.place = add_scratch(program_, target_, "computed", program_[map.value].type, order, box_, axis, steps_);
        map.value = first.place;
        add(std::move(first));
      }
      map = with_second(map, Map::Kind::transposing, contiguous_index(program_, place, lengths).value());
    } else if (order.back() != axis && interleaves(map, order.back())) {
      map = with_second(map, Map::Kind::interleaving, order.back());
    } else if (!map.outer.empty() && cost > cheap_cost && cost <= most_stencil_cost &&
               overlaps_along(program_, map.value, map.outer.back())) {
      map = with_second(map, Map::Kind::stencil, map.outer.back());
    }
    if (map.kind == Map::Kind::plain) map.unrolled = loops_to_unroll(map);
    map.streams = streams(map);
    // The rows of a square are too short for the processor to see that they are streams.
    if (map.kind == Map::Kind::transposing) map.ahead = loads_ahead(program_, target_, map, *map.second, width);
    add(std::move(map));
  }

  std::size_t loops_to_unroll(const Map& map) const {
    if (!is_whole(*map.axis) || iterations(program_, map.outer) < least_points_to_unroll) return 0;
    const double cost = cost_of(program_, map.value);
    std::int64_t vectors = divide_up(length(*map.axis), map.width);
    std::size_t loops = 0;
    for (auto index = map.outer.rbegin(); index != map.outer.rend() && is_whole(*index); ++index, ++loops) {
      vectors *= length(*index);
      if (vectors > most_unrolled_vectors || static_cast<double>(vectors) * cost > most_stencil_cost) break;
    }
    return loops;
  }

  /// A store to a line that is in no cache first reads it, which for a large result is a third of all the traffic.
  /// Stores past the caches do not, but they must fill whole lines.
  bool streams(const Map& map) const {
    const ArrayId array = program_[map.place].array();
    const auto element_bytes = static_cast<std::int64_t>(size_of(program_.arrays[array].type));
    const bool is_transposed = map.kind == Map::Kind::transposing;
    const IndexId along = is_transposed ? *map.second : *map.axis;
    if (!target_.streams || program_.arrays[array].layout || map.kind == Map::Kind::interleaving ||
        program_.arrays[array].elements() < target_.l3_bytes / share_to_stream / element_bytes ||
        map.width * element_bytes < (is_transposed ? cache_line_bytes : cache_line_bytes / 2) ||
        step_of(program_, map.place, along) != 1 || reads(program_, map.value, array)) {
      return false;
    }
    const language::Affine offset = offset_form(program_, map.place);
    const auto keeps_lines = [&](std::int64_t elements) { return elements % (cache_line_bytes / element_bytes) == 0; };
    return keeps_lines(offset.constant) && (is_whole(along) || keeps_lines(length(along))) &&
           std::ranges::all_of(offset.terms, [&](const auto& term) {
             return as_index(program_, term.first) == along || keeps_lines(term.second);
           });
  }

  static Map with_second(Map map, Map::Kind kind, IndexId second) {
    map.kind = kind;
    map.second = second;
    std::erase(map.outer, second);
    return map;
  }

  /// Whether the map's vectors are best stored by shuffling them into its short rows along `column`.
  bool interleaves(const Map& map, IndexId column) const {
    const IndexId row = map.axis.value();
    if (!is_whole(column) || !vectors_to_pick_from(length(column) * map.width, map.width, map.width) ||
        step_of(program_, map.place, column, row) != 1) {
      return false;
    }
    double cost = cost_of(program_, map.value);
    for (const ExprId load : data_accesses(program_, map.value)) {
      const auto step = step_of(program_, load, row);
      if (program_.depends_on(load, column) && step != 0 && step != 1)
        cost += gather_cost(program_, target_, load, row, map.width);
    }
    return static_cast<double>(length(column)) * cost <= most_wrapped_cost;
  }

  /// Lanes may run on from one short row to the next where memory does so too. What is the same for all rows is put
  /// together once, lane by lane.
  std::optional<Map> wrapping(ExprId place, ExprId value, const Indices& indices) const {
    const Indices order = in_memory_order(program_, indices, {place});
    if (order.size() < 2) return std::nullopt;
    const IndexId column = order.back();
    const IndexId row = order[order.size() - 2];
    const std::int64_t extent = program_.indices[column].extent;
    const int width = vector_width(program_, target_, value, row, length(row) * extent);
    const std::int64_t vectors = extent / std::gcd(extent, width);
    const auto runs_on = [&](ExprId access) { return step_of(program_, access, column, row) == 1; };
    const auto suits = [&](ExprId load) { return !program_.depends_on(load, row) || runs_on(load); };
    if (extent % width == 0 || extent >= 2 * width || !is_whole(column) ||
        static_cast<double>(vectors) * cost_of(program_, value) > most_wrapped_cost || !runs_on(place) ||
        !std::ranges::all_of(data_accesses(program_, value), suits)) {
      return std::nullopt;
    }
    return Map{Map::Kind::wrapping, place, value, except(order, {row, column}), column, width, row};
  }

  Program& program_;
  const Target& target_;
  const Lengths& box_;
  Steps steps_;
};

}  // namespace

void add_map(Program& program, const Target& target, const Statement& statement, const Lengths& box, Steps& steps) {
  // A split with no indices runs its body once, and then frees that body's scratch memory.
  steps.push_back({Split{}, MapChooser(program, target, box).choose(statement)});
}

std::map<ExprId, std::int64_t> loads_ahead(const Program& program, const Target& target, const Map& map, IndexId row,
                                           std::int64_t rows) {
  std::map<ExprId, std::int64_t> ahead;
  if (!target.prefetch || !map.axis) return ahead;
  for (const ExprId load : data_accesses(program, map.value)) {
    const std::int64_t step = step_of(program, load, row).value_or(0);
    const bool is_far = is_beyond_cache(program, target, program[load].array());
    if (is_far && step != 0 && step_of(program, load, *map.axis) == 1) ahead[load] = step * rows;
  }
  return ahead;
}

std::optional<IndexId> natural_axis(const Program& program, const Target& target, ExprId value,
                                    const Lengths& lengths) {
  return cheapest_axis(program, target, value, std::nullopt, lengths);
}

}  // namespace arrayjit::compiler::cpu
