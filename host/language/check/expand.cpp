#include <algorithm>
#include <span>

#include "core/types.hpp"
#include "language/check/functions.hpp"
#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// One call that is being written out. By default, the program itself.
struct Frame {
  std::uint32_t call = 0;  ///< As in a `Location`.
  std::size_t depth = 0;
  std::string prefix = {};
  std::map<std::string, Term> arguments = {};  ///< By parameter. An array is an element with its leading subscripts.
  std::set<std::string> own_sizes = {};
  std::uint32_t first_slot = 0;  ///< Of a formula's indices, among those of the statement that it is in.

  Location at(Location place) const { return {place.offset, call}; }
};

bool has_reduction(const Term& term) {
  return term.kind == Term::Kind::reduction || std::ranges::any_of(term.operands, has_reduction);
}

std::size_t count_terms(const Term& term) {
  std::size_t count = 1;
  for (const Term& operand : term.operands) count += count_terms(operand);
  return count;
}

class Expander {
public:
  explicit Expander(Syntax& syntax) : syntax_(syntax), source_(*syntax.source) {}

  void program() && {
    for (Declaration& scalar : syntax_.declarations) {
      if (!scalar.is_array() || !scalar.value) continue;
      scalar.value = term(*scalar.value, {});
      if (has_reduction(*scalar.value))
        fail(source_, scalar.place, "a default may use only numbers and sizes, not a reduction");
    }
    for (RoutineSyntax& routine : syntax_.routines) routine.body = block(routine.body, {});
    syntax_.functions.clear();
    syntax_.source = std::make_shared<const Source>(std::move(source_));
  }

private:
  // ---- Limits

  /// The outermost call is the one to blame.
  [[noreturn]] void refuse(Location place, std::string_view excess) const {
    while (place.call != 0) place = source_.calls[place.call - 1].place;
    fail(source_, place, "with its functions written out, {}", excess);
  }

  void spend(std::size_t terms, Location place) {
    spent_ += terms;
    if (spent_ <= max_expanded_terms) return;
    refuse(place, fmt::format("the program grows by more than {} terms; use a loop, or assign an argument to an "
                              "intermediate",
                              max_expanded_terms));
  }

  void check_depth(std::size_t depth, Location place) const {
    if (depth > max_depth) refuse(place, fmt::format("this expression is more than {} operations deep", max_depth));
  }

  void check_indices(const Term& term, std::size_t in_use) const {
    if (term.kind == Term::Kind::reduction) in_use += term.operands.size() - 1;
    if (in_use > max_indices) refuse(term.place, fmt::format("more than {} indices are in use here", max_indices));
    for (const Term& operand : term.operands) check_indices(operand, in_use);
  }

  // ---- Terms

  Term term(const Term& written, const Frame& frame) {
    const Location place = frame.at(written.place);
    if (frame.call != 0) spend(1, place);
    check_depth(++nesting_, place);
    Term result{written.kind, place, written.name, {}, written.value, written.slot};
    result.skips_start = written.skips_start;
    for (const Term& operand : written.operands) result.add(term(operand, frame));
    if (written.kind == Term::Kind::formula) {
      result = formula(std::move(result), frame);
      result.stands_at = place;
    } else if (written.kind == Term::Kind::element && frame.arguments.contains(written.name)) {
      spend(count_terms(frame.arguments.at(written.name)), place);
      result = with_subscripts(frame.arguments.at(written.name), std::move(result));
      result.stands_at = place;
    } else if (written.kind == Term::Kind::index) {
      result.slot += frame.first_slot;
    } else if (written.kind == Term::Kind::element || written.kind == Term::Kind::counter ||
               (written.kind == Term::Kind::size && frame.own_sizes.contains(written.name))) {
      result.name.insert(0, frame.prefix);
    }
    check_operands(result);
    --nesting_;
    return result;
  }

  void check_operands(const Term& term) const {
    check_depth(term.depth, term.place);
    const bool takes_element = term.kind == Term::Kind::call && (term.name == "pad" || term.name == "merged");
    if (takes_element && unconverted(term.operands[0]).kind != Term::Kind::element)
      fail(source_, term.place, "this {} needs an element of an array, but is given another value", term.name);
  }

  /// An argument, with the subscripts that its parameter has in `use` after its own.
  static Term with_subscripts(Term argument, Term use) {
    if (argument.kind == Term::Kind::converted) {
      Term inner = with_subscripts(std::move(argument.operands[0]), std::move(use));
      argument.operands.clear();
      argument.add(std::move(inner));
    } else if (!use.operands.empty()) {
      argument.place = use.place;
      for (Term& subscript : use.operands) argument.add(std::move(subscript));
    }
    return argument;
  }

  static Term as_parameter(const Declaration& parameter, Term argument) {
    if (!parameter.type) return argument;
    Term converted{Term::Kind::converted, start_of(argument), std::string(name_of(*parameter.type))};
    converted.add(std::move(argument));
    return converted;
  }

  Frame enter(const Term& call, const Frame& outer) {
    if (outer.depth == max_call_depth)
      refuse(call.place, fmt::format("calls are nested more than {} deep", max_call_depth));
    spend(1, call.place);
    source_.calls.push_back({call.name, call.place});
    return {static_cast<std::uint32_t>(source_.calls.size()), outer.depth + 1};
  }

