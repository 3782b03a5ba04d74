#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "compiler/cost.hpp"
#include "compiler/margins.hpp"
#include "compiler/order/ordering.hpp"
#include "compiler/product.hpp"
#include "compiler/reductions.hpp"
#include "compiler/target.hpp"

namespace arrayjit::compiler {

/// Parts of a reduction's terms, which are folded apart and then merged in order. They depend on the program and the
/// machine, and never on the number of threads.
struct Blocks {
  std::int64_t count;
  Lengths box = {};        ///< On a CPU, the terms and results that one group takes.
  std::int64_t terms = 0;  ///< On a GPU, the consecutive terms of a block: a power of two.
  IndexId index = {};      ///< Which block.
  PartialPlace partials = {};
};

/// Statements that run as one kernel. The values of `rows` may be cut into tiles, and for each tile, in any order or at
/// once, all the statements run in turn: no tile touches what another writes.
struct Group {
  Statements statements;
  Indices rows;                 ///< Each is among the indices of every statement.
  std::vector<ArrayId> locals;  ///< Intermediates that live only here, so that only a tile of them ever exists.
  /// If set, the one statement is a bare reduction, and what is stored is the partial result of each block.
  std::optional<Blocks> blocks = {};
  /// By a statement's target: margins outside which nothing uses its elements, so that they may be left undefined.
  std::map<ArrayId, Margins> needed = {};
  /// If set, this says what the kernel does, and the one statement is only how people read that.
  std::optional<order::Ordering> ordering = {};
  /// Likewise, if the plugin runs the one statement by itself.
  std::optional<Product> product = {};

  Margins needed_of(const Statement& statement) const {
    return needed.contains(statement.target) ? needed.at(statement.target) : Margins{};
  }
};

/// The intermediates that are never stored, each with the reason.
using Inlined = std::map<ArrayId, std::string_view>;

/// What a routine computes, fuses and stores, before any loop is chosen.
struct Plan {
  std::vector<Group> groups;
  Inlined inlined;
};

/// What planning must ask of those who know how a kind of target is scheduled.
struct Heuristics {
  /// Whether some statements are better off as one kernel.
  bool (*suits_one_kernel)(Program&, const Target&, const Group&);
  /// For a statement that is a bare reduction, if it has too few results to occupy the machine.
  std::optional<Blocks> (*choose_blocks)(Program&, const Target&, const Statement&);
};

/// For some carried arrays, the one expression that reads them after the statements that are being planned.
using SoleUses = std::map<ArrayId, ExprId>;

/// Runs the passes of this folder, in order. Failed checks will be written to `status`.
Plan plan_routine(Program& program, Statements statements, const SoleUses& later, ArrayId status, const Target& target,
                  const Heuristics& heuristics);

}  // namespace arrayjit::compiler
