#pragma once

#include "compiler/expressions.hpp"

namespace arrayjit::compiler {

/// Room outside its target for the totals of a colliding statement: one slot for each element that needs one.
/// A subscript here is -1 at the points that are to be skipped.
struct Slots {
  Shape shape;                       ///< Of an array of slots.
  std::ptrdiff_t row_axes_from = 0;  ///< From this axis on, no update's place depends on the data.

  Indices updates;                ///< The statement's indices.
  std::vector<ExprId> of_update;  ///< The slot of each.
  /// Where an update goes that has its element to itself, and so no slot.
  std::optional<std::vector<ExprId>> lone_element = {};

  Indices indices = {};                 ///< These reach each slot once.
  std::vector<ExprId> element = {};     ///< Its element of the target.
  std::vector<ExprId> of_element = {};  ///< The slot itself.
};

/// Gives a slot to every element that the statement can reach, unless its updates are fewer. Then it appends statements
/// that find which updates meet, so that time and memory follow the updates and not the target.
Slots assign_slots(Program& program, const Statement& statement, Statements& output);

}  // namespace arrayjit::compiler
