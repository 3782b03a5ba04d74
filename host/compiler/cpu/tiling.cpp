#include "compiler/cpu/tiling.hpp"

#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/limits.hpp"
#include "compiler/cpu/register_tile.hpp"
#include "compiler/running.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// A formula without a reduction may still need its tile a few times over, to transpose operands.
constexpr double copies_for_a_map = 4;
/// How many times L2 the results of a tile may take.
constexpr double most_allowance = 8;
/// Tiles for each processor: the least that balances the load, and how many are welcome if they come almost free.
constexpr double tiles_needed = 2;
constexpr double tiles_welcome = 16;
/// Traffic is almost free if it is this small a part of the traffic there is anyway, or of the arithmetic.
constexpr double negligible_traffic = 0.02;
constexpr double negligible_traffic_per_operation = 1.0 / 4000;
/// Below this much work, about 10 µs, a second thread would arrive too late to help.
constexpr double least_parallel_work = 400'000;
/// Rows that share an operand are often the lanes of vectors, and fewer than this leave them idle.
constexpr double rows_for_vectors = 16;
/// The rows that a tile needs to repay fetching an operand that all rows share, as in a matrix product.
constexpr double rows_for_reuse = 48;
/// And to repay packing it from beyond L2, unless fusion saves as much.
constexpr double rows_for_packing = 384;
/// The rows that a tile needs when they run along memory, for each piece of it to stream well.
constexpr double rows_for_streaming = 256;
/// A band has far less work and scratch memory than its extents suggest, so its tiles are not cut below this.
constexpr std::int64_t most_rows_kept_in_band = 64;

/// A group ends within a third of a second, and within 10 ms where that is almost free, since some data is far slower.
constexpr double most_cycles_in_group = 1e9;
constexpr double cycles_in_group = 3e7;
/// Well within the limit on a launch.
constexpr double most_groups = 0x1p28;

/// About how many cycles a formula may take, if each part of it is computed once for each value of its own indices.
double cycles_of(const Program& program, const Target& target, const Formula& formula, bool in_vectors = true) {
  constexpr double cycles_per_gather = 10;
  constexpr double cycles_in_library = 200;
  constexpr double cycles_per_scalar_operation = 4;  // On a plugin with no vectors, which is taken not to optimize.
  constexpr int lanes_per_cycle = 8;                 // Many processors take two cycles over a wider vector.
  const double lanes = in_vectors ? std::min(target.most_lanes(), lanes_per_cycle) : 1;
  const double per_operation = target.vector_bytes == 0 ? cycles_per_scalar_operation : 1 / lanes;
  double cycles = 0;
  const auto add = [&](const Indices& indices, double each) { cycles += iterations(program, indices) * each; };
  add(formula.indices, per_operation);
  visit(program, formula.value, [&](ExprId id) {
    const Expr& expr = program[id];
    const Indices& free = program.free_indices(id);
    if (is_access(expr)) {
      add(free, per_operation);
      for (const ExprId subscript : expr.operands) {
        if (!loads_in(program, subscript).empty()) add(program.free_indices(subscript), cycles_per_gather);
      }
    } else if (expr.op == Op::reduce && !expr.is_fused) {
      add(joined(free, bound_indices(program, id)), per_operation);
    }
    // Large arguments of these go to the C library, a lane at a time.
    constexpr std::array slow{Op::sin, Op::cos, Op::tan, Op::modulo, Op::floor_divide};
    add(free,
        is_float(expr.type) && contains(slow, expr.op) ? cycles_in_library : own_cost(program, id) * per_operation);
    return true;
  });
  return cycles;
}

double cycles_of(const Program& program, const Target& target, const Group& group) {
  double cycles = 0;
  for (const Statement& statement : group.statements) {
    cycles += cycles_of(program, target, {statement.indices, statement.value}, !statement.collides);
  }
  return cycles;
}

bool collides(const Group& group) { return std::ranges::any_of(group.statements, &Statement::collides); }

class Tiler {
public:
  Tiler(Program& program, const Target& target, Indices axes, Lengths lengths)
      : program_(program),
        target_(target),
        axes_(std::move(axes)),
        lengths_(std::move(lengths)),
        sizes_(lengths_),
        traffic_(program, target, axes_, lengths_) {}

