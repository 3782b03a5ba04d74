#pragma once

#include "compiler/plan/plan.hpp"

/// Which thread of which group computes what.
namespace arrayjit::compiler::gpu {

/// Indices counted as one, the last fastest, so that short and odd extents leave no threads idle.
struct Axis {
  Indices indices = {};
  std::int64_t extent = 1;
};

Axis axis_of(const Program& program, Indices indices);
bool varies_along(const Program& program, ExprId expr, const Axis& axis);

/// A tile of an axis, as shared out. Threads take turns of `run` consecutive positions, until each has `items`.
/// All three are powers of two.
struct Split {
  Axis axis;
  int threads = 1;
  int items = 1;
  int run = 1;
  int stride = 1;  ///< From one of its threads to the next, in thread numbers.

  std::int64_t tile() const { return std::int64_t{threads} * items; }
};
using Splits = std::vector<Split>;

/// How many different values of an expression each thread computes.
int results_of(const Program& program, const Splits& splits, ExprId expr);

/// The threads that share the work of one row, or the terms of one result.
struct Team {
  int threads = 1;
  int stride = 1;  ///< From one member to the next, in thread numbers.
};

struct Mapping {
  Splits rows;                          ///< A group has a tile of each. Neighbouring threads differ along the first.
  int members = 1;                      ///< Of the team that shares each row's other indices, or its terms.
  bool team_is_neighbours = false;      ///< Else it is rows that neighbouring threads differ in.
  int terms_in_step = 0;                ///< For each member; zero leaves it to the fold.
  std::vector<ExprId> transposed = {};  ///< Loads that run across the first split.

  int threads() const;
  std::int64_t tiles() const;
  Team team() const { return {members, team_is_neighbours ? 1 : threads() / members}; }
};

/// A float sum takes in no more than this many terms one after another in a thread.
constexpr std::int64_t most_terms_in_series = 4096;
/// Of workgroup buffers, in bytes.
constexpr std::int64_t buffer_alignment = 16;

/// The workgroup memory that a group of that many threads has for locals and operands.
std::int64_t capacity(const Target& target, int threads);

/// The largest group that any schedule uses. More threads would leave each too few registers.
int largest_group(const Target& target);

/// A two-dimensional tile of threads, each with a tile of registers, for a statement with a reduction whose operands
/// are reused both ways: a matrix product, a convolution, pairwise distances. The second dimension may be the terms of
/// a reduction around that one, as in a search for the nearest neighbour.
std::optional<Mapping> map_contraction(Program& program, const Target& target, const Statement& statement);

/// A square tile, for a statement that reads along one index what it writes along another.
std::optional<Mapping> map_transposing(Program& program, const Target& target, const Statement& statement);

/// For one statement, or for statements fused over their rows.
Mapping map_group(Program& program, const Target& target, const Group& group);

/// The workgroup memory that one row's locals take. Those with one element for each row stay in registers.
std::int64_t local_bytes_per_row(const Program& program, const Group& group);

/// The elements of a local from one row of a tile to the next: odd, so that rows start in different banks.
std::int64_t local_row_stride(const Program& program, const Group& group, ArrayId local);

}  // namespace arrayjit::compiler::gpu
