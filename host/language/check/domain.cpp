#include "language/check/domain.hpp"

#include <algorithm>

#include "core/types.hpp"
#include "language/check/numbers.hpp"
#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// Proofs search among this many facts, and chain this many of them. That covers nested triangular
/// ranges and a guard on each side of each axis; what is left unproved is merely checked as the program runs.
constexpr std::size_t max_facts = 24;
constexpr int max_chain = 2;
/// Subscripts and guards have a handful of terms, and each one widens the search.
constexpr std::size_t max_terms = 8;

/// Whether a form is short, and its numbers so small that adding a multiple of another such form cannot wrap.
bool is_small(const Affine& form) {
  const auto fits = [](std::int64_t number) { return Interval{number, number}.within(range_of(DType::i32)); };
  return form.terms.size() <= max_terms && fits(form.constant) &&
         std::all_of(form.terms.begin(), form.terms.end(), [&](const auto& term) { return fits(term.second); });
}

/// The form of an i64, if it can be reasoned with: a value that may have wrapped differs from its form.
std::optional<Affine> exact_form(const Program& program, ExprId value) {
  const Affine form = affine_form(program, value);
  const bool is_exact = form.terms.contains(value) || range_of(program, form) != Interval{};
  return is_exact && is_small(form) ? std::optional(form) : std::nullopt;
}

/// Affine forms that are known not to be negative.
class Facts {
public:
  explicit Facts(Program& program) : program_(program) {}

  /// Learns that `a + gap <= b`.
  void add_order(ExprId a, ExprId b, std::int64_t gap) {
    const DType type = program_[a].type;
    if (forms_.size() == max_facts || !is_integer(type) || type == DType::u64) return;
    const std::optional<Affine> lesser = subscript_form(a);
    std::optional<Affine> fact = subscript_form(b);
    if (!lesser || !fact) return;
    fact->add(*lesser, -1);
    fact->constant -= gap;
    if (is_small(*fact) && range_of(program_, *fact).low < 0) forms_.push_back(std::move(*fact));
  }

  void add_condition(ExprId condition, bool holds) {
    if (forms_.size() == max_facts) return;
    const Op op = program_[condition].op;
    const std::vector<ExprId>& operands = program_[condition].operands;
    if (op == Op::logical_not) {
      add_condition(operands[0], !holds);
    } else if (op == (holds ? Op::logical_and : Op::logical_or)) {
      add_condition(operands[1], holds);
      add_condition(operands[0], holds);
    } else if (op == Op::less || op == Op::less_equal) {
      add_order(operands[holds ? 0 : 1], operands[holds ? 1 : 0], (op == Op::less) == holds ? 1 : 0);
    } else if (op == (holds ? Op::equal : Op::not_equal)) {
      add_order(operands[0], operands[1], 0);
      add_order(operands[1], operands[0], 0);
    } else if (op == Op::equal || op == Op::not_equal) {
      // Two values that differ, one of which is never the greater: `i != 0`.
      for (const int side : {0, 1}) {
        const ExprId a = operands[side];
        const ExprId b = operands[1 - side];
        if (program_.range(a).high <= program_.range(b).low) add_order(a, b, 1);
      }
    }
  }

  /// A goal holds if it does once a positive multiple of a fact is taken from it.
  bool imply(const Affine& goal, int chain) const {
    if (range_of(program_, goal).low >= 0) return true;
    if (chain == 0 || !is_small(goal)) return false;
    for (const Affine& fact : forms_) {
      for (const auto& [atom, coefficient] : fact.terms) {
        const auto shared = goal.terms.find(atom);
        if (shared == goal.terms.end() || shared->second / coefficient <= 0) continue;
        Affine rest = goal;
        rest.add(fact, -(shared->second / coefficient));
        if (imply(rest, chain - 1)) return true;
      }
    }
    return false;
  }

private:
  /// The form of an integer as a subscript would use it.
  std::optional<Affine> subscript_form(ExprId value) const {
    const Expr& expr = program_[value];
    return exact_form(program_, expr.op == Op::constant ? program_.integer(expr.integer())
                                                        : cast_directly(program_, value, DType::i64));
  }

