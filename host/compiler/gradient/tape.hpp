#pragma once

#include "compiler/control/flow.hpp"
#include "compiler/target.hpp"
#include "compiler/transform/real.hpp"

/// Keeping the values of the forward pass that the backward pass needs.
namespace arrayjit::compiler {

/// An axis along which each round of a loop has its own copy.
struct RoundAxis {
  std::int64_t rounds;
  ExprId forward;   ///< The position of the round in hand.
  ExprId backward;  ///< The same, from values that the backward pass has.
};

/// What is known of one block as the backward pass is made, from its last node to its first. It only offers copies:
/// those that nothing reads in the end are dead statements.
class Tape {
public:
  /// For a block whose arrays change only within it. `copies` gets each array that holds saved values.
  Tape(Program& program, const Target& target, Arrays& copies) : program_(program), target_(target), copies_(copies) {}
  /// For a body of the node in hand of `outer`. A branch has no axis.
  Tape(Tape& outer, Arrays written, std::optional<RoundAxis> axis);

  Program& program() const { return program_; }
  const Target& target() const { return target_; }

  /// Moves on to the node before, which writes these arrays.
  void step_back(const Arrays& written);
  /// The statements that must run just ahead of the node in hand.
  Statements& saves() { return saves_; }
  /// And those that must run just after it.
  Statements& later_saves() { return later_saves_; }

  /// Elements of an array that has been saved, or has no need to be: its first subscripts.
  struct Place {
    ArrayId array;
    std::vector<ExprId> leading = {};

    ExprId at(Program& program, const std::vector<ExprId>& subscripts) const;
  };

  /// Where an array is to be found as it was before the node in hand, if that takes no new copy.
  std::optional<Place> find(ArrayId array) const;
  /// Likewise, with a copy if need be.
  Place save_whole(ArrayId array);
  /// The same, ahead of `step_back`, for an array as the next node leaves it.
  Place save_result(ArrayId array);
  /// How many elements `save_whole` copies, for each time that the node in hand is run.
  double cost_of_whole(ArrayId array) const;
  /// Saves a value at each point of its indices. Gives its load for the forward pass, and then for the backward one.
  std::pair<ExprId, ExprId> save(const std::string& name, ExprId value);

  /// The arrays whose writes the backward pass takes back one by one, each with the copy in which it does so.
  std::map<ArrayId, ArrayId>& undone() { return undone_; }

  Arrays& copies() const { return copies_; }
  /// For a block that is run again inside the backward pass.
  Tape afresh() const { return {program_, target_, copies_}; }
  /// How many times the block is run for one backward pass, at most.
  double runs() const;

private:
  std::pair<Place, Place> add_copy(const std::string& name, DType type, const Shape& shape);

  Program& program_;
  const Target& target_;
  Arrays& copies_;
  Tape* outer_ = nullptr;
  std::vector<RoundAxis> axes_;
  Arrays overwritten_;  ///< By the node in hand, by later ones, or by later rounds.
  std::map<ArrayId, Place> whole_;
  std::map<ArrayId, ArrayId> undone_;
  Statements saves_;
  Statements later_saves_;
};

/// The values of the parts of one statement or head, as expressions that the backward pass may use. They have no
/// checks.
class Recall {
public:
  /// `roots` hold all the loads that will be asked for. Nothing is saved over a `sparse` index.
  Recall(Tape& tape, std::string name, const std::vector<ExprId>& roots, Indices sparse = {});

  const std::string& name() const { return name_; }
  Real operator()(ExprId id) { return {program_, recall(id)}; }
  void know(ExprId id, ExprId value) { values_[id] = value; }

  /// Saves what a statement overwrites, and gives the statement that puts it back in `copy`.
  Statement undoing(Statement statement, ArrayId copy);
  /// Makes a forward statement and its saves use the reductions that are saved in these arrays, and not compute them
  /// again.
  void share_reductions(Statement& statement, const Arrays& used);

private:
  void load_saved_reductions(Statement& statement, const Arrays& used) const;
  ExprId recall(ExprId id);
  ExprId recall_anew(ExprId id);

  Tape& tape_;
  Program& program_;
  std::string name_;
  Indices sparse_;
  std::map<ArrayId, double> elements_read_;
  std::map<ExprId, ExprId> values_;
  std::map<ExprId, ExprId> saved_reductions_;  ///< Each with its load in the forward pass.
};

}  // namespace arrayjit::compiler
