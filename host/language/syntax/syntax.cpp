#include "language/syntax/syntax.hpp"

#include <algorithm>

#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// Goes down the deepest branch in a loop, where the destructor would recurse.
void dismantle(Term& term) {
  std::vector<Term> operands = std::move(term.operands);
  while (!operands.empty()) {
    const auto deepest = std::max_element(operands.begin(), operands.end(),
                                          [](const Term& a, const Term& b) { return a.depth < b.depth; });
    std::vector<Term> next = std::move(deepest->operands);
    for (Term& operand : operands) dismantle(operand);
    operands = std::move(next);
  }
}

void destroy(Syntax* syntax) {
  for (Declaration& declaration : syntax->declarations) {
    for (Term& size : declaration.shape) dismantle(size);
    if (declaration.value) dismantle(*declaration.value);
  }
  for (RoutineSyntax& routine : syntax->routines) {
    for (Assignment& assignment : routine.assignments) {
      dismantle(assignment.target);
      dismantle(assignment.value);
    }
  }
  delete syntax;
}

}  // namespace

std::shared_ptr<const Syntax> shared(Syntax syntax) { return {new Syntax(std::move(syntax)), destroy}; }

Term compound(const Source& source, Term::Kind kind, Location place, std::string name, std::vector<Term> operands) {
  Term term{kind, place, std::move(name), std::move(operands)};
  for (const Term& operand : term.operands) term.depth = std::max(term.depth, operand.depth + 1);
  if (term.depth > max_depth) {
    fail(source, place, "this expression is more than {} operations deep; split it into several statements", max_depth);
  }
  return term;
}

Location start_of(const Term& term) {
  const Term* first = &term;
  while (!first->operands.empty() && first->operands[0].place.offset < first->place.offset) {
    first = first->operands.data();
  }
  return first->place;
}

void check_rank(const Source& source, Location place, const std::string& name, std::size_t rank) {
  if (rank > max_rank) fail(source, place, "{} has {} axes; an array may have up to {}", name, rank, max_rank);
}

}  // namespace arrayjit::language
