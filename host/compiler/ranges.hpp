#pragma once

#include "compiler/expressions.hpp"

/// Reading ranges off masks. A written lower bound is a mask too, so the two cost the same.
namespace arrayjit::compiler {

/// The values of an index from `start` to below `end`, which may be less. Neither is outside 0 to the index's extent.
struct Range {
  ExprId start;
  ExprId end;

  bool operator==(const Range&) const = default;
};

Range whole_range(Program& program, IndexId index);

/// The conditions that all hold just where `condition` is `holds`.
std::vector<ExprId> conjuncts_of(Program& program, ExprId condition, bool holds = true);

/// Nothing stands for `true`.
std::optional<ExprId> conjunction_of(Program& program, const std::vector<ExprId>& conditions);

/// Removes the conditions that only bound `index`, by values that use none of `unknown`, and gives the range that they
/// say.
Range take_range(Program& program, std::vector<ExprId>& conditions, IndexId index, const Indices& unknown = {});

/// The terms of a reduction that are not idle: `value`, wherever all the conditions hold. Its limits are among those.
struct MaskedTerms {
  ExprId value;
  std::vector<ExprId> conditions;
};

MaskedTerms masked_terms(Program& program, ExprId reduction);

}  // namespace arrayjit::compiler
