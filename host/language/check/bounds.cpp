// Written ranges. An index of a program counts from zero, so a lower bound becomes either an offset or a mask.

#include <algorithm>

#include "language/check/expressions.hpp"
#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// A masked index has all the values from zero. Past this many, they are no axis that the compiler could make use of.
constexpr std::int64_t most_masked_values = std::int64_t{1} << 30;

/// How many values a range has, or a negative number.
ExprId length_of(Program& program, ExprId start, ExprId end) {
  if (start == program.integer(0)) return end;
  const ExprId length = program.apply(Op::subtract, {end, start});
  if (tight_range(program, end) - tight_range(program, start) != Interval{}) return length;
  if (const Affine form = affine_form(program, length); form.terms.empty()) return program.integer(form.constant);
  const ExprId most = program.integer(max_iterations, DType::u64);
  const ExprId exact = program.cast(program.apply(Op::min, {program.cast(length, DType::u64), most}), DType::i64);
  return program.apply(Op::select, {program.apply(Op::less, {start, end}), exact, program.integer(0)});
}

/// The most values in a row of an index at which a subscript can stay among `extent` elements.
std::int64_t values_inside(const Program& program, ExprId subscript, IndexId index, std::int64_t extent) {
  Affine form = affine_form(program, subscript);
  if (const auto step = step_along(program, form, index)) return *step != 0 ? extent : max_iterations;
  std::erase_if(form.terms, [&](const auto& term) { return !program.depends_on(term.first, index); });
  const Expr& moving = program[form.terms.begin()->first];
  if (form.terms.size() > 1 || moving.op != Op::floor_divide || program[moving.operands[1]].op != Op::constant)
    return max_iterations;
  const std::int64_t divisor = program[moving.operands[1]].integer();
  if (divisor <= 0 || extent > max_iterations / divisor) return max_iterations;
  return values_inside(program, moving.operands[0], index, extent * divisor);
}

/// The most values that an index can take before a subscript that moves with it fails its check.
std::int64_t values_until_failure(const Program& program, IndexId index, std::span<const ExprId> roots) {
  std::int64_t most = max_iterations;
  const std::function<bool(ExprId)> enter = [&](ExprId id) {
    const Expr& expr = program[id];
    if (expr.op == Op::checked)
      most = std::min(most, values_inside(program, expr.operands[0], index, program.checks[expr.check()].extent) + 1);
    const bool is_lazy = expr.op == Op::select || expr.op == Op::logical_and || expr.op == Op::logical_or;
    const auto is_never_empty = [&](const Binding& inner) { return program.range(inner.limit).low > 0; };
    if (is_lazy) visit(program, expr.operands[0], enter);
    return !is_lazy && program.depends_on(id, index) &&
           (!binds_indices(expr.op) || std::ranges::all_of(program.bindings(id), is_never_empty));
  };
  for (const ExprId root : roots) visit(program, root, enter);
  return most;
}

/// Leaves an index no more than `most` values. So too with each range that ends by it, `beside` it or in `roots`.
void cut_short(Program& program, IndexId index, std::int64_t most, std::span<const Binding> beside,
               std::span<const ExprId> roots) {
  if (most >= program.indices[index].extent) return;
  program.indices[index].extent = most;
  const auto follow = [&](std::span<const Binding> bindings, std::span<const ExprId> scope) {
    for (const Binding& inner : bindings) {
      if (!program.depends_on(inner.limit, index)) continue;
      // An expression keeps the bounds that it was made with.
      const ExprId twin = program.index(program.indices.add(Index(program.indices[index])));
      const Interval limits = tight_range(program, substitute(program, inner.limit, {{index, twin}}));
      cut_short(program, inner.index, std::max<std::int64_t>(limits.high, 1), bindings, scope);
    }
  };
  follow(beside, roots);
  const std::function<bool(ExprId)> enter = [&](ExprId id) {
    if (binds_indices(program[id].op)) follow(program.bindings(id), {&id, 1});
    return program.contains_reduction(id);
  };
  for (const ExprId root : roots) visit(program, root, enter);
}

}  // namespace

