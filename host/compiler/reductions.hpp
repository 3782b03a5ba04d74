#pragma once

#include "compiler/expressions.hpp"

/// What is true of a reduction on every target. A *term* is its body at one value of the bound indices, and a *partial
/// result* is what some of the terms come to: a tuple, such as an extreme and where it was found.
namespace arrayjit::compiler {

/// The operation that combines two terms. For the arg- forms, the one that finds the extreme.
Op combining_op(Reducer reducer);
/// The product in a term that is one, or that is `where(condition, product, 0)`, as past a limit. It has all of
/// the term's indices, so no schedule computes it apart.
std::optional<ExprId> product_in(const Program& program, ExprId term);

/// The parts of a sum that `is_centred`.
struct Deviations {
  ExprId term;
  ExprId mean;
  ExprId square;     ///< Of the difference between those.
  ExprId uncentred;  ///< The same, with zero for the mean.
};
std::optional<Deviations> deviations_in(Program& program, ExprId reduction);

/// The types of a partial result. A position is as narrow as will do, so as to fill the same lanes as its value.
std::vector<DType> partial_types(const Program& program, ExprId reduction);
/// Memory for partial results: a load for each part.
using PartialPlace = std::vector<ExprId>;
/// What a reduction comes to, once all of its terms are in `place`.
ExprId result_in(Program& program, const PartialPlace& place);

/// The bound indices, outermost first, for a reduction with `body` in place of its own.
Indices order_of_terms(const Program& program, ExprId reduction, ExprId body);

bool has_constant_limits(const Program& program, ExprId reduction);
/// Whether an expression is a sum, with constant limits.
bool is_plain_sum(const Program& program, ExprId id);
/// The same kind of reduction over other terms, fused if this one is.
ExprId with_terms(Program& program, ExprId reduction, std::span<const Binding> bindings, ExprId body);

/// How many of `steps` make a subtotal, if there are more than a float sum should take in one after another. It is then
/// a sum of sums, whose error grows with the logarithm of its length.
std::optional<std::int64_t> steps_in_subtotal(const Program& program, ExprId reduction, double steps,
                                              std::int64_t most_in_series);

/// The parts of a body that change from term to term.
struct TermParts {
  std::vector<ExprId> operands;  ///< Accesses, and the largest formulas of them that several results share.
  double operations = 0;         ///< The cost of all the rest.
};

/// Reductions that are not inside a shared formula are left to find their own operands.
TermParts parts_of_term(const Program& program, ExprId body, const Indices& bound,
                        const std::function<bool(ExprId)>& is_shared);
/// Only the operands that are shared.
std::vector<ExprId> shared_operands(const Program& program, ExprId reduction,
                                    const std::function<bool(ExprId)>& is_shared);

}  // namespace arrayjit::compiler
