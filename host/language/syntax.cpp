#include "language/syntax.hpp"

#include <algorithm>

#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {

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
