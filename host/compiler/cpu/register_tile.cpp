#include "compiler/cpu/register_tile.hpp"

#include <bit>
#include <limits>

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/workload.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// Bounds the code of the innermost loop.
constexpr double most_unrolled_operations = 96;

// How often an operand must be fetched again for a copy in scratch memory to pay.
constexpr double reuse_to_pack_formula = 2;
constexpr double reuse_to_pack_jumps = 8;  ///< Each term is in another cache line.
constexpr double reuse_to_pack_runs = 16;

/// The panels that a band of rows must meet to repay packing it.
constexpr std::int64_t least_strips_in_block = 6;

/// Terms that lie far apart are streams too, and more than this would not stay in L1 when their step is a power of two.
constexpr std::int64_t least_chunk = 8;
/// Long enough to hide the merging of lanes, and short enough that a lane's sum stays accurate.
constexpr std::int64_t chunk_across_lanes = 4096;

/// Tries each tile that fits the registers, with the packings and the chunk that suit it.
class TileSearch {
public:
  TileSearch(const Program& program, const Target& target, ExprId reduction, ExprId body, const Lengths& lengths,
             std::optional<IndexId> stored_along)
      : target_(target),
        reduction_(program[reduction]),
        body_(body),
        bound_(order_of_terms(program, reduction, body)),
        work_(program, target, reduction, body, lengths, stored_along) {}

  RegisterTile choose() {
    for (const IndexId axis : work_.long_outputs) try_axis(axis, true);
    if (!reduction_.is_pinned) {
      for (const IndexId axis : work_.long_bound) try_axis(axis, false);
    }
    if (!best_.axis) {
      best_.term_order = bound_;
      best_.chunk = chunk_of(bound_, work_.lengths, standard_chunk, 1);
    }
    return best_;
  }

private:
  void try_axis(IndexId axis, bool lanes_are_results) {
    RegisterTile tile;
    tile.axis = axis;
    tile.lanes_are_results = lanes_are_results;
    tile.width = vector_width(work_.program, target_, body_, axis, work_.lengths.at(axis));
    tile.term_order = bound_;
    if (!lanes_are_results) {
      tile.term_order = without(bound_, axis);
      tile.term_order.push_back(axis);
    }
    work_.face(tile);

    try_columns(tile);
    for (const IndexId row_axis : without(work_.long_outputs, axis)) {
      tile.row_axis = row_axis;
      for (tile.rows = 2; tile.rows <= work_.lengths.at(row_axis) && fits(tile); ++tile.rows) try_columns(tile);
    }
  }

  void try_columns(RegisterTile tile) {
    const std::int64_t vectors = divide_up(work_.lengths.at(*tile.axis), tile.width);
    for (; tile.columns <= vectors && fits(tile); ++tile.columns) {
      // Strips of terms should divide a chunk evenly.
      if (!tile.lanes_are_results && !std::has_single_bit(static_cast<unsigned>(tile.columns))) continue;
      tile.packings = packings_for(tile);
      tile.chunk = chunk_for(tile);
      tile.strips_are_outer =
          tile.lanes_are_results &&
          panel_bytes_per_term(tile, work_.length(*tile.axis)) * points_in(tile.chunk) > panel_room(target_);
      use_blocks(tile);
      if (const double cycles = estimate_cycles(work_, tile); cycles < least_cycles_) {
        least_cycles_ = cycles;
        best_ = tile;
      }
    }
  }

  /// Blocks suit a product whose panels serve many rows, and whose rows serve many panels.
  void use_blocks(RegisterTile& tile) const {
    tile.block = 0;
    const std::int64_t strip = tile.strip();
    const auto is_panel = [&](const Packing& packing) { return packing.is_panel; };
    const auto varies_by_row = [&](const Packing& packing) {
      return packing.is_panel && work_.program.depends_on(packing.operand, *tile.row_axis);
    };
    if (!tile.strips_are_outer || !tile.row_axis || strip % target_.most_lanes() != 0 ||
        std::ranges::none_of(tile.packings, is_panel) || std::ranges::any_of(tile.packings, varies_by_row)) {
      return;
    }
    const Lengths chunk =
        reduction_.is_pinned ? tile.chunk : chunk_of(tile.term_order, work_.lengths, standard_chunk, tile.width);
    // The other half is for the rows and results that pass through, and for a neighbour that shares the cache.
    const double room = static_cast<double>(target_.l2_bytes) / 2 / (panel_bytes_per_term(tile, 1) * points_in(chunk));
    const std::int64_t strips = divide_up(work_.lengths.at(*tile.axis), strip);
    const auto most = static_cast<std::int64_t>(room) / strip;
    if (std::min(most, strips) < least_strips_in_block) return;
    tile.block = divide_up(strips, divide_up(strips, most)) * strip;
    tile.chunk = chunk;
    tile.strips_are_outer = false;
  }

