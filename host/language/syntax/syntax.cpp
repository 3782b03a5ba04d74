#include "language/syntax/syntax.hpp"

#include <algorithm>

#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// Goes down in a loop, where the destructor would recurse.
void dismantle(Term& term) {
  while (!term.operands.empty()) {
    std::vector<Term> inner = std::move(term.operands.back().operands);
    term.operands.pop_back();
    std::move(inner.begin(), inner.end(), std::back_inserter(term.operands));
  }
}

void dismantle(std::vector<Declaration>& declarations) {
  for (Declaration& declaration : declarations) {
    for (Term& size : declaration.shape) dismantle(size);
    if (declaration.value) dismantle(*declaration.value);
  }
}

void destroy(Syntax* syntax) {
  dismantle(syntax->declarations);
  for (RoutineSyntax& routine : syntax->routines) {
    for_each_written(routine.body, [](StatementSyntax& statement) {
      if (auto* call = std::get_if<Call>(&statement)) dismantle(call->parameters);
    });
    for_each_assignment(routine.body, [](Assignment& assignment) {
      dismantle(assignment.target);
      dismantle(assignment.value);
    });
  }
  delete syntax;
}

}  // namespace

std::shared_ptr<const Syntax> shared(Syntax syntax) { return {new Syntax(std::move(syntax)), destroy}; }

Location start_of(const Term& term) {
  const auto written_at = [](const Term& part) { return part.stands_at.value_or(part.place); };
  const Term* first = &term;
  while (!first->stands_at && !first->operands.empty()) {
    const Location inner = written_at(first->operands[0]);
    if (inner.call != first->place.call || inner.offset >= first->place.offset) break;
    first = first->operands.data();
  }
  return written_at(*first);
}

std::set<std::string> targets_of(const BlockSyntax& block) {
  std::set<std::string> names;
  for_each_assignment(block, [&](const Assignment& assignment) {
    if (assignment.target.kind != Term::Kind::literal) names.insert(assignment.target.name);
  });
  return names;
}

void check_name(const Source& source, Location place, std::string_view name) {
  if (name.size() > max_name_bytes) fail(source, place, "a name may have up to {} bytes", max_name_bytes);
}

void check_rank(const Source& source, Location place, const std::string& name, std::size_t rank) {
  if (rank > max_rank) fail(source, place, "{} has {} axes; an array may have up to {}", name, rank, max_rank);
}

}  // namespace arrayjit::language
