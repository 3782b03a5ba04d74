#pragma once

#include <functional>
#include <map>
#include <vector>

#include "language/ir/program.hpp"

/// Walking and rewriting expressions.
namespace arrayjit::language {

std::vector<IndexId> bound_indices(const Program& program, ExprId reduction);

/// Calls `enter` once for each distinct subexpression, parents first. It returns whether to go on to the operands.
void visit(const Program& program, ExprId root, const std::function<bool(ExprId)>& enter);
/// The same, for a statement's guard, its value, and then the subscripts of its target.
void visit(const Program& program, const Statement& statement, const std::function<bool(ExprId)>& enter);

/// Whether an index has so many values that only the type of a scalar can be what bounds it.
bool is_beyond_any_axis(const Program& program, IndexId index);

/// Whether an expression loads anything.
bool reads_arrays(const Program& program, ExprId root);

/// Rebuilds an expression from the leaves up, passing each node through `rule`.
ExprId rewrite(Program& program, ExprId root, const std::function<ExprId(ExprId)>& rule);
void rewrite(Program& program, Statement& statement, const std::function<ExprId(ExprId)>& rule);
/// Replaces whole subexpressions, and does not look inside what replaces them.
ExprId replace(Program& program, ExprId root, std::map<ExprId, ExprId> replacements);
/// The same in a statement's value and in its subscripts, which the value of a colliding update holds again.
void replace(Program& program, Statement& statement, std::map<ExprId, ExprId> replacements);
/// Gives values to free indices. Bound ones are renamed, so that none is captured.
ExprId substitute(Program& program, ExprId root, const std::map<IndexId, ExprId>& values);

}  // namespace arrayjit::language
