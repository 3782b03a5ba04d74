#include "compiler/cpu/workload.hpp"

#include <cmath>

#include "compiler/arithmetic.hpp"

namespace arrayjit::compiler::cpu {
namespace {

// A core as the estimates see it. Recent x86 and Arm cores are all about this or better.
constexpr double operations_per_cycle = 2;
constexpr double loads_per_cycle = 2;
constexpr double latency = 4;  ///< Of one step of a partial result: with fewer in flight, the core waits.
constexpr double loop_overhead = 0.3;
/// Loads that fit beside the arithmetic are not quite free: this breaks ties in favour of fewer.
constexpr double cycles_per_hidden_load = 0.05;
/// A vector of a block comes from L2.
constexpr double cycles_per_streamed_load = 2;
/// Charged for each instruction of the unrolled body, so that small problems get small code that compiles quickly.
constexpr double cycles_per_unrolled_operation = 20;
/// The instructions that each further row adds where lanes are merged, and those that transpose an operand.
constexpr double code_per_merged_row = 40;
constexpr double code_per_transpose = 160;

/// Starting and leaving the loop over a chunk's terms.
constexpr double cycles_per_tile = 20;
/// For each vector.
constexpr double operations_to_transpose = 5;

// The bytes that delay a core by one cycle, from L2 and from further away. Much of the wait overlaps with arithmetic.
constexpr double near_bandwidth = 48;
constexpr double far_bandwidth = 8;
/// The rows that memory streams best side by side, and how much each further one slows them all.
constexpr int ideal_streams = 4;
constexpr double slowing_per_stream = 0.05;
/// Taking a stream in small pieces costs as much as reading this many more bytes with each.
constexpr double bytes_per_piece = 32;
/// A processor foresees the next pieces of only so many streams. With more, the wait grows by these factors.
constexpr double most_streams = 16;
constexpr double unforeseen_from_memory = 4;
constexpr double unforeseen_from_l3 = 1;

class Estimate {
public:
  Estimate(const Workload& work, const RegisterTile& tile) : work_(work), tile_(tile), target_(work.target) {}

  double cycles() const {
    double total = arithmetic_cycles() + result_cycles();
    for (const Operand& operand : work_.operands) total += memory_cycles(operand) + packing_cycles(operand);
    return total + (tile_.rows * tile_.columns * work_.operations + outer_code()) * cycles_per_unrolled_operation;
  }

private:
  /// Along the vector axis of the box.
  std::int64_t vectors() const { return divide_up(work_.lengths.at(*tile_.axis), tile_.width); }

  /// The innermost loops of all tiles, those at ragged edges too.
  double arithmetic_cycles() const {
    const std::int64_t rows = tile_.row_axis ? work_.lengths.at(*tile_.row_axis) : 1;
    const std::int64_t strips = vectors() / tile_.columns;
    const auto across = [&](std::int64_t height) {
      return static_cast<double>(strips) * step_cycles(height, tile_.columns) +
             step_cycles(height, vectors() % tile_.columns);
    };
    const auto shorter = shorter_strips(rows, tile_.rows);
    const std::int64_t full = shorter ? divide_up(rows, tile_.rows) - *shorter : rows / tile_.rows;
    const double plane = static_cast<double>(full) * across(tile_.rows) +
                         (shorter ? static_cast<double>(*shorter) * across(tile_.rows - 1) : across(rows % tile_.rows));
    return plane * work_.terms * work_.results / work_.length(*tile_.axis) / static_cast<double>(rows);
  }

  /// Starting each tile for each chunk, and merging its partial results into memory.
  double result_cycles() const {
    double chunks = 1;
    for (const auto& [index, size] : tile_.chunk) {
      chunks *= static_cast<double>(divide_up(work_.lengths.at(index), size));
    }
    if (!tile_.lanes_are_results) {
      const double merging_lanes = 2 * std::log2(tile_.width) + tile_.columns + 2;
      return work_.results * chunks * (cycles_per_tile / tile_.rows + merging_lanes);
    }
    const double lines = work_.results / work_.length(*tile_.axis);
    const double tiles = lines / tile_.rows * static_cast<double>(divide_up(vectors(), tile_.columns));
    const double turning = work_.stored_along && work_.stored_along != tile_.axis ? operations_to_transpose : 0;
    return tiles * chunks * cycles_per_tile + lines * static_cast<double>(vectors()) * (2 * chunks + turning);
  }

