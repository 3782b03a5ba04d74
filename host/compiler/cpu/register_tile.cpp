#include "compiler/cpu/register_tile.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/access.hpp"
#include "compiler/elementwise/elementwise.hpp"

namespace arrayjit::compiler::cpu {
namespace {

// A core as the estimates see it. Recent x86 and Arm cores are all about this or better.
constexpr double operations_per_cycle = 2;
constexpr double loads_per_cycle = 2;
constexpr double latency = 4;  ///< Of one step of a partial result: with fewer in flight, the core waits.
constexpr double loop_overhead = 0.3;
/// Loads that fit beside the arithmetic are not quite free: this breaks ties in favour of fewer.
constexpr double cycles_per_hidden_load = 0.05;
/// Charged for each instruction of the unrolled body, so that small problems get small code that compiles quickly.
constexpr double cycles_per_unrolled_operation = 20;
constexpr double most_unrolled_operations = 96;
/// The instructions that each further row adds where lanes are merged, and those that transpose an operand.
constexpr double code_per_merged_row = 40;
constexpr double code_per_transpose = 160;

// How often an operand must be fetched again for a copy in scratch memory to pay.
constexpr double reuse_to_pack_formula = 2;
constexpr double reuse_to_pack_jumps = 8;  ///< Each term is in another cache line.
constexpr double reuse_to_pack_runs = 16;

/// Starting and leaving the loop over a chunk's terms.
constexpr double cycles_per_tile = 20;

// The bytes that delay a core by one cycle, from L2 and from further away. Much of the wait overlaps with arithmetic.
constexpr double near_bandwidth = 48;
constexpr double far_bandwidth = 8;
/// The rows that memory streams best side by side, and how much each further one slows them all.
constexpr int ideal_streams = 4;
constexpr double slowing_per_stream = 0.05;
/// Taking a stream in small pieces costs as much as reading this many more bytes with each.
constexpr double bytes_per_piece = 32;
/// The part of L1 that panels may fill. The other operand passes through the rest.
constexpr double panel_share = 0.75;

/// Terms that lie far apart are streams too, and more than this would not stay in L1 when their step is a power of two.
constexpr std::int64_t least_chunk = 8;
/// Long enough to hide the merging of lanes, and short enough that a lane's sum stays accurate.
constexpr std::int64_t chunk_across_lanes = 4096;

/// A load, or a formula that is the same all along some index of the box.
struct Operand {
  ExprId expr;
  double elements;
  double cost;
  bool is_far = false;                 ///< Whether it reads an array that is too large to be in L2.
  Pattern pattern = Pattern::uniform;  ///< The worst among its loads, along the axis being tried.
  std::int64_t widest_step = 0;        ///< In bytes, from one term to the next.
};

class Chooser {
public:
  Chooser(Frame& frame, ExprId reduction, ExprId body, const Lengths& lengths, std::optional<IndexId> stored_along)
      : frame_(frame),
        program_(frame.program),
        reduction_(program_[reduction]),
        body_(body),
        lengths_(lengths),
        stored_along_(stored_along),
        bound_(bound_indices(program_, reduction)) {
    for (const auto& [index, length] : lengths) {
      (contains(bound_, index) ? terms_ : results_) *= static_cast<double>(length);
      if (length > 1) (contains(bound_, index) ? long_bound_ : long_outputs_).push_back(index);
    }
    if (!is_pinned()) bound_ = in_memory_order(frame, bound_, data_accesses(program_, body));
    find_operands();
  }

  RegisterTile choose() {
    for (const IndexId axis : long_outputs_) try_axis(axis, true);
    if (!is_pinned()) {
      for (const IndexId axis : long_bound_) try_axis(axis, false);
    }
    if (!best_.axis) {
      best_.term_order = bound_;
      best_.chunk = chunk_of(bound_, lengths_, standard_chunk, 1);
    }
    return best_;
  }

private:
  bool is_pinned() const { return has(reduction_, ReduceFlag::pinned); }
  double length(IndexId index) const { return static_cast<double>(lengths_.at(index)); }
  bool varies(ExprId id, std::optional<IndexId> index) const { return index && program_.depends_on(id, *index); }