  bool fits(const RegisterTile& tile) const {
    const int partials = tile.rows * tile.columns;
    if (partials == 1) return true;
    int registers = partials * (gives_position(reduction_.reducer()) ? 2 : 1) + (work_.operations > 1 ? 1 : 0);
    for (const Operand& operand : work_.operands) {
      const bool is_held_for_all_rows =
          tile.rows > 1 && work_.varies(operand, tile.axis) && !work_.varies(operand, tile.row_axis);
      registers += is_held_for_all_rows ? tile.columns : 1;
    }
    return registers <= target_.vector_registers && partials * work_.operations <= most_unrolled_operations;
  }

  std::vector<Packing> packings_for(const RegisterTile& tile) const {
    std::vector<Packing> packings;
    for (const Operand& operand : work_.operands) {
      const double reuse = work_.reuse_of(operand, tile);
      const bool is_vector = operand.pattern != Pattern::uniform;
      const bool is_formula = !is_access(work_.program[operand.expr]);
      bool packs = operand.pattern == Pattern::transposed || (is_formula && !is_vector);
      if (is_formula || operand.pattern == Pattern::scattered) {
        packs = packs || reuse >= reuse_to_pack_formula;
      } else if (tile.lanes_are_results) {
        const bool jumps = is_vector || operand.widest_step >= cache_line_bytes;
        packs = packs || reuse >= (jumps ? reuse_to_pack_jumps : reuse_to_pack_runs);
      }
      if (!packs) continue;
      // Each broadcast operand that is much used is laid out so that a row's terms share cache lines.
      const IndexId last_term = tile.term_order.back();
      const bool runs_along_terms = reuse >= reuse_to_pack_jumps && work_.varies(operand, last_term);
      const auto along = is_vector ? tile.axis : runs_along_terms ? std::optional(last_term) : std::nullopt;
      packings.push_back({operand.expr, is_vector && tile.lanes_are_results, along});
    }
    return packings;
  }

  /// Of the vector operands that are packed or fetched again, over `lanes` of the vector axis.
  double panel_bytes_per_term(const RegisterTile& tile, double lanes) const {
    double bytes = 0;
    for (const Operand& operand : work_.operands) {
      const bool comes_back = packing_of(operand, tile) != nullptr || work_.reuse_of(operand, tile) > 1;
      if (operand.pattern == Pattern::uniform || !comes_back) continue;
      bytes += lanes * operand.element_bytes;
    }
    return bytes;
  }

  Lengths chunk_for(const RegisterTile& tile) const {
    if (reduction_.is_pinned) return chunk_of(tile.term_order, work_.lengths, standard_chunk, 1);
    const std::int64_t strip = tile.strip();
    std::int64_t terms = tile.lanes_are_results ? standard_chunk : chunk_across_lanes;
    double bytes_per_term = 0;  // Of what is packed for a whole chunk, which must stay in L2.
    for (const Operand& operand : work_.operands) {
      const Packing* packing = packing_of(operand, tile);
      if (packing != nullptr && !packing->is_panel) {
        double bytes = operand.bytes();
        for (const IndexId index : bound_) bytes /= work_.varies(operand, index) ? work_.length(index) : 1;
        bytes_per_term += bytes;
      }
      const bool streams = packing == nullptr && operand.is_swept && operand.is_far;
      if (streams && tile.lanes_are_results && strip < work_.lengths.at(*tile.axis) && operand.widest_step > 0) {
        terms = std::min(terms, target_.l1_bytes / operand.widest_step);
      }
    }
    double room = static_cast<double>(target_.l2_bytes) / 2 / std::max(bytes_per_term, 1.0);
    if (tile.lanes_are_results) {
      room =
          std::min(room, panel_room(target_) / std::max(panel_bytes_per_term(tile, static_cast<double>(strip)), 1.0));
    }
    terms = std::max(std::min(terms, static_cast<std::int64_t>(room)), least_chunk);
    const std::int64_t alignment = tile.lanes_are_results ? tile.width : strip;
    return chunk_of(tile.term_order, work_.lengths, std::max(terms, alignment), alignment);
  }

  const Target& target_;
  const Expr& reduction_;
  ExprId body_;
  Indices bound_;
  Workload work_;
  RegisterTile best_;
  double least_cycles_ = std::numeric_limits<double>::infinity();
};

}  // namespace

RegisterTile choose_register_tile(const Program& program, const Target& target, ExprId reduction, ExprId body,
                                  const Lengths& lengths, std::optional<IndexId> stored_along) {
  return TileSearch(program, target, reduction, body, lengths, stored_along).choose();
}

Lengths chunk_of(const Indices& order, const Lengths& lengths, std::int64_t terms, std::int64_t alignment) {
  Lengths chunk;
  for (auto index = order.rbegin(); index != order.rend(); ++index) {
    const std::int64_t length = lengths.at(*index);
    const std::int64_t even = divide_up(length, divide_up(length, std::max<std::int64_t>(terms, 1)));
    chunk[*index] = std::min(round_up(even, index == order.rbegin() ? alignment : 1), length);
    terms /= length;
  }
  return chunk;
}

}  // namespace arrayjit::compiler::cpu