  Term formula(Term call, const Frame& outer) {
    const FunctionSyntax& function = syntax_.functions[call.slot];
    const auto& body = std::get<Assignment>(function.body()[0]);
    Frame frame = enter(call, outer);
    for (std::size_t i = 0; i < call.operands.size(); ++i)
      frame.arguments.emplace(function.parameter(i).name,
                              as_parameter(function.parameter(i), std::move(call.operands[i])));
    frame.first_slot = indices_.size();
    for (const auto& [name, place] : body.indices) indices_.push_back({name, frame.at(place)});
    return term(body.value, frame);
  }

  // ---- Statements

  Assignment assignment(const Assignment& written, const Frame& frame) {
    indices_ = written.indices;
    for (Mention& index : indices_) index.place = frame.at(index.place);
    Term target = term(written.target, frame);
    Term value = term(written.value, frame);
    check_indices(target, written.target_indices.size());
    check_indices(value, written.target_indices.size());
    return {std::move(target), written.update, std::move(value), std::move(indices_), written.target_indices};
  }

  BlockSyntax block(const BlockSyntax& written, const Frame& frame) {
    BlockSyntax result;
    for (const StatementSyntax& statement : written) {
      std::visit([&](const auto& part) { result.emplace_back(this->statement(part, frame)); }, statement);
    }
    return result;
  }

  Assignment statement(const Assignment& written, const Frame& frame) { return assignment(written, frame); }

  Control statement(const Control& written, const Frame& frame) {
    const Location place = frame.at(written.place);
    if (++control_depth_ > max_control_depth)
      refuse(place, fmt::format("loops and branches are nested more than {} deep", max_control_depth));
    Control result{written.kind,
                   place,
                   assignment(written.head, frame),
                   written.is_reversed,
                   block(written.body, frame),
                   block(written.otherwise, frame)};
    --control_depth_;
    return result;
  }

  Call statement(const Call& written, const Frame& outer) {
    const FunctionSyntax& function = syntax_.functions[written.head.value.slot];
    Call call{assignment(written.head, outer), {}, {}};
    Frame frame = enter(call.head.value, outer);
    const std::size_t count = ++calls_so_far_[function.name()];
    call.prefix = count == 1 ? function.name() + "." : fmt::format("{}#{}.", function.name(), count);
    pass_arguments(function, call, frame);

    frame.prefix = call.prefix;
    for (const auto& [name, place] : function.own_sizes) {
      frame.own_sizes.insert(name);
      call.sizes.push_back({name, frame.at(place)});
    }
    for (const Declaration& array : function.scope.declarations) {
      if (!array.is_input() && array.type) syntax_.declarations.push_back(declaration(array, frame));
    }
    for (StatementSyntax& statement : block(function.body(), frame)) call.body.push_back(std::move(statement));
    for (std::size_t i = 0; i < written.results.size(); ++i) {
      Assignment& result = call.results.emplace_back(assignment(written.results[i], outer));
      result.value = {Term::Kind::element, result.target.place, call.prefix + function.result(i).name};
      for (const Term& index : std::span(result.target.operands).last(function.result_ranks[i]))
        result.value.add(index);
    }
    return call;
  }

  void pass_arguments(const FunctionSyntax& function, Call& call, Frame& frame) {
    std::vector<Term> arguments = std::exchange(call.head.value.operands, {});
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const std::optional<std::size_t> rank = function.parameter_ranks[i];
      if (!rank) continue;
      const Declaration& parameter = function.parameter(i);
      Term& argument = arguments[i];
      if (rank == 0U) {
        compute_ahead(argument, parameter.name, call);
      } else {
        std::vector<Term>& leading = unconverted(argument).operands;
        for (std::size_t axis = 0; axis < leading.size(); ++axis)
          compute_ahead(leading[axis], fmt::format("{}.{}", parameter.name, axis), call);
        call.head.value.add(argument);
        call.parameters.push_back(declaration(parameter, frame));
        call.ranks.push_back(*rank);
      }
      frame.arguments.emplace(parameter.name, as_parameter(parameter, std::move(argument)));
    }
  }

  /// A scalar is written out at each use, so that a constant stays one. But not if it has a reduction in it.
  void compute_ahead(Term& scalar, const std::string& name, Call& call) {
    if (!has_reduction(scalar)) return;
    const Term stored{Term::Kind::element, start_of(scalar), call.prefix + name};
    spend(call.head.indices.size(), stored.place);
    call.body.emplace_back(Assignment{stored, "", std::exchange(scalar, stored), call.head.indices});
  }

  Declaration declaration(const Declaration& written, const Frame& frame) {
    Declaration result{Declaration::Kind::tmp, frame.prefix + written.name, frame.at(written.place), written.type};
    spend(1, result.place);
    for (const Term& size : written.shape) result.shape.push_back(term(size, frame));
    return result;
  }

  Syntax& syntax_;
  Source source_;
  std::vector<Mention> indices_;  ///< Of the statement in hand.
  std::map<std::string, std::size_t> calls_so_far_;
  std::size_t spent_ = 0;
  std::size_t nesting_ = 0;
  std::size_t control_depth_ = 0;
};

}  // namespace

void expand_calls(Syntax& syntax) { Expander(syntax).program(); }

}  // namespace arrayjit::language
