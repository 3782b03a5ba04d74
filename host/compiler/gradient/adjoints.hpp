#pragma once

#include "compiler/gradient/tape.hpp"
#include "compiler/gradient/transpose.hpp"

namespace arrayjit::compiler {

/// The derivatives of a loss by the arrays of a program, at the point that the backward pass has come back to. Each
/// function appends to that pass.
class Adjoints {
public:
  explicit Adjoints(Program& program) : program_(&program) {}

  /// The arrays that depend on what the derivatives are taken by. No other has an adjoint.
  Arrays varied;
  /// For each array that a loop is replayed in, the one that it stands for.
  std::map<ArrayId, ArrayId> originals;
  /// For each original array, the one that holds its adjoint. Any other's is zero.
  std::map<ArrayId, ArrayId> held;

  ArrayId original(ArrayId array) const { return originals.contains(array) ? originals.at(array) : array; }
  bool is_varied(ArrayId array) const { return varied.contains(original(array)); }
  bool has(ArrayId array) const { return held.contains(original(array)); }

  /// The array that holds an adjoint, even if that is zero.
  ArrayId stored(ArrayId array, Block& backward);
  /// Adds `term` to the adjoint of an element, at each of the points.
  void add(ArrayId array, const std::vector<ExprId>& subscripts, ExprId term, const Points& points, Block& backward);
  /// Moves these adjoints to these arrays.
  void settle(const std::map<ArrayId, ArrayId>& places, Block& backward);

private:
  ArrayId add_array_for(ArrayId array);

  Program* program_;
};

/// Takes the adjoints from after a statement to before it. The statement may come to use values that `tape` saves for
/// the backward pass.
void reverse_statement(Statement& statement, Tape& tape, Adjoints& adjoints, Block& backward);

/// The same for any node but a `while`. With `is_last`, nothing will use what the node itself computes.
void reverse_node(Node& node, Tape& tape, Adjoints& adjoints, Block& backward, bool is_last = false);

/// Thrown where the backward pass would have to go through a `while`.
struct ThroughWhile {};

/// The arrays whose values some nodes use. What is only the model of a surrogate does not count.
Arrays values_used(const Program& program, std::span<const Node> nodes);

}  // namespace arrayjit::compiler
