#pragma once

#include "compiler/expressions.hpp"

/// Estimates, for weighing one plan or schedule against another.
namespace arrayjit::compiler {

/// About how many instructions an operation on `type` takes.
int operation_cost(Op op, DType type);
/// About how many instructions an operation takes, its operands aside. Zero for anything but an operation.
double own_cost(const Program& program, ExprId id);
/// About how many instructions one evaluation takes.
double cost_of(const Program& program, ExprId root);
/// About how many instructions it takes to write down.
double code_size(const Program& program, ExprId root);
double work_of(const Program& program, const Statement& statement);

/// An expression that costs no more than this is quicker to compute again than to fetch from a distant cache.
constexpr double cheap_cost = 16;

}  // namespace arrayjit::compiler
