#pragma once

#include "compiler/cpu/schedule.hpp"

/// Leaving out the work that lies outside a range.
namespace arrayjit::compiler::cpu {

/// Pieces depend only on the stretch, so a reduction reads no piece of a local that its writer has left out.
Pieces pieces_of(const Program& program, const Stretch& stretch);

/// Pieces for the terms of a reduction. `lengths` become those of one piece.
std::vector<Pieces> choose_pieces(Program& program, ExprId reduction, Lengths& lengths);
Steps within(const std::vector<Pieces>& pieces, Steps body);
/// `body` under a `Clip`, if there are margins.
Steps clipped(Margins margins, Steps body);

/// For each statement of a group, the pieces of one of its indices outside which nothing reads what it computes, if
/// any.
std::vector<std::optional<Pieces>> pieces_read(Program& program, const Group& group);

/// The most values that the pieces of a band span, for a tile of those sizes.
std::int64_t span_of_band(const Program& program, const Pieces& pieces, const Lengths& tile);

/// For the indices along which the bands of a formula's reductions move: the longest tile that wastes little.
Lengths tiles_for_bands(Program& program, ExprId value);

}  // namespace arrayjit::compiler::cpu
