#include "language/check/resolve_terms.hpp"

#include <algorithm>
#include <span>

#include "language/check/builtins.hpp"
#include "language/check/resolve.hpp"
#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// Where a term stands, which decides what it may use.
enum class Context : std::uint8_t { value, condition, target, bound, default_value };

bool is_scalar(const Term& term) { return term.kind == Term::Kind::element && term.operands.empty(); }

/// Adds the scalars that stand alone as a subscript anywhere in `term`.
void find_scalar_subscripts(const Term& term, std::map<std::string, Location>& found) {
  for (const Term& operand : term.operands) {
    if (term.kind == Term::Kind::element && is_scalar(operand)) found.emplace(operand.name, operand.place);
    find_scalar_subscripts(operand, found);
  }
}

/// Resolves the names of one statement, or of one default.
class Resolver {
public:
  explicit Resolver(const Names& names) : source_(names.source()), names_(names) {}

  void assignment(Assignment& assignment) {
    names_.check_write(assignment);
    if (assignment.update == "min" || assignment.update == "max") reducer_ = assignment.update;
    if (assignment.update == "*") reducer_ = "prod";
    if (assignment.update.find_first_of("&|^<>") == 0) reducer_.clear();
    Term& target = assignment.target;
    check_rank(source_, target.place, target.name, target.operands.size());
    // Whole subscripts come first, since an index may shadow a constant only there.
    for (Term& subscript : target.operands) {
      if (subscript.kind == Term::Kind::name) whole_subscript(subscript);
    }
    for (Term& subscript : target.operands) {
      if (subscript.kind != Term::Kind::index) {
        term(subscript, Context::target);
      } else {
        for (Term& bound : subscript.operands) target_bound(bound, subscript);
      }
    }
    term(assignment.value, Context::value);
    if (!names_.has_values(target.name) && names_.loops == 0) refuse_scalar_indices(assignment);
    assignment.indices = std::move(indices_);
    assignment.target_indices = std::move(target_indices_);
  }

  void head(Assignment& head, Context context) {
    if (head.value.kind == Term::Kind::counter) {
      for (Term& bound : head.value.operands) term(bound, Context::bound);
    } else {
      term(head.value, context);
    }
    head.indices = std::move(indices_);
  }

  /// Gives the target of a call an index for each axis of the function's result.
  void result(Assignment& result, const FunctionSyntax& function, std::size_t which) {
    Term& target = result.target;
    for (const Term& subscript : target.operands) {
      if (subscript.kind != Term::Kind::name || names_.meaning(subscript.name)) continue;
      fail(source_, subscript.place, "{0} has statements, so it gives whole arrays; write {1} = {0}(...)",
           function.name(), target.name);
    }
    subscripts(target.operands, Context::value);
    check_rank(source_, target.place, target.name, target.operands.size() + function.result_ranks[which]);
    for (std::size_t axis = 0; axis < function.result_ranks[which]; ++axis) {
      Term index{Term::Kind::name, target.place, fmt::format("i{}", axis)};
      introduce(index, result.target_indices);
      target.add(std::move(index));
    }
    names_.check_write(result);
    result.indices = std::move(indices_);
  }

  void arguments(Assignment& head, const FunctionSyntax& function) {
    for (std::size_t i = 0; i < head.value.operands.size(); ++i) {
      Term& argument = head.value.operands[i];
      const std::optional<std::size_t> rank = function.parameter_ranks[i];
      const bool is_named = argument.kind == Term::Kind::name || argument.kind == Term::Kind::element;
      if (rank == 0U || (!rank && !(is_named && names_.is_array(argument.name)))) {
        term(argument, Context::value);
        continue;
      }
      if (!is_named || (rank && names_.meaning(argument.name) && !names_.has_axes(argument.name))) {
        fail(source_, start_of(argument), "{} of {} has {}, so it takes an array, or one with leading subscripts",
             function.parameter(i).name, function.name(), counted(*rank, "axis", "axes"));
      }
      argument.kind = Term::Kind::element;
      names_.check_read(argument);
      if (rank) names_.check_subscripts(argument, *rank);
      subscripts(argument.operands, Context::value);
    }
    head.indices = std::move(indices_);
  }

