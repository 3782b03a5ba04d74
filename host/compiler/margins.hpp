#pragma once

#include <set>

#include "compiler/expressions.hpp"

/// Masks that say ranges, in the form that lets whole tiles be left out.
namespace arrayjit::compiler {

/// Sums of i64 that are far from overflowing, such as `i - j` for `j <= i`. They *hold* where none is negative.
using Margins = std::set<ExprId>;

/// Margins that hold wherever `condition` is `holds`. Those of a single comparison, if it has any, hold nowhere else.
Margins margins_of(Program& program, ExprId condition, bool holds = true);
/// The same with values for some of their indices, and without those that then always hold.
Margins substitute(Program& program, const Margins& margins, const std::map<IndexId, ExprId>& values);
/// Those that use none of `indices`.
Margins apart_from(const Program& program, Margins margins, const Indices& indices);
/// Without those that fail only in a thin border, as a padding's do, where testing tiles would save nothing.
Margins worth_testing(const Program& program, Margins margins);
ExprId all_hold(Program& program, const Margins& margins);

/// For each part of `root`, margins that hold wherever its value matters, given those for the whole.
std::map<ExprId, Margins> margins_around(Program& program, ExprId root, const Margins& of_root = {});

/// Where these do not hold, a reduction's terms may be left out. They may also be taken in, so unless a mask in the
/// body says the same, their operands must be right.
Margins margins_of_terms(Program& program, ExprId reduction);
/// A reduction over one index with leave to start late, which it has as one more operand.
ExprId with_start(Program& program, Expr reduction, ExprId start);
std::optional<ExprId> start_of(const Program& program, ExprId reduction);

/// The values of an index at which some margins may hold. Either side may lie outside its extent.
struct Stretch {
  IndexId index;
  std::optional<ExprId> start = {};
  std::optional<ExprId> end = {};

  /// A window of constant width around it, which moves evenly with other indices.
  struct Band {
    ExprId start;
    std::int64_t width;
    bool operator==(const Band&) const = default;
  };
  std::optional<Band> band = {};

  bool operator==(const Stretch&) const = default;
};

/// Whether a margin is a bound on `index`.
bool bounds(const Program& program, ExprId margin, IndexId index);
/// Nothing if no margin bounds it.
std::optional<Stretch> stretch_of(Program& program, const Margins& margins, IndexId index);
/// Those of the indices of a reduction that have one, outermost first. None uses an index further in.
std::vector<Stretch> stretches_of_terms(Program& program, ExprId reduction);

}  // namespace arrayjit::compiler