/// A u64 that is past the highest i64 must not wrap to a negative one.
ExprId Expressions::bound(const Term& term) {
  Value result = value(term);
  if (numbers_.type_of(result) == DType::u64)
    result = numbers_.apply(Op::min, {result, Constant{Interval{}.high}}, term.place);
  return as_integer(term, result, "range");
}

std::pair<ExprId, ExprId> Expressions::bounds(const Term& ranged) {
  ExprId start = ranged.operands.size() > 1 ? bound(ranged.operands[1]) : program_.integer(0);
  const ExprId end = bound(ranged.operands[0]);
  if (!ranged.skips_start) return {start, end};
  const Interval starts = tight_range(program_, start);
  const std::int64_t last = Interval{}.high - 1;
  if (program_[start].op == Op::constant) return {program_.integer(std::min(starts.low, last) + 1), end};
  // Nothing is above the highest i64. A range of a fixed length is left in a form that shows it.
  if (starts.high > last && affine_form(program_, start).terms != affine_form(program_, end).terms)
    start = program_.apply(Op::min, {start, program_.integer(last)});
  return {program_.apply(Op::add, {start, program_.integer(1)}), end};
}

void Expressions::enter_target(const Assignment& assignment) {
  const Source& source = *program_.source;
  std::map<std::uint32_t, const Term*> written;
  for (const Term& index : assignment.target.operands) {
    if (index.kind != Term::Kind::index || index.operands.empty()) continue;
    if (!written.emplace(index.slot, &index).second)
      fail(source, index.place, "the range of {} is written twice", index.name);
  }
  std::vector<std::uint32_t> slots = assignment.target_indices;
  // A range may use the indices to its left.
  if (!written.empty())
    std::ranges::stable_sort(slots, {}, [&](std::uint32_t slot) { return mentions_[slot].place.offset; });
  for (const std::uint32_t slot : slots) {
    target_ranges_.push_back(enter(slot, written[slot]));
    target_indices_.push_back(target_ranges_.back().binding.index);
    const std::int64_t size = axis_size(slot).value_or(0);
    if (size < 0 && !environment_.find_array(assignment.target.name)) {
      fail(source, start_of(written[slot]->operands[0]), "this range is {}, which gives {} a negative size", size,
           assignment.target.name);
    }
  }
}

Expressions::Range Expressions::enter(std::uint32_t slot, const Term* written, bool may_be_contracted,
                                      bool may_be_masked) {
  const auto& [name, place] = mentions_[slot];
  const std::size_t given = written != nullptr ? written->operands.size() : 0;
  const ExprId zero = program_.integer(0);
  const auto [start, end] = given > 0 ? bounds(*written) : std::pair(zero, program_.integer(axes_[slot].value().size));
  const ExprId length = length_of(program_, start, end);
  const Interval starts = tight_range(program_, start);
  Interval lengths = tight_range(program_, length);
  const Interval ends = tight_range(program_, end);
  lengths.high = std::min(
      lengths.high, std::max((Interval{ends.high, ends.high} - Interval{starts.low, starts.low}).high, lengths.low));

  Range range;
  std::int64_t beyond = ends.high;
  const bool is_open = is_open_ended(program_, start) || is_open_ended(program_, end);
  // Along an empty axis, the index would have no value at which to test its range.
  const bool has_axis = is_open && axes_[slot] && axes_[slot]->size > 0 && lengths.low != lengths.high;
  if (has_axis) {
    range.checks = check_range(start, end, *axes_[slot]);
    beyond = std::min(beyond, axes_[slot]->size);
  }
  // A mask leaves subscripts bare, and so proved inside their axes.
  const bool is_masked = may_be_masked && starts.low != starts.high && lengths.low != lengths.high &&
                         (has_axis || (beyond <= most_masked_values && domain_.proves_at_least(start, 0)));
  const std::int64_t most = is_masked ? beyond : has_axis ? std::min(lengths.high, axes_[slot]->size) : lengths.high;
  const std::int64_t extent = std::clamp<std::int64_t>(most, 0, is_open ? max_iterations : Interval{}.high);
  const ExprId limit = is_masked ? end : length;
  const bool is_whole = tight_range(program_, limit).low >= extent || extent == 0;
  range.binding = {program_.indices.add({name, extent}), is_whole ? program_.integer(extent) : limit};
  range.value = program_.index(range.binding.index);
  if (is_masked) {
    range.start = start;
    domain_.guard(program_.apply(Op::less_equal, {start, range.value}), true);
  } else if (start != zero) {
    range.value = as_position(program_.apply(Op::add, {range.value, start}));
  }
  domain_.enter(range.binding, range.value);
  if (given < 2 && lengths.low == lengths.high) range.axis_size = lengths.low;
  if (!may_be_contracted) domain_.require_finite(place);
  return ranges_[slot] = range;
}

