#pragma once

#include <string>
#include <variant>

#include "compiler/cpu/interior.hpp"
#include "compiler/cpu/register_tile.hpp"
#include "compiler/plan/plan.hpp"

/// A CPU's schedule: a tree of loops, with a *map* or a register tile at each leaf. It is a plain value, made by the
/// files `choose_*`, followed by the files `emit_*`, and printed by `explain`.
///
/// Each step works on a *box*, a stretch of values for each index, which the steps around it have narrowed.
namespace arrayjit::compiler::cpu {

/// Runs its body for each tile of the box.
struct Split {
  Indices order = {};  ///< Outermost first.
  Lengths sizes = {};
  enum class Tail : std::uint8_t {
    shared,  ///< A shorter tile at the end runs the same code.
    peeled,  ///< It gets its own copy of the body, so that all lengths are constant.
    evened,  ///< Likewise, but where they can, several tiles are shorter by one, so that none is much too short.
  };
  Tail tail = Tail::shared;

  void add(IndexId index, std::int64_t size) {
    order.push_back(index);
    sizes[index] = size;
  }
};

/// Runs its body for the pieces of an index that meet a stretch anywhere in the box.
struct Pieces {
  Stretch stretch;
  std::int64_t size;
};

/// Runs its body unless all the results in the box already have a value that no term can change, as `any` has `true`.
struct UnlessDecided {
  ExprId is_open;  ///< For one result.
  Indices outer;
  std::optional<IndexId> axis;
  int width;
};

/// Runs its body unless some margins hold nowhere in the box.
struct Clip {
  Margins margins;
};

/// Its body takes terms into the partial results of a reduction, which hold none at first.
struct Fold {
  ExprId reduction;
  bool has_all_terms = true;  ///< Else only those in the box.
  bool is_cleared = false;    ///< The results have been set to that of no terms, so any terms may be left out.
};

/// Puts an array in scratch memory, with the layout that it is declared with, until the end of the enclosing body.
struct Allocate {
  ArrayId array;
  std::vector<std::optional<IndexId>> windows;  ///< For each axis, the index whose stretch it holds. Else it is whole.
  std::optional<ArrayId> overwrites = {};       ///< An array that is done with, and whose memory it takes.
  /// An axis of which it holds only the pieces of a band.
  std::optional<std::pair<std::size_t, Pieces>> band = {};
};

/// Stores a formula that holds no reduction, for each point of the box.
struct Map {
  enum class Kind : std::uint8_t {
    plain,
    stencil,       ///< Takes a few values of `second` at once, so that the builder finds what they have in common.
    transposing,   ///< Stores along `second`, a square at a time.
    interleaving,  ///< Takes a vector for each value of `second`, a short row, and shuffles those into memory's order.
    wrapping,      ///< Runs lanes on from the end of `axis`, a short row, into the next value of `second`.
    scatter,       ///< Goes in the program's order, and tests a subscript that may stray once for all of `axis`.
  };
  /// More rows at once would share more, but would be more streams than memory serves well.
  static constexpr int stencil_rows = 4;

  Kind kind;
  ExprId place;
  ExprId value;
  Indices outer;                ///< The loops around, outermost first.
  std::optional<IndexId> axis;  ///< Of the vectors.
  int width;
  std::optional<IndexId> second = {};
  int prefetch_distance = 0;  ///< Along the innermost of `outer`: how far ahead a scatter asks for its place.
  bool streams = false;       ///< Its stores go past the caches.
  std::map<ExprId, std::int64_t> ahead = {};  ///< Loads that it prefetches, each so many elements further on.
  std::size_t unrolled = 0;                   ///< How many of `outer`, from the innermost, are written out in full.
};

/// Stores a formula that holds a `Scan`, for each point of the box, in the order that the scan needs.
struct RunningMap {
  ExprId place;
  ExprId value;
  Indices outer;  ///< The loops around the scan's own, outermost first.
  IndexId axis;   ///< Of the vectors.
  int width;
  std::optional<ExprId> so_far;  ///< Scratch memory for a row of results, unless `axis` is the scan's index.
};

/// Runs a register tile over the box, for the enclosing fold.
struct Accumulate {
  ExprId term;  ///< The reduction's body, which now reads what was packed.
  PartialPlace place;
  RegisterTile tile;
  Indices outer;                        ///< The results that are no part of the tile, outermost first.
  bool prefetches;                      ///< The results of the next tile.
  std::vector<ExprId> streamed = {};    ///< Packed operands that come from L2, and are prefetched a few terms ahead.
  std::vector<ExprId> next_block = {};  ///< Loads that the next block will pack, where few rows leave no time to wait.
  std::vector<ExprId> next_rows = {};   ///< Loads that the next band will pack. Each tile prefetches a share of them.
  std::optional<Interior> interior = {};  ///< A tile that lies wholly in it runs a second copy of the loop.
  Margins margins = {};                   ///< A tile in which they hold nowhere is left out.
  std::vector<Stretch> stretches = {};    ///< A tile takes only the terms that meet these.
};

/// Takes a subtotal into the enclosing fold.
struct Merge {
  PartialPlace from;
  PartialPlace to;
  Indices outer;
  std::optional<IndexId> axis;
  int width;
};

struct Step {
  std::variant<Split, Pieces, Clip, UnlessDecided, Fold, Allocate, Map, RunningMap, Accumulate, Merge> action;
  std::vector<Step> body = {};
};
using Steps = std::vector<Step>;

/// A list of one step, which unlike braces does not copy it.
inline Steps only(Step step) {
  Steps steps;
  steps.push_back(std::move(step));
  return steps;
}

struct Schedule {
  Indices indices;  ///< Those of all the statements.
  Split groups;     ///< A launch has one for each tile.
  Split rounds;     ///< And there is a launch for each tile of this.
  /// An index that counts the tiles of a reduction's terms, which are the outermost of `groups`.
  std::optional<IndexId> block;
  Steps steps;
};

/// How many tiles a split of whole indices has.
std::int64_t tile_count(const Program& program, const Split& split);

/// Adds the arrays that go in scratch memory to `program`, with their layouts.
Schedule choose_schedule(Program& program, const Target& target, const Group& group);

/// A line for each step.
std::vector<std::string> describe(const Program& program, const Schedule& schedule);
std::vector<std::string> describe(const Program& program, const Steps& steps);

}  // namespace arrayjit::compiler::cpu