  void term(Term& term, Context context) {
    switch (term.kind) {
      case Term::Kind::name: name(term, context); break;
      case Term::Kind::element: element(term, context); break;
      case Term::Kind::call: call(term, context); break;
      case Term::Kind::formula:
        for (Term& argument : term.operands) this->term(argument, context);
        break;
      case Term::Kind::reduction: reduction(term, context); break;
      case Term::Kind::ranked:
        reduction(term.operands[0], context);
        subscripts(std::span(term.operands).subspan(1), context);
        break;
      default: break;
    }
    check_allowed(term, context);
  }

private:
  void whole_subscript(Term& term) {
    // `c[true]` means an element, as it does on the right, though `y[pi]` can only mean an index.
    if (term.operands.empty() && (term.name == "true" || term.name == "false")) return;
    if (!names_.meaning(term.name)) {
      if (!find_index(term, target_indices_)) introduce(term, target_indices_);
    } else if (!term.operands.empty()) {
      fail(source_, term.place, "{} is not an index, so it takes no range; give the index a name of its own",
           term.name);
    }
  }

  void target_bound(Term& bound, const Term& index) {
    term(bound, Context::bound);
    const auto check = [&](const auto& self, const Term& part) -> void {
      const bool is_of_target = part.kind == Term::Kind::index && std::ranges::count(target_indices_, part.slot) > 0;
      if (is_of_target && indices_[part.slot].place.offset >= index.place.offset)
        fail(source_, part.place, "the range of {} may use only the indices to its left, not {}", index.name,
             part.name);
      for (const Term& operand : part.operands) self(self, operand);
    };
    check(check, bound);
  }

  /// `y[n] = x[n] / 2` looks like a loop, but writes one element if n is a scalar.
  void refuse_scalar_indices(const Assignment& assignment) const {
    std::map<std::string, Location> left;
    std::map<std::string, Location> right;
    find_scalar_subscripts(assignment.target, left);
    find_scalar_subscripts(assignment.value, right);
    for (const auto& [scalar, place] : left) {
      if (!right.contains(scalar)) continue;
      fail(source_, place,
           "{0} is a scalar, not an index, so this would write {1} at one position only; give the index a name of its "
           "own, or if one position is meant, set {1} to zeros first",
           scalar, assignment.target.name);
    }
  }

  void name(Term& term, Context context) {
    if (!term.operands.empty()) refuse_range(term.name, term.place);
    if (find_index(term, bound_) || find_index(term, target_indices_)) return;
    const std::optional<Literal> constant = names_.is_array(term.name) ? std::nullopt : constant_named(term.name);
    if (const std::optional<Term::Kind> kind = names_.meaning(term.name)) {
      term.kind = *kind;
      if (term.kind == Term::Kind::element) names_.check_read(term);
    } else if (constant) {
      term.kind = Term::Kind::literal;
      term.value = *constant;
    } else if (context == Context::target) {
      introduce(term, target_indices_);
    } else {
      unknown_name(term, context);
    }
  }

  [[noreturn]] void unknown_name(const Term& term, Context context) const {
    const std::string& name = term.name;
    names_.check_visible(term);
    if (context == Context::condition && subscripts_ > 0) {
      fail(source_, term.place,
           "a condition is a scalar, but {0} is an index of nothing; write any[{0}](...) or all[{0}](...)", name);
    }
    if (context != Context::value && context != Context::condition && !names_.is_written(name) &&
        !names_.is_array(name))
      fail(source_, term.place, "unknown size '{}'{}", name, names_.suggestion(term));
    if (subscripts_ > 0 && reducer_.empty())
      fail(source_, term.place,
           "index {0} is not on the left side; to combine bits over it, write 'for {0} < N {{ ... }}'", name);
    if (subscripts_ > 0) {
      fail(source_, term.place, "index {0} is not on the left side; to {1} over it, write {2}[{0}](...)", name,
           reducer_ == "sum" ? "sum" : "reduce", reducer_);
    }
    if (names_.is_array(name)) {
      fail(source_, term.place,
           "{0} has axes, so it needs subscripts: {0}[...]; an index of that name needs sum[{0}](...)", name);
    }
    if (names_.is_written(name)) names_.check_read(term);
    fail(source_, term.place,
         "'{0}' is neither a scalar, a size, nor an index of the left side or of a sum[{0}](...){1}", name,
         names_.suggestion(term));
  }

  void element(Term& element, Context context) {
    names_.check_read(element);
    names_.check_subscripts(element, 0);
    subscripts(element.operands, context);
  }

  [[noreturn]] void refuse_range(const std::string& index, Location place) const {
    fail(source_, place, "the range of {} goes where it is introduced: in the target or in its reduction", index);
  }

