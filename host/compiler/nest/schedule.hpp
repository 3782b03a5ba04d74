#pragma once

#include <string>
#include <variant>

#include "compiler/control/flow.hpp"
#include "compiler/plan/plan.hpp"
#include "compiler/ranges.hpp"

/// The schedule of a *nest*: a kernel whose loops are the program's own, with their exact ranges, much as one would
/// write them in C. It serves CPUs and GPUs alike. Scalars live in registers.
namespace arrayjit::compiler::nest {

// The program's loops and branches. A loop with a `cost` for each round may *pause*: once the kernel has done enough
// work, it notes where it is and returns, and the host launches it again.

struct Count {
  CounterId counter;
  ExprId start;
  ExprId end;
  bool is_reversed;
  std::int64_t cost = 0;
};

struct Repeat {
  ExprId condition;
  std::int64_t cost;
};

struct Branch {
  ExprId condition;
};

// The parts of its statements.

/// No store in its body changes what is read there later.
struct Phase {
  std::vector<ArrayId> scalars;  ///< Those that it reads.
};

/// Runs its body for the values in a range, as far as the tile or piece has them.
struct Over {
  IndexId index;
  Range range;
  int width = 1;
  int copies = 1;           ///< Of the body, which hide each other's latency.
  bool masks_tail = false;  ///< Else the values past the last whole vector are taken one by one.
};

/// Runs its body for each piece of a range.
struct Pieces {
  IndexId index;
  Range range;
  std::int64_t size;
};

/// Computes reductions over the same range, whose terms its body takes in. The steps after it may use them.
struct Fold {
  std::vector<ExprId> reductions;
  // Those of its innermost loop.
  int width = 1;
  int copies = 1;
};

/// Sums its body's terms apart, so that rounding errors grow with the logarithm of their number.
struct Subtotal {};

struct Take {
  ExprId reduction;
  ExprId term;
};

/// Computes a value ahead of the stores that would change it.
struct Hold {
  ExprId value;
};

struct Store {
  ExprId place;
  ExprId value;
};

/// Stores a check's fault unless it is zero.
struct Check {
  ExprId place;
  ExprId fault;
};

struct Step {
  std::variant<Count, Repeat, Branch, Phase, Over, Pieces, Fold, Subtotal, Take, Hold, Store, Check> action;
  std::vector<Step> body = {};
  std::vector<Step> otherwise = {};
};

using Steps = std::vector<Step>;

/// An array in scratch memory, with the layout that it is declared with.
struct Local {
  ArrayId array;
  std::vector<std::optional<IndexId>> rows;  ///< For each axis, the row whose tile it holds. Else it is whole.
};

struct Schedule {
  Indices rows;  ///< Outermost first. Each tile of them runs all the steps, on a thread of its own.
  Lengths tile;
  std::vector<ArrayId> scalars;
  Arrays written;
  std::vector<Local> locals;
  /// If it may pause: an array whose first element is not zero until it has finished. The host sets that to -1 first.
  std::optional<ArrayId> progress;
  Steps steps;
};

/// Runs the planner's passes that suit a nest on each run of its statements. Where there are no `rows`, a value that
/// one round stores and the next loads is passed on in a scalar.
void prepare(Program& program, const Target& target, Block& body, const Indices& rows, ArrayId status,
             Inlined& inlined);

/// For a block that has been prepared. `rows` are indices of its statements, along which those are independent.
Schedule choose_schedule(Program& program, const Target& target, Block& body, Indices rows, ArrayId status);

/// The steps of some statements that have the same indices and guard, and take each point in turn.
Step choose_sweep(Program& program, const Target& target, std::span<const Statement> statements, const Lengths& tile,
                  ArrayId status);

/// The expressions that a step itself evaluates.
std::vector<ExprId> expressions_of(const Step& step);

/// Parents first.
void for_each_step(const Steps& steps, const std::function<void(const Step&)>& take);

std::vector<std::string> describe(const Program& program, const Schedule& schedule);

}  // namespace arrayjit::compiler::nest
