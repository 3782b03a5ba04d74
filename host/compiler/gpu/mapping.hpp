#pragma once

#include "compiler/gpu/layout.hpp"
#include "compiler/gpu/workgroup.hpp"
#include "compiler/plan/plan.hpp"

namespace arrayjit::compiler::gpu {

/// Which thread of which group computes what.
struct Mapping {
  std::vector<Cut> rows;            ///< A group has a tile of each. Neighbouring threads differ along the first.
  int team = 1;                     ///< The threads that share each row's other indices, or its terms.
  bool team_is_neighbours = false;  ///< Else it is rows that neighbouring threads differ in.
  int terms_in_step = 0;            ///< For each member; zero leaves it to the fold.
  std::vector<ExprId> turned = {};  ///< Loads that run across the first cut, and so go through workgroup memory.

  int threads() const;
  double groups() const;
};

/// The largest group that any schedule uses. More threads would leave each too few registers.
int largest_group(const Target& target);

/// A square tile, for a statement that reads along one index what it writes along another.
std::optional<Mapping> map_transposing(Program& program, const Target& target, const Statement& statement);

/// For one statement, or for statements fused over their rows.
Mapping map_group(Program& program, const Target& target, const Group& group);

/// The workgroup memory that one row's locals take. Those with one element for each row stay in registers.
std::int64_t local_bytes_per_row(const Program& program, const Group& group);

/// The elements of a local from one row of a tile to the next: odd, so that rows start in different banks.
std::int64_t local_row_stride(const Program& program, const Group& group, ArrayId local);

}  // namespace arrayjit::compiler::gpu