  void subscripts(std::span<Term> all, Context context) {
    ++subscripts_;
    for (Term& subscript : all) {
      term(subscript, context);
      if (subscript.kind == Term::Kind::call && subscript.name == "<" &&
          subscript.operands[0].kind == Term::Kind::index) {
        refuse_range(subscript.operands[0].name, subscript.place);
      }
    }
    --subscripts_;
  }

  void call(Term& call, Context context) {
    if (names_.is_array(call.name) && !is_function(call.name)) {
      fail(source_, call.place, "{0} is an array, and subscripts go in square brackets: {0}[...]", call.name);
    }
    check_call(source_, call);
    for (Term& operand : call.operands) term(operand, context);
    // Only now is a scalar's name known to be an element.
    if (call.name == "merged" && call.operands[0].kind != Term::Kind::element) {
      fail(source_, start_of(call.operands[0]), "the argument of merged is an element of an array: merged(g[i])");
    }
    for (const Term& operand : call.operands) {
      if (call.name == "grad" && operand.kind != Term::Kind::element)
        fail(source_, start_of(operand),
             "grad takes the name of a scalar and an element of an array: grad(loss, w[i])");
    }
  }

  void reduction(Term& reduction, Context context) {
    check_reduction(source_, reduction);
    const std::size_t outer = bound_.size();
    for (Term& index : std::span(reduction.operands).first(reduction.operands.size() - 1)) {
      if (index.kind == Term::Kind::call && index.name == "<=" && index.operands[0].kind == Term::Kind::name)
        fail(source_, index.place, "a range ends before its upper bound; write '< ... + 1'");
      if (index.kind != Term::Kind::name)
        fail(source_, start_of(index), "expected an index: a name, 'name < end' or 'start <= name < end'");
      if (find_index(index, std::span(bound_).subspan(outer)))
        fail(source_, index.place, "this {} binds {} twice", reduction.name, index.name);
      for (Term& bound : index.operands) term(bound, context == Context::target ? context : Context::bound);
      introduce(index, bound_);
    }
    term(reduction.operands.back(), context);
    bound_.resize(outer);
  }

  void check_allowed(const Term& term, Context context) const {
    const bool reads_data = term.kind == Term::Kind::element || term.kind == Term::Kind::reduction;
    const bool varies = reads_data || term.kind == Term::Kind::index || term.kind == Term::Kind::run_index;
    if (context == Context::default_value && varies) {
      fail(source_, term.place, "a default may use only numbers and sizes, not {}", term.name);
    }
  }

  /// Makes `term` the innermost index of its name among `slots`, if there is one.
  bool find_index(Term& term, std::span<const std::uint32_t> slots) const {
    const auto found = std::find_if(slots.rbegin(), slots.rend(),
                                    [&](std::uint32_t slot) { return indices_[slot].name == term.name; });
    if (found == slots.rend()) return false;
    term.kind = Term::Kind::index;
    term.slot = *found;
    return true;
  }

  void introduce(Term& term, std::vector<std::uint32_t>& slots) {
    if (target_indices_.size() + bound_.size() == max_indices) {
      fail(source_, term.place, "more than {} indices are in use here", max_indices);
    }
    term.kind = Term::Kind::index;
    term.slot = indices_.size();
    slots.push_back(term.slot);
    indices_.push_back({term.name, term.place});
  }

  const Source& source_;
  const Names& names_;
  std::string reducer_ = "sum";  ///< The one that matches the statement's update, if any does.
  std::vector<Mention> indices_;
  std::vector<std::uint32_t> target_indices_;
  std::vector<std::uint32_t> bound_;  ///< By the enclosing reductions, outermost first.
  std::size_t subscripts_ = 0;        ///< How many enclose the term in hand.
};

}  // namespace

void resolve_assignment(const Names& names, Assignment& assignment) { Resolver(names).assignment(assignment); }

void resolve_head(const Names& names, Assignment& head) { Resolver(names).head(head, Context::condition); }

void resolve_formula(const Names& names, Assignment& formula) { Resolver(names).head(formula, Context::value); }

void resolve_default(const Names& names, Term& value) { Resolver(names).term(value, Context::default_value); }

void resolve_call(const Names& names, const FunctionSyntax& function, Call& call) {
  for (std::size_t i = 0; i < call.results.size(); ++i) Resolver(names).result(call.results[i], function, i);
  Resolver(names).arguments(call.head, function);
}

}  // namespace arrayjit::language