  Program& program_;
  std::vector<Affine> forms_;
};

}  // namespace

void Domain::require_finite(Location place) const {
  std::int64_t points = 1;
  for (const Binding& bound : bindings_) {
    if (is_open_ended(program_, bound.limit)) continue;
    const std::int64_t extent = std::max<std::int64_t>(program_.indices[bound.index].extent, 1);
    if (extent > max_iterations / points) {
      fail(*program_.source, place,
           "the range of {} is too large: with the indices around it, it may take more than {} steps; "
           "if it cannot, bound it with min(..., N)",
           program_.indices[bindings_.back().index].name, max_iterations);
    }
    points *= extent;
  }
}

Domain::Mark Domain::mark() const {
  Mark mark{{}, guards_};
  for (const Binding& binding : bindings_) mark.indices.push_back(binding.index);
  return mark;
}

bool Domain::is_within(const Mark& earlier) const {
  const auto starts_with = [](const auto& all, const auto& first) {
    return first.size() <= all.size() && std::equal(first.begin(), first.end(), all.begin());
  };
  return starts_with(mark().indices, earlier.indices) && starts_with(guards_, earlier.guards);
}

bool Domain::proves_at_least(ExprId value, std::int64_t low) const {
  return tight_range(program_, value).low >= low || proves(value, 1, -low);
}

bool Domain::proves_below(ExprId value, std::int64_t limit) const {
  return tight_range(program_, value).high < limit || proves(value, -1, limit - 1);
}

/// Whether `sign * value + offset` is never negative.
bool Domain::proves(ExprId value, std::int64_t sign, std::int64_t offset) const {
  Facts facts(program_);
  for (const auto& [index, limit] : bindings_) {
    if (program_.indices[index].extent == 0) return true;
    if (program_[limit].op != Op::constant) facts.add_order(program_.index(index), limit, 1);
  }
  // The innermost guards are the likeliest to matter.
  std::for_each(guards_.rbegin(), guards_.rend(),
                [&](Guard guard) { facts.add_condition(guard.condition, guard.holds); });
  const std::optional<Affine> form = exact_form(program_, value);
  if (!form) return false;
  Affine goal{{}, offset};
  goal.add(*form, sign);
  return facts.imply(goal, max_chain);
}

/// Puts each index at the end of its range that makes `form` highest or lowest. Nothing if a range may be empty there.
std::optional<std::map<IndexId, ExprId>> Domain::corner(const Affine& form, bool highest) const {
  std::map<IndexId, ExprId> point;
  for (const auto& [index, limit] : bindings_) {
    const std::int64_t count = tight_range(program_, substitute(program_, limit, point)).low;
    if (count <= 0) return std::nullopt;
    const std::int64_t step = step_along(program_, form, index).value_or(1);
    point[index] = program_.integer(step == 0 || (step > 0) == highest ? count - 1 : 0);
  }
  return point;
}

std::optional<Domain::Counterexample> Domain::find_counterexample(ExprId subscript, std::int64_t extent) const {
  if (is_guarded()) return std::nullopt;
  for (const bool highest : {true, false}) {
    const auto point = corner(affine_form(program_, subscript), highest);
    if (!point) continue;
    Counterexample example{tight_range(program_, substitute(program_, subscript, *point)), {}};
    if (example.value.high >= 0 && example.value.low < extent) continue;
    for (const IndexId index : program_.free_indices(subscript)) {
      const auto [low, high] = tight_range(program_, substitute(program_, values_.at(index), *point));
      if (low != high) continue;
      example.point +=
          fmt::format("{} {} = {}", example.point.empty() ? " when" : ",", program_.indices[index].name, low);
    }
    return example;
  }
  return std::nullopt;
}

bool is_open_ended(const Program& program, ExprId bound) {
  bool found = false;
  visit(program, bound, [&](ExprId id) {
    found = found || program[id].op == Op::load || program[id].op == Op::counter;
    return !found;
  });
  return found;
}

Interval tight_range(const Program& program, ExprId value) {
  return intersection(program.range(value), range_of(program, affine_form(program, value)));
}

}  // namespace arrayjit::language