  double packing_cycles(const Operand& operand) const {
    if (packing_of(operand, tile_) == nullptr) return 0;
    double operations = operand.cost + 2 + operand.gathering;
    if (operand.pattern == Pattern::transposed) operations += operations_to_transpose;
    return operand.elements / tile_.width * operations / operations_per_cycle;
  }

  /// Cycles for one term of a tile of `rows` by `columns`.
  double step_cycles(std::int64_t rows, std::int64_t columns) const {
    if (rows == 0 || columns == 0) return 0;
    double loads = 0;
    double operations = work_.operations * static_cast<double>(rows * columns);
    for (const Operand& operand : work_.operands) {
      const auto copies = static_cast<double>((work_.varies(operand, tile_.axis) ? columns : 1) *
                                              (work_.varies(operand, tile_.row_axis) ? rows : 1));
      loads += copies;
      if (packing_of(operand, tile_) != nullptr) continue;
      operations += copies * (operand.cost - 1 + operand.gathering);
    }
    const double streamed = tile_.block != 0 ? static_cast<double>(columns) : 0;
    return std::max({operations / operations_per_cycle, loads / loads_per_cycle, streamed * cycles_per_streamed_load,
                     latency}) +
           (loads + streamed) * cycles_per_hidden_load + loop_overhead;
  }

  /// What an operand costs by the way that the loops walk it, beyond one pass in the best order.
  double memory_cycles(const Operand& operand) const {
    const Packing* packing = packing_of(operand, tile_);
    // Packing has no arithmetic to hide its wait behind.
    if (packing != nullptr && packing->is_panel)
      return operand.is_far ? (1 + unforeseen(operand)) * operand.bytes() / operand.overlap / far_bandwidth : 0;
    double sweeps = 1;  // The loops that are no part of the tile go around it.
    for (const IndexId index : work_.long_outputs) {
      if (index != tile_.axis && index != tile_.row_axis && !work_.varies(operand, index))
        sweeps *= work_.length(index);
    }
    const double bytes = operand.bytes();
    const double swept = bytes * points_in(tile_.chunk) / work_.terms;
    double cycles = 0;
    if (swept > panel_room(target_)) {
      cycles = (sweeps - 1) * bytes / (swept > static_cast<double>(target_.l2_bytes) ? far_bandwidth : near_bandwidth);
    }
    if (packing != nullptr || !operand.is_far) return cycles;
    double slowing =
        work_.varies(operand, tile_.row_axis) ? slowing_per_stream * std::max(tile_.rows - ideal_streams, 0) : 0;
    if (const auto piece = piece_of(operand)) {
      const double passes = tile_.strips_are_outer ? 1 : work_.reuse_of(operand, tile_);
      slowing += passes * bytes_per_piece / *piece + unforeseen(operand);
    }
    return cycles + slowing * bytes / operand.overlap / far_bandwidth;
  }

  /// The bytes of each row of an operand that a tile takes, if it then jumps to another row for the next term.
  std::optional<double> piece_of(const Operand& operand) const {
    const bool is_vector = operand.pattern != Pattern::uniform;
    const auto along = is_vector ? tile_.axis : tile_.row_axis;
    const double piece = is_vector ? tile_.columns * tile_.width : tile_.rows;
    const bool jumps = tile_.lanes_are_results && operand.widest_step >= cache_line_bytes &&
                       work_.varies(operand, along) && piece < work_.length(*along);
    return jumps ? std::optional(piece * operand.element_bytes) : std::nullopt;
  }

  double unforeseen(const Operand& operand) const {
    if (!piece_of(operand) || points_in(tile_.chunk) <= most_streams) return 0;
    return operand.is_in_memory ? unforeseen_from_memory : unforeseen_from_l3;
  }

  /// This box's share of the instructions around the innermost loop. It matters only if the whole reduction is small.
  double outer_code() const {
    double code = 0;
    if (!tile_.lanes_are_results && tile_.row_axis) {
      const int versions = work_.lengths.at(*tile_.row_axis) % tile_.rows == 0 ? 1 : 2;
      code = (versions * tile_.rows - 1) * code_per_merged_row;
    }
    for (const Operand& operand : work_.operands)
      code += operand.pattern == Pattern::transposed ? code_per_transpose : 0;
    for (const auto& [index, length] : work_.lengths) {
      code *= static_cast<double>(length) / std::max(static_cast<double>(work_.program.indices[index].extent), 1.0);
    }
    return code;
  }

  const Workload& work_;
  const RegisterTile& tile_;
  const Target& target_;
};

}  // namespace

double estimate_cycles(const Workload& work, const RegisterTile& tile) { return Estimate(work, tile).cycles(); }

}  // namespace arrayjit::compiler::cpu
