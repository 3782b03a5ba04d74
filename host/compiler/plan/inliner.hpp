#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compiler/cost.hpp"

/// How a formula takes the place of an intermediate. `inline.cpp` and `recompute.cpp` decide when.
namespace arrayjit::compiler {

/// The most that a formula may have where the alternative is to store far too much, or to refuse.
constexpr std::size_t most_recomputed_nodes = 1024;

/// The elements of the largest input or output.
double data_size(const Program& program);
/// An intermediate with more elements than this dwarfs the program's own data.
double oversize_of(const Program& program);
/// Any machine has room for this many.
constexpr double least_oversize = 4e6;

struct Use {
  std::size_t statement;
  ExprId load;
  double evaluations;
};

class Inliner {
public:
  Inliner(Program& program, Statements& statements);

  /// The uses of a statement's target, if its formula may stand in for all of them.
  std::optional<std::vector<Use>> uses_of(std::size_t at);
  /// Leaves statement `at` in its place, with no readers.
  void inline_into(std::size_t at, const std::vector<Use>& uses);

private:
  /// Whether this is the only write to an intermediate, and gives each element by a formula of its subscripts.
  bool is_definition(const Statement& statement);
  /// Whether an array that statement `at` reads is written after it and before statement `until`.
  bool inputs_change(std::size_t at, std::size_t until);
  void find_uses(ExprId root, ArrayId array, std::size_t statement, double evaluations, std::vector<Use>& uses) const;

  Program& program_;
  Statements& statements_;
  std::map<ArrayId, std::vector<std::size_t>> writers_;
  std::map<ArrayId, std::set<std::size_t>> readers_;
  std::vector<bool> is_long_;  ///< For each statement.
};

}  // namespace arrayjit::compiler
