#include "language/check/functions.hpp"

#include "language/check/builtins.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {
namespace {

using FunctionSlots = std::map<std::string, std::uint32_t>;

/// Goes over the program's own statements, or those of one function.
class CallFinder {
public:
  /// The first `visible` functions may be called.
  CallFinder(const Syntax& program, const FunctionSlots& slots, std::size_t visible, Syntax& scope)
      : program_(program), source_(*program.source), slots_(slots), visible_(visible), scope_(scope) {
    for (Declaration& declaration : scope.declarations) {
      if (declaration.is_array() && declaration.value) term(*declaration.value);
    }
    for (RoutineSyntax& routine : scope.routines)
      for_each_written(routine.body, [&](StatementSyntax& written) { statement(written); });
  }

  std::optional<std::size_t> rank_of(const Declaration& array) const {
    if (array.type) return array.shape.size();
    if (scope_.subscripts.contains(array.name)) return scope_.subscripts.at(array.name);
    return used_.contains(array.name) ? std::optional<std::size_t>(0) : std::nullopt;
  }

private:
  void statement(StatementSyntax& statement) {
    if (auto* control = std::get_if<Control>(&statement)) return term(control->head.value);
    if (auto* assignment = std::get_if<Assignment>(&statement)) {
      const FunctionSyntax* function = callee(assignment->value);
      if (function == nullptr || function->is_formula() || assignment->target.name.empty()) {
        term(assignment->target);
        return term(assignment->value);
      }
      const Term nothing{Term::Kind::literal, assignment->target.place};
      Call made{{nothing, "", std::exchange(assignment->value, nothing)}, {}, {}};
      made.results.push_back(std::move(*assignment));
      statement = std::move(made);
    }
    call(std::get<Call>(statement));
  }

  void call(Call& call) {
    Term& called = call.head.value;
    const FunctionSyntax* function = callee(called);
    if (function == nullptr && called.kind == Term::Kind::call) check_call(source_, called);
    if (function == nullptr || function->is_formula())
      fail(source_, start_of(called),
           "only a function with statements gives several results: def f(x) -> q, r {{ ... }}");
    if (call.results.size() != function->result_ranks.size()) {
      fail(source_, called.place, "{} gives {}, not {}", called.name,
           counted(function->result_ranks.size(), "result", "results"), call.results.size());
    }
    for (std::size_t i = 0; i < call.results.size(); ++i) use(call.results[i].target, function->result_ranks[i]);
    for (std::size_t i = 0; i < called.operands.size(); ++i) {
      Term& argument = called.operands[i];
      const bool is_named = argument.kind == Term::Kind::name || argument.kind == Term::Kind::element;
      is_named ? use(argument, function->parameter_ranks[i]) : term(argument);
    }
  }

  /// Notes an array that has `more` axes after its subscripts. With no number, it is passed and ignored.
  void use(Term& array, std::optional<std::size_t> more) {
    if (more) used_.insert(array.name);
    if (more && array.operands.size() + *more > 0) scope_.subscripts.emplace(array.name, array.operands.size() + *more);
    for (Term& subscript : array.operands) term(subscript);
  }

  void term(Term& written) {
    if (written.kind == Term::Kind::element || (written.kind == Term::Kind::name && written.operands.empty()))
      return use(written, 0);
    if (const FunctionSyntax* function = callee(written)) {
      if (!function->is_formula()) {
        fail(source_, written.place, "{0} has statements, so its call is the whole right side of one: y = {0}(...)",
             written.name);
      }
      written.kind = Term::Kind::formula;
    }
    for (Term& operand : written.operands) term(operand);
  }

  /// The program's function that a term calls, if any, which is noted in its slot.
  const FunctionSyntax* callee(Term& call) const {
    const auto found = slots_.find(call.name);
    if (call.kind != Term::Kind::call || found == slots_.end()) return nullptr;
    call.slot = found->second;
    if (call.slot == visible_)
      fail(source_, call.place, "{} calls itself; there is no recursion, so use a loop", call.name);
    if (call.slot > visible_) {
      if (is_function(call.name)) return nullptr;
      fail(source_, call.place, "{} comes later; there is no recursion, so a function may call only those before it",
           call.name);
    }
    const FunctionSyntax& function = program_.functions[call.slot];
    if (call.operands.size() != function.parameter_ranks.size()) {
      fail(source_, call.place, "{} takes {}, not {}", call.name,
           counted(function.parameter_ranks.size(), "argument", "arguments"), call.operands.size());
    }
    return &function;
  }

  const Syntax& program_;
  const Source& source_;
  const FunctionSlots& slots_;
  std::size_t visible_;
  Syntax& scope_;
  std::set<std::string> used_;
};

/// `tmp y: f32[N]` in a body gives its type to the result y.
void merge_results(Syntax& scope) {
  std::map<std::string, std::size_t> untyped;
  std::vector<Declaration> merged;
  for (Declaration& declared : scope.declarations) {
    if (declared.kind == Declaration::Kind::out && !declared.type) untyped[declared.name] = merged.size();
    if (declared.kind == Declaration::Kind::tmp && untyped.contains(declared.name)) {
      declared.kind = Declaration::Kind::out;
      Declaration& result = merged[untyped.extract(declared.name).mapped()];
      result = std::move(declared);
    } else {
      merged.push_back(std::move(declared));
    }
  }
  scope.declarations = std::move(merged);
}

void refuse_array_parameters(const FunctionSyntax& formula) {
  for (std::size_t i = 0; i < formula.parameter_ranks.size(); ++i) {
    if (formula.parameter_ranks[i].value_or(0) == 0) continue;
    fail(*formula.scope.source, formula.parameter(i).place,
         "{} has axes, but a formula takes only values; for arrays, write def {}(...) -> y {{ y = ... }}",
         formula.parameter(i).name, formula.name());
  }
}

}  // namespace

void find_calls(Syntax& syntax) {
  FunctionSlots slots;
  for (const FunctionSyntax& function : syntax.functions) {
    if (slots.emplace(function.name(), slots.size()).second) continue;
    fail(*syntax.source, function.scope.routines[0].place, "there is already a function {}", function.name());
  }
  for (FunctionSyntax& function : syntax.functions) {
    merge_results(function.scope);
    const CallFinder finder(syntax, slots, slots[function.name()], function.scope);
    for (const Declaration& declared : function.scope.declarations) {
      if (declared.kind == Declaration::Kind::in) function.parameter_ranks.push_back(finder.rank_of(declared));
      if (declared.kind == Declaration::Kind::out)
        function.result_ranks.push_back(finder.rank_of(declared).value_or(0));
    }
    if (function.is_formula()) refuse_array_parameters(function);
  }
  const CallFinder finder(syntax, slots, syntax.functions.size(), syntax);
}

}  // namespace arrayjit::language