  double elements_of(ExprId id) const {
    double elements = 1;
    for (const IndexId index : program_.free_indices(id)) elements *= length(index);
    return elements;
  }

  void find_operands() {
    const bool fuses = has(reduction_, ReduceFlag::fused) && program_[body_].op == Op::multiply;
    const Reducer reducer = reduction_.reducer();
    operations_ = fuses ? 0 : operation_cost(combining_op(reducer), program_[body_].type);
    if (gives_position(reducer)) operations_ += 4;
    visit(program_, body_, [&](ExprId id) {
      const Expr& expr = program_[id];
      const auto changes = [&](IndexId index) { return program_.depends_on(id, index); };
      if (std::none_of(long_bound_.begin(), long_bound_.end(), changes)) return false;
      const bool is_reused = id != body_ && elements_of(id) < terms_ * results_ && !loads_in(program_, id).empty();
      if (is_access(expr) || is_reused) {
        const std::vector<ExprId> loads = loads_in(program_, id);
        const auto is_far = [&](ExprId load) { return frame_.is_beyond_cache(program_[load].array()); };
        operands_.push_back(
            {id, elements_of(id), cost_of(program_, id), std::any_of(loads.begin(), loads.end(), is_far)});
        return false;
      }
      if (!expr.operands.empty()) operations_ += operation_cost(expr.op, program_[expr.operands.back()].type);
      return true;
    });
    operations_ = std::max(operations_, 1.0);
  }

  void try_axis(IndexId axis, bool lanes_are_results) {
    RegisterTile tile;
    tile.axis = axis;
    tile.lanes_are_results = lanes_are_results;
    tile.width = vector_width(frame_, body_, axis, lengths_.at(axis));
    tile.term_order = bound_;
    if (!lanes_are_results) {
      tile.term_order = without(bound_, axis);
      tile.term_order.push_back(axis);
    }
    for (Operand& operand : operands_) describe(operand, tile);

    try_columns(tile);
    for (const IndexId row_axis : without(long_outputs_, axis)) {
      tile.row_axis = row_axis;
      for (tile.rows = 2; tile.rows <= lengths_.at(row_axis) && fits(tile); ++tile.rows) try_columns(tile);
    }
  }

  void describe(Operand& operand, const RegisterTile& tile) const {
    operand.pattern = varies(operand.expr, tile.axis) ? Pattern::contiguous : Pattern::uniform;
    operand.widest_step = 0;
    for (const ExprId access : data_accesses(program_, operand.expr)) {
      operand.pattern = std::max(operand.pattern, pattern_of(frame_, access, *tile.axis, tile.width, lengths_));
      const auto step = step_along(program_, frame_.offset_form(access), tile.term_order.back());
      const auto bytes = static_cast<std::int64_t>(size_of(program_[access].type));
      operand.widest_step =
          std::max(operand.widest_step, std::min(std::abs(step.value_or(0)), frame_.target.l1_bytes) * bytes);
    }
  }

  void try_columns(RegisterTile tile) {
    const std::int64_t vectors = divide_up(lengths_.at(*tile.axis), tile.width);
    for (; tile.columns <= vectors && fits(tile); ++tile.columns) {
      // Strips of terms should divide a chunk evenly.
      if (!tile.lanes_are_results && !std::has_single_bit(static_cast<unsigned>(tile.columns))) continue;
      tile.packings = packings_for(tile);
      tile.chunk = chunk_for(tile);
      tile.strips_are_outer = tile.lanes_are_results &&
                              panel_bytes_per_term(tile, length(*tile.axis)) * terms_in(tile.chunk) > panel_room();
      if (const double cycles = estimate(tile); cycles < least_cycles_) {
        least_cycles_ = cycles;
        best_ = tile;
      }
    }
  }