  /// Counts a formula's scratch memory, its work, and its traffic to arrays other than `ignored`.
  void add(const Formula& formula, const std::vector<ArrayId>& ignored = {}) {
    formulas_.push_back(formula);
    work_ += iterations(program_, formula.indices) * (cost_of(program_, formula.value) + 1);
    traffic_.add(formula, ignored);
    for (const auto& [row, size] : tiles_for_bands(program_, formula.value)) {
      if (!contains(axes_, row)) continue;
      bands_[row] = std::max(bands_[row], size);
      blocks_[row] = std::max(blocks_[row], std::min(size, most_rows_kept_in_band));
    }
    if (const auto id = scan_in(program_, formula.value)) {
      const Scan scan = as_scan(program_, *id);
      blocks_[scan.index] = std::max(blocks_[scan.index], scan.block);
    }
  }

  /// Lets `bound` be cut too, for the sake of parallelism, at the cost of a partial result for each piece.
  void allow_partials(const Indices& results, const Indices& bound) {
    traffic_.add_partials(results);
    cut_terms_ = bound;
  }

  void fit_scratch() {
    for (const auto& [row, size] : bands_) sizes_[row] = std::min(lengths_.at(row), std::max(size, blocks_.at(row)));
    while (scratch_bytes(sizes_) > static_cast<double>(target_.l2_bytes)) {
      const double before = scratch_bytes(sizes_);
      if (!halve(axes_, [&](const Lengths& next) { return scratch_bytes(next) < before; })) break;
    }
  }

  /// `bytes` in all pass from one statement to another. Past the cache, they would be as much traffic again.
  void fit_shared(double bytes) {
    const double room = static_cast<double>(target_.l2_bytes) / 4;
    while (bytes / tile_count(sizes_) > room) {
      const double affordable = traffic(sizes_) + bytes / 4 / 2;
      const auto pays = [&](const Lengths& next) {
        const bool is_free = traffic(next) <= traffic(sizes_) * (1 + negligible_traffic);
        const bool still_streams =
            traffic_.keeps_runs(sizes_, next, negligible_traffic * bytes / 4, rows_for_streaming);
        return is_free || (traffic(next) <= affordable && rows_in(next) >= rows_for_vectors && still_streams);
      };
      if (!halve(axes_, pays)) break;
    }
  }

  void feed_processors() {
    const double worthwhile = target_.processors > 1 ? work_ / least_parallel_work : 1;
    while (2 * tile_count(sizes_) <= worthwhile && tile_count(sizes_) < tiles_welcome * target_.processors) {
      if (!halve_if_free_or(tile_count(sizes_) < tiles_needed * target_.processors, axes_)) break;
    }
  }

  /// Cuts only along `axes`. `cycles` are those of all tiles together.
  void bound_time(double cycles, const Indices& axes) {
    while (cycles / tile_count(sizes_) > cycles_in_group && tile_count(sizes_) < most_groups) {
      if (!halve_if_free_or(cycles / tile_count(sizes_) > most_cycles_in_group, axes)) break;
    }
  }

  /// Cuts the terms until no block takes too long for one result, whose terms take `cycles` in all.
  void bound_time_of_result(double cycles) {
    const auto blocks = [&] {
      double count = 1;
      for (const IndexId index : cut_terms_) count *= traffic_.pieces(index, sizes_);
      return count;
    };
    while (cycles / blocks() > most_cycles_in_group && tile_count(sizes_) < most_groups) {
      if (!halve_if_free_or(true, cut_terms_)) break;
    }
  }

  const Lengths& sizes() const { return sizes_; }

private:
  double rows_in(const Lengths& sizes) const {
    double points = 1;
    for (const IndexId axis : axes_) points *= static_cast<double>(sizes.at(axis));
    return points;
  }

  double tile_count(const Lengths& sizes) const {
    double count = 1;
    for (const IndexId axis : axes_) count *= traffic_.pieces(axis, sizes);
    return count;
  }

  double traffic(const Lengths& sizes) const {
    // Cutting the terms takes a second kernel, so it must save more than a negligible amount.
    const bool cuts_terms =
        std::any_of(cut_terms_.begin(), cut_terms_.end(), [&](IndexId i) { return traffic_.pieces(i, sizes) > 1; });
    return traffic_.with_tiles(sizes) + (cuts_terms ? 2 * work_ * negligible_traffic_per_operation : 0);
  }

