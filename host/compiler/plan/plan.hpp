#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "compiler/expressions.hpp"
#include "compiler/target.hpp"

namespace arrayjit::compiler {

/// Statements that run as one kernel. The values of `rows` may be cut into tiles, and for each tile, in any order or at
/// once, all the statements run in turn: no tile touches what another writes.
struct Group {
  Statements statements;
  Indices rows;                 ///< Each is among the indices of every statement.
  std::vector<ArrayId> locals;  ///< Intermediates that live only here, so that only a tile of them ever exists.
};

/// The intermediates that are never stored, each with the reason.
using Inlined = std::map<ArrayId, std::string_view>;

/// What a routine computes, fuses and stores, before any loop is chosen.
struct Plan {
  std::vector<Group> groups;
  Inlined inlined;
};

/// A schedule's word on whether some statements are better off as one kernel.
using FusionTest = bool (*)(Program&, const Group&, const Target&);

/// Runs the passes of this folder, in order. Failed checks will be written to `status`.
Plan plan_routine(Program& program, Statements statements, ArrayId status, const Target& target,
                  FusionTest suits_one_kernel);

}  // namespace arrayjit::compiler
