#pragma once

#include <string>

#include "compiler/access.hpp"
#include "compiler/gpu/mapping.hpp"

/// The schedule for a target with workgroups. It is a plain value, made by the files `choose_*`, followed by the files
/// `emit_*`, and printed by `explain`.
namespace arrayjit::compiler::gpu {

struct Fold;

/// The whole group computes a tile of an operand into workgroup memory, where its threads then read it.
struct Staging {
  ExprId operand;
  Layout layout;  ///< With a stride for each split in scope; zero where the operand does not vary within the tile.
  Splits copy;    ///< The same tile, with neighbouring threads on neighbouring addresses.
  std::vector<Fold> folds;  ///< The operand's reductions.
};

/// Computes a reduction for each of a thread's items, in registers. All threads of the group must reach it.
struct Fold {
  ExprId reduction;
  Team team;  ///< The threads that share the terms.
  /// The terms that one turn of the loop takes in. If operands are staged, its threads are the turns of an inner loop.
  Split step;
  std::int64_t terms;                        ///< All of them, or those of one block.
  std::optional<Stretch> stretch = {};       ///< The loop takes only the steps that meet it.
  Margins margins = {};                      ///< And none if these hold nowhere in the group's tile.
  std::vector<std::int64_t> subtotals = {};  ///< The terms in each, at each level from the outermost.
  std::vector<Staging> staged = {};
  std::vector<Fold> folds = {};  ///< The reductions in a term that are not inside a staged operand.

  /// All threads must reach a barrier, so a loop that may hold one has the same bounds for the whole group.
  bool may_wait() const { return !staged.empty() || !folds.empty(); }
};

/// How a team computes one statement for its row.
struct Step {
  enum class Store : std::uint8_t {
    plain,
    held,  ///< The target has one element for each row, which every member works out and keeps in a register.
    atomic_add,
    atomic_swap,
  };

  Statement statement;
  Store store = Store::plain;
  bool waits = false;             ///< For a barrier, since another member may have touched its arrays.
  bool waits_to_store = false;    ///< Likewise, since a fold may read the element that is to be written.
  std::optional<Split> own = {};  ///< Its indices beyond the rows. If it has none, the team shares its terms instead.
  Margins needed = {};            ///< A tile in which they hold nowhere is not stored.
  std::vector<Staging> transposed = {};
  std::vector<Fold> folds = {};
};

/// An array in workgroup memory, with the layout that it is declared with in each row.
struct Local {
  ArrayId array;
  std::int64_t row_stride;
};

struct Schedule {
  Mapping mapping;
  std::int64_t groups;  ///< If there are more tiles, each takes several.
  std::vector<Local> locals = {};
  std::vector<Step> steps = {};
  /// If the one step folds a block of the terms, which the last of the mapping's rows counts: where its results go.
  PartialPlace partials = {};
};

/// The elements that a thread loads before it stores any. Buffers may overlap, so no compiler can arrange that.
constexpr int elements_in_flight = 4;

/// Gives the locals of `program` their layouts.
Schedule choose_schedule(Program& program, const Target& target, Group group);

/// A line for each choice.
std::vector<std::string> describe(const Program& program, const Schedule& schedule);

/// Whether these statements are better off as one kernel, in which a team of threads takes each row through them all.
bool suits_one_kernel(Program& program, const Target& target, const Group& group);

std::optional<Blocks> choose_blocks(Program& program, const Target& target, const Statement& statement);

}  // namespace arrayjit::compiler::gpu
