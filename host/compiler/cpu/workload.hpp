#pragma once

#include "compiler/cpu/register_tile.hpp"
#include "compiler/cpu/vectors.hpp"

namespace arrayjit::compiler::cpu {

/// A load, or a formula that is the same all along some index of the box.
struct Operand {
  ExprId expr;
  double elements;
  double element_bytes;
  double cost;
  double overlap;                      ///< How many of its elements are one and the same in memory, as in `x[i + r]`.
  bool is_far = false;                 ///< Whether it reads an array that is too large to be in L2.
  bool is_in_memory = false;           ///< Or in L3.
  Pattern pattern = Pattern::uniform;  ///< The worst among its loads, along the axis being tried.
  double gathering = 0;                ///< The instructions for the worst of those loads, if it is scattered.
  bool is_swept = false;               ///< Whether vectors along that axis take most of each cache line that they meet.
  std::int64_t widest_step = 0;        ///< In bytes, from one term to the next.

  double bytes() const { return element_bytes * elements; }
};

/// What the innermost loops of a reduction have to do in one box, whichever register tile does it.
struct Workload {
  /// The arguments are those of `choose_register_tile`.
  Workload(const Program& source, const Target& machine, ExprId reduction, ExprId body, const Lengths& box,
           std::optional<IndexId> wanted_along);

  /// Sets each operand's pattern and step for the tile's axis and order of terms.
  void face(const RegisterTile& tile);

  double length(IndexId index) const { return static_cast<double>(lengths.at(index)); }
  bool varies(const Operand& operand, std::optional<IndexId> index) const {
    return index && program.depends_on(operand.expr, *index);
  }
  double elements_of(ExprId id) const;
  double overlap_of(ExprId operand) const;
  /// How many times the register tiles of the box fetch each element of an operand.
  double reuse_of(const Operand& operand, const RegisterTile& tile) const;

  const Program& program;
  const Target& target;
  const Lengths& lengths;
  std::optional<IndexId> stored_along;
  Indices long_bound;    ///< The bound indices with more than one value in the box.
  Indices long_outputs;  ///< Likewise, the free ones.
  double terms = 1;
  double results = 1;
  std::vector<Operand> operands;
  double operations = 0;  ///< For each term, operands aside.
};

/// Null if the tile reads the operand where it lies.
const Packing* packing_of(const Operand& operand, const RegisterTile& tile);

/// The bytes of L1 that panels may fill. The other operand passes through the rest.
inline double panel_room(const Target& target) { return 0.75 * static_cast<double>(target.l1_bytes); }

/// About how many cycles a box takes with this tile, which `work` must face. It serves only to compare tiles.
double estimate_cycles(const Workload& work, const RegisterTile& tile);

}  // namespace arrayjit::compiler::cpu
