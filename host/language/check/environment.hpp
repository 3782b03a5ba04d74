#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "language/check/numbers.hpp"
#include "language/check/recurrences.hpp"
#include "language/check/sizes.hpp"

namespace arrayjit::language {

/// The arrays whose first assignments gave them types too narrow for their later ones. Statements before those were
/// checked with the wrong type, so the program is checked again, starting from these.
struct Widenings {
  std::map<ArrayId, DType> types;
  std::optional<Mention> latest;  ///< In this pass.
};

/// What names stand for once the data is known. Adds arrays, run-time indices and routines to a program.
class Environment {
public:
  /// All four must outlive this.
  Environment(const Syntax& syntax, const Signature& signature, Program& program, Widenings& widenings);

  Program& program() const { return program_; }
  Numbers& numbers() { return numbers_; }
  Recurrences& recurrences() { return recurrences_; }
  std::int64_t size(const std::string& name) const { return sizes_.at(name); }
  Sizes& sizes() { return sizes_; }
  RunIndexId run_index(const std::string& name) const { return run_indices_.at(name); }

  /// Starts a routine in the program, and forgets the intermediates of the last.
  void begin_routine(const std::string& name);

  /// The innermost block that is open.
  Block& block() { return block_at(open_.size()); }
  void add(Node node) { block().push_back(std::move(node)); }

  /// Until `end_call`, the arrays whose names start with `prefix` are a call's own, and start as zeros in this block.
  void begin_call(const std::string& prefix) { calls_.emplace_back(prefix, open_.size()); }
  void end_call() { calls_.pop_back(); }

  /// Gives the block that `fill` adds to, which may be run any number of times, or none. Whenever it starts, `facts`
  /// hold, and the arrays called `changing` may have other values than those that the statements so far gave them.
  Block nested(const std::set<std::string>& changing, std::vector<ExprId> facts, const std::function<void()>& fill);

  /// What holds in the blocks that are open. It has at least one bool for each.
  const std::vector<ExprId>& facts() const { return facts_; }

  /// The variables of the loops that are open.
  std::map<std::string, CounterId>& counters() { return counters_; }

  /// Nothing if the array is yet to get its type and shape from an assignment.
  std::optional<ArrayId> find_array(const std::string& name);
  bool has_declared_type(const std::string& name) const { return typed_.contains(name); }
  /// Gives an array its type and shape. Errors point at `place`.
  ArrayId define_array(const std::string& name, DType type, Shape shape, Location place);
  /// Gives an array a wider type, for the assignment at `place`.
  void widen(ArrayId array, DType type, Location place);
  /// The scalars of this routine that have no declared type, and have so far been assigned only a constant.
  std::map<ArrayId, Constant>& named_constants() { return named_constants_; }
  /// Whether a `grad` is taken by an array of this name, which then cannot be folded away as a constant.
  bool is_differentiated(const std::string& name) const { return differentiated_.contains(name); }

  /// Sets the array to zeros, ahead of any block that is open in its routine or call, unless it has values already.
  void ensure_values(ArrayId array);
  /// Notes that the next statement sets every element.
  void overwrite(ArrayId array) { open_.size() == depth_of(array) ? void(take_unset(array)) : ensure_values(array); }

private:
  void declare(const Declaration& declaration, const Signature& signature);
  ArrayId define_declared(const Declaration& array);
  Block& block_at(std::size_t depth) { return depth == 0 ? program_.routines.back().body : open_[depth - 1]; }
  /// How many blocks are around the routine or the call that an array belongs to.
  std::size_t depth_of(ArrayId array) const;
  /// Whether this is the first statement to touch the array.
  bool take_unset(ArrayId array);

  Program& program_;
  Widenings& widenings_;
  Numbers numbers_;
  Recurrences recurrences_;
  Sizes sizes_;
  std::map<std::string, RunIndexId> run_indices_;
  std::map<std::string, CounterId> counters_;
  std::vector<Block> open_;                                 ///< Outermost first.
  std::vector<std::pair<std::string, std::size_t>> calls_;  ///< The prefix and depth of each that is open.
  std::vector<ExprId> facts_;
  std::map<std::string, const Declaration*> typed_;
  std::map<std::string, ArrayId> parameters_;
  std::map<std::string, ArrayId> intermediates_;
  std::map<ArrayId, Constant> named_constants_;
  std::set<std::string> differentiated_;
  std::set<ArrayId> undefined_;  ///< Parameters that hold their place in the program, but have no type yet.
  std::set<ArrayId> unset_;      ///< Arrays that no statement has touched.
};

}  // namespace arrayjit::language
