#pragma once

#include "compiler/control/flow.hpp"
#include "compiler/plan/plan.hpp"

/// Which parts of a routine run as *nests*: kernels whose loops are the program's own, with their exact ranges. All
/// other statements are planned and tiled, and all other loops are the host's.
namespace arrayjit::compiler {

/// Whether some nodes do so little at a time that launches would cost more than tiles and threads could gain.
bool suits_one_thread(Program& program, const Target& target, std::span<const Node> nodes);

/// The indices along which a loop's statements are independent through all of its rounds, if it pays to move the loop
/// inside them. The statements are then changed to share them.
Indices share_rows(Program& program, const Target& target, For& loop);

/// How many rounds of such a loop one launch may take, and yet end soon enough for Ctrl-C.
std::int64_t rounds_in_launch(const Program& program, const Target& target, const For& loop, const Indices& rows);

/// Some consecutive statements of a run.
struct Part {
  enum class Kind : std::uint8_t {
    tiled,
    nest,     ///< One statement and its checks, whose points are all independent.
    endless,  ///< One statement, for `in_portions`.
  };

  Statements statements;
  Kind kind;
  SoleUses later = {};
};

/// Takes out of a run the statements whose ranges vary too much for tiles. The others are left with no guards.
/// Intermediates that pass from one part to another become carried.
std::vector<Part> parts_of(Program& program, const Statements& run, ArrayId status);

}  // namespace arrayjit::compiler
