#pragma once

#include <functional>
#include <map>

#include "compiler/order/ordering.hpp"

namespace arrayjit::compiler::order {

/// By their results. Among the statements, each has a *stand-in* that reads and writes the arrays that it does. Just
/// before that is the statement that defines its keys.
using Orderings = std::map<ArrayId, Ordering>;

/// Formulas of the rows.
struct Ranked {
  ExprId key;
  ExprId position = {};  ///< If keys are paired: an i64, which is rubbish unless the rank is below the limit.
};

/// Gives the record of any rank in a window. For other ranks it is rubbish, but safe to compute.
using Ranks = std::function<Ranked(ExprId rank)>;

/// Finds ranks by formulas where that is quicker, and otherwise by orderings. It appends what they need to `output`.
class Ranker {
public:
  Ranker(Program& program, const Target& target, std::string name, Statements& output, Orderings& orderings)
      : program_(program), target_(target), name_(std::move(name)), output_(output), orderings_(orderings) {}

  Ranks find(const Keys& keys, const Window& window);

private:
  bool suits_network(const Keys& keys, const Window& window) const;
  bool suits_counting(const Keys& keys, const Window& window) const;
  Ranks by_network(const Keys& keys, const Window& window);
  Ranks from_the_top(const Keys& keys, const Window& window);
  Ranks by_counting(const Keys& keys, const Window& window);
  Ranks by_least_of_blocks(const Keys& keys, const Window& window);
  Ranks by_kernel(const Keys& keys, const Window& window);

  /// The highest number of so many bits, from `least` up, that at most `rank` of the keys precede.
  ExprId search(const Keys& keys, const Indices& results, ExprId rank, ExprId least, int bits,
                const std::function<ExprId(ExprId)>& precedes);
  /// Gives the load of a new intermediate.
  ExprId define(const std::string& part, const Indices& indices, ExprId value, std::optional<MemoryMode> mode = {});
  ExprId at(ExprId formula, IndexId index, ExprId value) { return substitute(program_, formula, {{index, value}}); }
  /// The highest key where `position` is past the limit.
  ExprId padded(const Keys& keys, ExprId key, ExprId position);
  ExprId place_in(const Window& window, ExprId rank);
  std::int64_t extent_of(const Keys& keys) const { return program_.indices[keys.index].extent; }

  Program& program_;
  const Target& target_;
  std::string name_;
  Statements& output_;
  Orderings& orderings_;
};

}  // namespace arrayjit::compiler::order