  bool fits(const RegisterTile& tile) const {
    const int partials = tile.rows * tile.columns;
    if (partials == 1) return true;
    int registers = partials * (gives_position(reduction_.reducer()) ? 2 : 1) + (operations_ > 1 ? 1 : 0);
    for (const Operand& operand : operands_) {
      const bool is_held_for_all_rows =
          tile.rows > 1 && varies(operand.expr, tile.axis) && !varies(operand.expr, tile.row_axis);
      registers += is_held_for_all_rows ? tile.columns : 1;
    }
    return registers <= frame_.target.vector_registers && partials * operations_ <= most_unrolled_operations;
  }

  /// How many times the register tiles of a box fetch each element of an operand.
  double reuse_of(const Operand& operand, const RegisterTile& tile) const {
    double reuse = terms_ * results_ / operand.elements;
    const auto shared_by = [&](std::optional<IndexId> index, int span) {
      if (index && !varies(operand.expr, index)) reuse /= std::min<double>(span, length(*index));
    };
    shared_by(tile.axis, tile.columns * tile.width);
    shared_by(tile.row_axis, tile.rows);
    return reuse;
  }

  std::vector<Packing> packings_for(const RegisterTile& tile) const {
    std::vector<Packing> packings;
    for (const Operand& operand : operands_) {
      const double reuse = reuse_of(operand, tile);
      const bool is_vector = operand.pattern != Pattern::uniform;
      const bool is_formula = !is_access(program_[operand.expr]);
      bool packs = operand.pattern == Pattern::transposed || (is_formula && !is_vector);
      if (is_formula || operand.pattern == Pattern::scattered) {
        packs = packs || reuse >= reuse_to_pack_formula;
      } else if (tile.lanes_are_results) {
        const bool jumps = is_vector || operand.widest_step >= cache_line_bytes;
        packs = packs || reuse >= (jumps ? reuse_to_pack_jumps : reuse_to_pack_runs);
      }
      if (packs) packings.push_back({operand.expr, is_vector && tile.lanes_are_results});
    }
    return packings;
  }

  static const Packing* packing_of(const Operand& operand, const RegisterTile& tile) {
    const auto found = std::find_if(tile.packings.begin(), tile.packings.end(),
                                    [&](const Packing& packing) { return packing.operand == operand.expr; });
    return found == tile.packings.end() ? nullptr : &*found;
  }

  static double terms_in(const Lengths& chunk) {
    double terms = 1;
    for (const auto& [index, size] : chunk) terms *= static_cast<double>(size);
    return terms;
  }

  double bytes_of(const Operand& operand) const {
    return static_cast<double>(size_of(program_[operand.expr].type)) * operand.elements;
  }

  double panel_room() const { return panel_share * static_cast<double>(frame_.target.l1_bytes); }

  /// Of the vector operands that are packed or fetched again, over `lanes` of the vector axis.
  double panel_bytes_per_term(const RegisterTile& tile, double lanes) const {
    double bytes = 0;
    for (const Operand& operand : operands_) {
      const bool comes_back = packing_of(operand, tile) != nullptr || reuse_of(operand, tile) > 1;
      if (operand.pattern == Pattern::uniform || !comes_back) continue;
      bytes += lanes * static_cast<double>(size_of(program_[operand.expr].type));
    }
    return bytes;
  }