/// Both ends of a range are tested once, and not each value, unless they are proved inside.
std::optional<ExprId> Expressions::check_range(ExprId start, ExprId end, const Axis& axis) {
  const Check check{axis.place, axis.size, "subscript ",
                    fmt::format(" is out of range for {}, whose size is {}", axis.name, axis.size)};
  std::optional<ExprId> checks;
  if (!domain_.proves_at_least(start, 0)) checks = add_check(start, check);
  if (!domain_.proves_below(end, axis.size + 1)) {
    const ExprId last = add_check(program_.apply(Op::subtract, {end, program_.integer(1)}), check);
    checks = checks ? program_.apply(Op::after, {*checks, last}) : last;
  }
  if (!checks) return std::nullopt;
  return program_.apply(Op::select, {program_.apply(Op::less, {start, end}), *checks, program_.integer(0)});
}

/// A range from data is cut short just after the first value at which it must fail. None must, if a later range may be
/// empty for some of its values and not for others.
void Expressions::leave(std::span<const Range> ranges, std::span<const ExprId> used_in) {
  std::vector<Binding> bindings;
  for (const Range& range : ranges) bindings.push_back(range.binding);
  for (std::size_t at = 0; at < ranges.size(); ++at) {
    const auto [index, limit] = bindings[at];
    const auto moves = [&](ExprId bound) {
      return std::ranges::any_of(std::span(bindings).subspan(at),
                                 [&](const Binding& other) { return program_.depends_on(bound, other.index); });
    };
    const auto may_skip_values = [&](const Range& later) {
      const ExprId start = later.start.value_or(program_.integer(0));
      const ExprId end = later.binding.limit;
      return (moves(start) || moves(end)) && tight_range(program_, end).low <= tight_range(program_, start).high;
    };
    if (ranges[at].start) {
      domain_.release();
    } else if (is_open_ended(program_, limit) && std::ranges::none_of(ranges.subspan(at + 1), may_skip_values)) {
      cut_short(program_, index, values_until_failure(program_, index, used_in), bindings, used_in);
    }
  }
  domain_.leave(ranges.size());
}

ExprId Expressions::checked_limit(const Range& range) {
  return range.checks ? program_.apply(Op::after, {*range.checks, range.binding.limit}) : range.binding.limit;
}

std::optional<ExprId> Expressions::guard_of(const Statement& statement) {
  std::vector<ExprId> parts = statement.subscripts;
  parts.push_back(statement.value);
  leave(target_ranges_, parts);
  std::optional<ExprId> guard;
  const auto require = [&](Op op, ExprId a, ExprId b) {
    const ExprId test = program_.apply(op, {a, b});
    guard = guard ? program_.apply(Op::logical_and, {*guard, test}) : test;
  };
  for (const Range& range : target_ranges_) {
    const ExprId index = program_.index(range.binding.index);
    if (const ExprId limit = checked_limit(range); program_[limit].op != Op::constant) require(Op::less, index, limit);
    if (range.start) require(Op::less_equal, *range.start, index);
  }
  return guard;
}

}  // namespace arrayjit::language