  /// Indices that are not cut here will be further in, to about a chunk between them.
  double tile_bytes(const Indices& indices, DType type, const Lengths& sizes) const {
    double here = static_cast<double>(std::max<std::size_t>(size_of(type), 4));
    double further_in = 1;
    for (const IndexId index : indices) {
      (sizes.contains(index) && !contains(cut_terms_, index) ? here : further_in) *=
          static_cast<double>(length_in(program_, sizes, index));
    }
    return here * std::min<double>(further_in, standard_chunk);
  }

  /// Results that each take many terms are touched too seldom to need a place in L2, and a larger tile packs less.
  double allowance_for(ExprId reduction) const {
    const double chunks = iterations(program_, bound_indices(program_, reduction)) / standard_chunk;
    return std::clamp(2 * chunks, 1.0, most_allowance);
  }

  double scratch_bytes(const Lengths& sizes) const {
    double most = 0;
    for (const Formula& formula : formulas_) {
      double results = 0;
      double allowance = 1;
      visit(program_, formula.value, [&](ExprId id) {
        if (program_[id].op != Op::reduce) return program_.contains_reduction(id);
        results += tile_bytes(program_.free_indices(id), program_[id].type, sizes);
        allowance = allowance_for(id);
        return true;
      });
      const double own = tile_bytes(formula.indices, program_[formula.value].type, sizes);
      most = std::max(most, results > 0 ? std::max(results, own) / allowance : own * copies_for_a_map);
    }
    return most;
  }

  /// Half of a size, evened out over the axis, and rounded so that tiles hold whole vectors.
  std::int64_t half_of(IndexId axis) const {
    const std::int64_t whole = lengths_.at(axis);
    const std::int64_t even = divide_up(whole, 2 * divide_up(whole, sizes_.at(axis)));
    if (const auto block = blocks_.find(axis); block != blocks_.end()) return round_up(even, block->second);
    return round_up(even, even >= 128 ? 16 : even >= 16 ? 8 : 1);
  }

  bool halve(const Indices& axes, const std::function<bool(const Lengths&)>& is_allowed) {
    std::optional<Lengths> best;
    for (const IndexId axis : axes) {
      Lengths next = sizes_;
      next[axis] = half_of(axis);
      if (next[axis] < sizes_.at(axis) && is_allowed(next) && (!best || traffic(next) < traffic(*best))) best = next;
    }
    if (best) sizes_ = *best;
    return best.has_value();
  }

  bool halve_if_free_or(bool is_needed, const Indices& axes) {
    const double affordable = traffic(sizes_) * (1 + negligible_traffic) + work_ * negligible_traffic_per_operation;
    return halve(axes, [&](const Lengths& next) { return is_needed || traffic(next) <= affordable; });
  }

  Program& program_;
  const Target& target_;
  Indices axes_;
  Indices cut_terms_;
  Lengths lengths_;
  Lengths sizes_;
  Lengths blocks_;  ///< Of scans and bands, which no tile may cut.
  Lengths bands_;   ///< The longest tiles that bands allow.
  std::vector<Formula> formulas_;
  Traffic traffic_;
  double work_ = 0;
};

/// The size of the arrays that more than one of a group's statements use, a tile at a time.
double shared_bytes(Program& program, const Group& group) {
  std::map<ArrayId, int> users;
  std::map<ArrayId, double> bytes;
  for (const Statement& statement : group.statements) {
    std::set<ArrayId> used;
    for (const ExprId access : accesses_of(program, statement)) {
      if (!depends_on_all(program, access, group.rows)) continue;
      const ArrayId array = program[access].array();
      if (used.insert(array).second) ++users[array];
      bytes[array] = bytes_reached(program, access);
    }
  }
  double total = 0;
  for (const auto& [array, count] : users) total += count > 1 ? bytes[array] : 0;
  return total;
}