  Lengths chunk_for(const RegisterTile& tile) const {
    if (is_pinned()) return chunk_of(tile.term_order, lengths_, standard_chunk, 1);
    const std::int64_t strip = std::int64_t{tile.columns} * tile.width;
    std::int64_t terms = tile.lanes_are_results ? standard_chunk : chunk_across_lanes;
    double bytes_per_term = 0;  // Of what is packed for a whole chunk, which must stay in L2.
    for (const Operand& operand : operands_) {
      const Packing* packing = packing_of(operand, tile);
      if (packing != nullptr && !packing->is_panel) {
        double bytes = bytes_of(operand);
        for (const IndexId index : bound_) bytes /= varies(operand.expr, index) ? length(index) : 1;
        bytes_per_term += bytes;
      }
      const bool streams = packing == nullptr && operand.pattern == Pattern::contiguous && operand.is_far;
      if (streams && tile.lanes_are_results && strip < lengths_.at(*tile.axis) && operand.widest_step > 0) {
        terms = std::min(terms, frame_.target.l1_bytes / operand.widest_step);
      }
    }
    double room = static_cast<double>(frame_.target.l2_bytes) / 2 / std::max(bytes_per_term, 1.0);
    if (tile.lanes_are_results) {
      room = std::min(room, panel_room() / std::max(panel_bytes_per_term(tile, static_cast<double>(strip)), 1.0));
    }
    terms = std::max(std::min(terms, static_cast<std::int64_t>(room)), least_chunk);
    const std::int64_t alignment = tile.lanes_are_results ? tile.width : strip;
    return chunk_of(tile.term_order, lengths_, std::max(terms, alignment), alignment);
  }

  /// Cycles for one term of a tile of `rows` by `columns`.
  double step_cycles(const RegisterTile& tile, std::int64_t rows, std::int64_t columns) const {
    if (rows == 0 || columns == 0) return 0;
    double loads = 0;
    double operations = operations_ * static_cast<double>(rows * columns);
    for (const Operand& operand : operands_) {
      const auto copies = static_cast<double>((varies(operand.expr, tile.axis) ? columns : 1) *
                                              (varies(operand.expr, tile.row_axis) ? rows : 1));
      loads += copies;
      if (packing_of(operand, tile) != nullptr) continue;
      operations += copies * (operand.cost - 1);
      if (operand.pattern == Pattern::scattered) operations += copies * 2 * tile.width;
    }
    return std::max({operations / operations_per_cycle, loads / loads_per_cycle, latency}) +
           loads * cycles_per_hidden_load + loop_overhead;
  }

  /// What an operand costs by the way that the loops walk it, beyond one pass in the best order.
  double memory_cycles(const Operand& operand, const RegisterTile& tile) const {
    const Packing* packing = packing_of(operand, tile);
    if (packing != nullptr && packing->is_panel) return 0;
    double sweeps = 1;  // The loops that are no part of the tile go around it.
    for (const IndexId index : without(without(long_outputs_, tile.axis), tile.row_axis)) {
      if (!varies(operand.expr, index)) sweeps *= length(index);
    }
    const double bytes = bytes_of(operand);
    const double swept = bytes * terms_in(tile.chunk) / terms_;
    double cycles = 0;
    if (swept > panel_room()) {
      cycles =
          (sweeps - 1) * bytes / (swept > static_cast<double>(frame_.target.l2_bytes) ? far_bandwidth : near_bandwidth);
    }
    if (packing != nullptr || !operand.is_far) return cycles;
    double slowing =
        varies(operand.expr, tile.row_axis) ? slowing_per_stream * std::max(tile.rows - ideal_streams, 0) : 0;
    const bool is_vector = operand.pattern != Pattern::uniform;
    const auto along = is_vector ? tile.axis : tile.row_axis;
    const double piece = is_vector ? tile.columns * tile.width : tile.rows;
    if (tile.lanes_are_results && operand.widest_step >= cache_line_bytes && varies(operand.expr, along) &&
        piece < length(*along)) {
      slowing += reuse_of(operand, tile) * bytes_per_piece /
                 (piece * static_cast<double>(size_of(program_[operand.expr].type)));
    }
    return cycles + slowing * bytes / overlap_of(operand) / far_bandwidth;
  }

  /// How many of an operand's elements are one and the same in memory, as in `x[i + r]`.
  double overlap_of(const Operand& operand) const {
    double overlap = 1;
    for (const ExprId subscript : program_[data_accesses(program_, operand.expr).front()].operands) {
      const language::Affine form = affine_form(program_, subscript);
      double reach = 1;
      for (const IndexId index : program_.free_indices(subscript)) {
        reach += std::abs(static_cast<double>(step_along(program_, form, index).value_or(1))) * (length(index) - 1);
      }
      overlap *= std::max(elements_of(subscript) / reach, 1.0);
    }
    return overlap;
  }

