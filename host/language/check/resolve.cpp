#include "language/check/resolve.hpp"

#include <limits>
#include <numbers>
#include <set>

#include "language/check/functions.hpp"
#include "language/check/resolve_terms.hpp"
#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// Every name in a shape, in the default of a size or in the limit of a run-time index is a size.
class SizeCollector {
public:
  explicit SizeCollector(Syntax& syntax) : syntax_(syntax) {}

  void declaration(Declaration& declaration) {
    if (declaration.kind == Declaration::Kind::size) mention(declaration.name, declaration.place);
    check_rank(*syntax_.source, declaration.place, declaration.name, declaration.shape.size());
    for (Term& extent : declaration.shape) size(extent);
    if (!declaration.is_array() && declaration.value) size(*declaration.value);
  }

  void mention(const std::string& name, Location place) {
    if (!seen_.insert(name).second) return;
    if (seen_.size() > max_sizes) fail(*syntax_.source, place, "a program may have up to {} sizes", max_sizes);
    syntax_.sizes.push_back({name, place});
  }

private:
  void size(Term& term) {
    if (term.kind == Term::Kind::name && term.operands.empty()) {
      term.kind = Term::Kind::size;
      return mention(term.name, term.place);
    }
    const bool is_whole = term.kind == Term::Kind::literal && std::holds_alternative<std::int64_t>(term.value);
    const bool is_arithmetic =
        term.kind == Term::Kind::call &&
        (term.name == "+" || term.name == "-" || term.name == "*" || term.name == "//" || term.name == "**");
    if (!is_whole && !is_arithmetic)
      fail(*syntax_.source, term.place, "a size is made of whole numbers, size names and + - * // **");
    for (Term& operand : term.operands) size(operand);
  }

  Syntax& syntax_;
  std::set<std::string> seen_;
};

void resolve_defaults(const Names& names, Syntax& syntax) {
  for (Declaration& array : syntax.declarations) {
    if (!array.is_array() || !array.value) continue;
    if (array.kind != Declaration::Kind::in || !array.type || !array.shape.empty()) {
      fail(*syntax.source, start_of(*array.value),
           "only a scalar input with a type can have a default, as in 'in {}: f32 = 1'", array.name);
    }
    resolve_default(names, *array.value);
  }
}

void resolve_block(const Syntax& program, Names& names, BlockSyntax& block);

void resolve_control(const Syntax& program, Names& names, Control& control) {
  const std::size_t outer_loops = names.loops;
  if (control.kind != Control::Kind::branch) ++names.loops;
  resolve_head(names, control.head);
  if (control.kind == Control::Kind::for_loop) names.begin_counter(control.head.value);
  resolve_block(program, names, control.body);
  resolve_block(program, names, control.otherwise);
  if (control.kind == Control::Kind::for_loop) names.end_counter(control.head.value);
  names.loops = outer_loops;
}

void resolve_block(const Syntax& program, Names& names, BlockSyntax& block) {
  for (StatementSyntax& statement : block) {
    if (auto* assignment = std::get_if<Assignment>(&statement)) {
      resolve_assignment(names, *assignment);
      names.record_write(assignment->target);
    } else if (auto* call = std::get_if<Call>(&statement)) {
      resolve_call(names, program.functions[call->head.value.slot], *call);
      for (const Assignment& result : call->results) names.record_write(result.target);
    } else {
      resolve_control(program, names, std::get<Control>(statement));
    }
  }
}

/// The names in the types of a function's parameters are its own sizes, unless the program declares them with `size`.
/// Any other name in one of its shapes is a size of the program.
void collect_sizes(Syntax& program) {
  SizeCollector sizes(program);
  std::set<std::string> declared;
  for (Declaration& declaration : program.declarations) {
    sizes.declaration(declaration);
    if (declaration.kind == Declaration::Kind::size) declared.insert(declaration.name);
  }
  for (FunctionSyntax& function : program.functions) {
    Syntax& scope = function.scope;
    SizeCollector own(scope);
    std::size_t of_parameters = 0;
    for (Declaration& declaration : scope.declarations) {
      own.declaration(declaration);
      if (declaration.is_input()) of_parameters = scope.sizes.size();
    }
    for (std::size_t i = 0; i < scope.sizes.size(); ++i) {
      const Mention& size = scope.sizes[i];
      if (i >= of_parameters) sizes.mention(size.name, size.place);
      if (i < of_parameters && !declared.contains(size.name)) function.own_sizes.push_back(size);
    }
  }
}

void resolve_function(const Syntax& program, const Names& outside, FunctionSyntax& function) {
  RoutineSyntax& routine = function.scope.routines[0];
  Names names(function.scope, &outside);
  resolve_defaults(names, function.scope);
  names.begin_routine(routine);
  function.is_formula() ? resolve_formula(names, std::get<Assignment>(routine.body[0]))
                        : resolve_block(program, names, routine.body);
  names.check_results();
}

}  // namespace

std::optional<Literal> constant_named(std::string_view name) {
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (name == "pi") return std::numbers::pi;
  if (name == "true" || name == "false") return name == "true";
  return std::nullopt;
}

std::shared_ptr<const Syntax> resolve(Syntax syntax) {
  const Source& source = *syntax.source;
  collect_sizes(syntax);
  find_calls(syntax);

  Names names(syntax);
  resolve_defaults(names, syntax);
  for (FunctionSyntax& function : syntax.functions) resolve_function(syntax, names, function);
  std::set<std::string> routines;
  for (RoutineSyntax& routine : syntax.routines) {
    if (!routines.insert(routine.name).second)
      fail(source, routine.place, "there is already a routine {}", routine.name);
    names.begin_routine(routine);
    resolve_block(syntax, names, routine.body);
  }
  names.check_results();
  if (!syntax.functions.empty()) expand_calls(syntax);
  return shared(std::move(syntax));
}

}  // namespace arrayjit::language