double least_rows_in_tile(const Program& program, const Group& group) {
  double rows = 2;
  for (const Statement& statement : group.statements) {
    for (const ExprId load : loads_in(program, statement)) {
      const Indices& free = program.free_indices(load);
      const auto is_row = [&](IndexId index) { return contains(group.rows, index); };
      if (std::all_of(free.begin(), free.end(), is_row)) continue;
      const bool is_shared = std::count_if(free.begin(), free.end(), is_row) < std::ssize(group.rows);
      if (is_shared && program.contains_reduction(statement.value)) rows = std::max(rows, rows_for_reuse);
      const language::Affine last = affine_form(program, program[load].operands.back());
      const auto runs_along_memory = [&](IndexId row) {
        const auto step = std::abs(static_cast<double>(step_along(program, last, row).value_or(1)));
        return step > 0 && step <= elements_per_line;
      };
      if (std::any_of(group.rows.begin(), group.rows.end(), runs_along_memory))
        rows = std::max(rows, rows_for_streaming);
    }
  }
  return rows;
}

/// The bytes that every tile of rows must pack again from beyond L2, as for the weights of a dense layer.
double repacked_bytes(const Program& program, const Target& target, const Group& group) {
  double total = 0;
  for (const Statement& statement : group.statements) {
    if (!program.contains_reduction(statement.value)) continue;
    for (const ExprId load : data_accesses(program, statement.value)) {
      const double bytes = bytes_reached(program, load);
      if (!depends_on_any(program, load, group.rows) && bytes > static_cast<double>(target.l2_bytes)) total += bytes;
    }
  }
  return total;
}

}  // namespace

bool suits_one_kernel(Program& program, const Target& target, const Group& group) {
  // Only a statement on its own can be cut into blocks of terms, or into rounds.
  const double cuts = collides(group) ? 1 : iterations(program, group.rows);
  if (cycles_of(program, target, group) / cuts > most_cycles_in_group) return false;
  double work = 0;
  for (const Statement& statement : group.statements) work += work_of(program, statement);
  const double tiles = std::min(tiles_needed * target.processors, work / least_parallel_work);
  const bool has_short_tiles = iterations(program, group.rows) < tiles * rows_for_packing;
  if (has_short_tiles && tiles * repacked_bytes(program, target, group) > 4 * shared_bytes(program, group))
    return false;
  return tiles < 2 || iterations(program, group.rows) >= tiles * least_rows_in_tile(program, group);
}

Lengths tile_for_cache(Program& program, const Target& target, const Formula& formula, const Indices& axes,
                       const Lengths& lengths) {
  Tiler tiler(program, target, axes, lengths);
  tiler.add(formula);
  tiler.fit_scratch();
  return tiler.sizes();
}

Lengths tile_rows(Program& program, const Target& target, const Group& group) {
  Tiler tiler(program, target, group.rows, lengths_of(program, group.rows));
  for (const Statement& statement : group.statements) {
    tiler.add({statement.indices, statement.value, place_of(program, statement)}, group.locals);
  }
  tiler.fit_scratch();
  tiler.fit_shared(shared_bytes(program, group));
  tiler.feed_processors();
  if (!collides(group)) tiler.bound_time(cycles_of(program, target, group), group.rows);
  return tiler.sizes();
}

std::int64_t rounds_for(const Program& program, const Target& target, const Statement& statement, std::int64_t groups) {
  const double cycles = cycles_of(program, target, {statement.indices, statement.value}, false);
  // The estimate is roughest here, since any update may miss the cache.
  return std::llround(std::clamp(cycles / static_cast<double>(groups) / (most_cycles_in_group / 8), 1.0, most_groups));
}

std::optional<Blocks> choose_blocks(Program& program, const Target& target, const Statement& statement) {
  const ExprId reduction = statement.value;
  const Indices& results = statement.indices;
  const Indices bound = bound_indices(program, reduction);
  const Indices axes = joined(results, bound);
  Tiler tiler(program, target, axes, lengths_of(program, axes));
  tiler.add({results, reduction});
  tiler.allow_partials(results, bound);
  tiler.fit_scratch();
  tiler.feed_processors();
  const double cycles = cycles_of(program, target, Formula{results, reduction});
  tiler.bound_time_of_result(cycles / iterations(program, results));
  tiler.bound_time(cycles, results);
  Blocks blocks{1, tiler.sizes()};
  for (const IndexId index : bound) blocks.count *= divide_up(program.indices[index].extent, blocks.box.at(index));
  return blocks.count > 1 ? std::optional(blocks) : std::nullopt;
}

}  // namespace arrayjit::compiler::cpu