  double estimate(const RegisterTile& tile) const {
    const std::int64_t vectors = divide_up(lengths_.at(*tile.axis), tile.width);
    const std::int64_t rows = tile.row_axis ? lengths_.at(*tile.row_axis) : 1;
    const auto across = [&](std::int64_t height) {
      const std::int64_t strips = vectors / tile.columns;
      return static_cast<double>(strips) * step_cycles(tile, height, tile.columns) +
             step_cycles(tile, height, vectors % tile.columns);
    };
    const auto shorter = shorter_strips(rows, tile.rows);
    const std::int64_t full = shorter ? divide_up(rows, tile.rows) - *shorter : rows / tile.rows;
    const double plane = static_cast<double>(full) * across(tile.rows) +
                         (shorter ? static_cast<double>(*shorter) * across(tile.rows - 1) : across(rows % tile.rows));
    double cycles = plane * terms_ * results_ / length(*tile.axis) / static_cast<double>(rows);

    for (const Operand& operand : operands_) {
      cycles += memory_cycles(operand, tile);
      if (packing_of(operand, tile) == nullptr) continue;
      const double turning = operand.pattern == Pattern::scattered    ? 2.0 * tile.width
                             : operand.pattern == Pattern::transposed ? 5
                                                                      : 0;
      cycles += operand.elements / tile.width * (operand.cost + 2 + turning) / operations_per_cycle;
    }

    double chunks = 1;
    for (const auto& [index, size] : tile.chunk) chunks *= static_cast<double>(divide_up(lengths_.at(index), size));
    const double result_vectors = results_ / length(*tile.axis) * static_cast<double>(vectors);
    const auto tiles_across = static_cast<double>(tile.lanes_are_results ? divide_up(vectors, tile.columns) : 1);
    const double lines = tile.lanes_are_results ? results_ / length(*tile.axis) : results_;
    cycles += lines / tile.rows * tiles_across * chunks * cycles_per_tile;
    if (tile.lanes_are_results) {
      cycles += result_vectors * (2 * chunks + (stored_along_ && stored_along_ != tile.axis ? 5 : 0));
    } else {
      cycles += results_ * chunks * (2 * std::log2(tile.width) + tile.columns + 2);
    }
    return cycles + (tile.rows * tile.columns * operations_ + outer_code(tile)) * cycles_per_unrolled_operation;
  }

  /// This box's share of the instructions around the innermost loop. It matters only if the whole reduction is small.
  double outer_code(const RegisterTile& tile) const {
    double code = 0;
    if (!tile.lanes_are_results && tile.row_axis) {
      const int versions = lengths_.at(*tile.row_axis) % tile.rows == 0 ? 1 : 2;
      code = (versions * tile.rows - 1) * code_per_merged_row;
    }
    for (const Operand& operand : operands_) code += operand.pattern == Pattern::transposed ? code_per_transpose : 0;
    for (const auto& [index, length] : lengths_) {
      code *= static_cast<double>(length) / std::max(static_cast<double>(program_.indices[index].extent), 1.0);
    }
    return code;
  }

  Frame& frame_;
  const Program& program_;
  const Expr& reduction_;
  ExprId body_;
  const Lengths& lengths_;
  std::optional<IndexId> stored_along_;
  Indices bound_;
  Indices long_bound_;    ///< Those with more than one value in the box.
  Indices long_outputs_;  ///< Likewise.
  double terms_ = 1;
  double results_ = 1;
  std::vector<Operand> operands_;
  double operations_ = 0;  ///< For each term, operands aside.
  RegisterTile best_;
  double least_cycles_ = std::numeric_limits<double>::infinity();
};

}  // namespace

RegisterTile choose_register_tile(Frame& frame, ExprId reduction, ExprId body, const Lengths& lengths,
                                  std::optional<IndexId> stored_along) {
  return Chooser(frame, reduction, body, lengths, stored_along).choose();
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
