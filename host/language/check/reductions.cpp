#include <algorithm>

#include "core/types.hpp"
#include "language/check/builtins.hpp"
#include "language/check/expressions.hpp"
#include "language/fail.hpp"
#include "language/ir/rewrite.hpp"

namespace arrayjit::language {

/// A formula that uses its parameter twice has two copies of the argument, with the same slots. They become one node.
Value Expressions::reduction_once(const Term& term) {
  const bool sorts = term.kind == Term::Kind::ranked;
  const std::uint32_t slot = (sorts ? term.operands[0] : term).operands[0].slot;
  if (const auto found = reductions_.find(slot); found != reductions_.end() && domain_.is_within(found->second.second))
    return found->second.first;
  const Value result = sorts ? ranked(term) : reduction(term);
  reductions_[slot] = {result, domain_.mark()};
  return result;
}

Value Expressions::reduction(const Term& reduction) {
  // The compiler takes such a sum a pair of factors at a time, and checks the loops that are left.
  const Term& term = reduction.operands.back();
  const bool may_be_contracted = reduction.name == "sum" && (term.name == "*" || term.name == "/");
  std::vector<Range> ranges;
  for (const Term& index : std::span(reduction.operands).first(reduction.operands.size() - 1)) {
    ranges.push_back(enter(index.slot, &index, may_be_contracted));
  }
  const Value body = value(term);
  leave(ranges, std::span(std::get_if<ExprId>(&body), is_typed(body) ? 1 : 0));

  const Reducer reducer = reducer_named(reduction.name);
  if (reduction.name == "mean") return mean(ranges, body, reduction.place);
  if (reduction.name == "var") return variance(ranges, body, reduction.place);
  if (reduction.name == "any" || reduction.name == "all") {
    const ExprId truth = numbers_.convert(numbers_.truth(body), DType::i32);
    return program_.apply(Op::less, {program_.integer(0, DType::i32), reduce(reducer, ranges, truth)});
  }
  const DType type = reducer == Reducer::logsumexp ? numbers_.float_type_of(body) : numbers_.type_of(body);
  const bool accumulates = reducer == Reducer::sum || reducer == Reducer::prod;
  if (!accumulates) numbers_.require_order(body, reduction.name, reduction.place);
  const ExprId typed_body = numbers_.convert(body, accumulates ? sum_type(type) : compute_type(type));
  return gives_position(reducer) ? position(reduction, ranges[0], typed_body) : reduce(reducer, ranges, typed_body);
}

ExprId Expressions::as_position(ExprId value) {
  numbers_.note_position(value);
  return value;
}

ExprId Expressions::reduce(Reducer reducer, std::span<const Range> ranges, ExprId body) {
  std::vector<Binding> bindings;
  std::optional<ExprId> mask;
  for (const Range& range : ranges) {
    ExprId limit = checked_limit(range);
    if (mask && reads_arrays(program_, limit)) limit = program_.apply(Op::select, {*mask, limit, program_.integer(0)});
    bindings.push_back({range.binding.index, limit});
    if (!range.start) continue;
    const ExprId has_started = program_.apply(Op::less_equal, {*range.start, range.value});
    mask = mask ? program_.apply(Op::logical_and, {*mask, has_started}) : has_started;
  }
  if (mask) body = program_.apply(Op::select, {*mask, body, identity_of(program_, reducer, program_[body].type)});
  return program_.reduce(reducer, bindings, body);
}

ExprId Expressions::mean(std::span<const Range> ranges, const Value& body, Location place) {
  const DType type = numbers_.float_type_of(body);
  // Integers are summed exactly where their sum has room.
  const bool is_exact = !is_float(numbers_.type_of(body)) && size_of(numbers_.type_of(body)) < size_of(DType::i64);
  const ExprId sum = reduce(Reducer::sum, ranges, numbers_.convert(body, is_exact ? DType::i64 : type));
  return program_.apply(Op::divide, {program_.cast(sum, type), numbers_.convert(count(ranges, place), type)});
}

/// In two passes, since the mean of squares less the square of the mean would cancel.
ExprId Expressions::variance(std::span<const Range> ranges, const Value& body, Location place) {
  const DType type = numbers_.float_type_of(body);
  const ExprId term = numbers_.convert(body, type);
  if (is_complex(type)) {
    const auto of = [&](Op part) { return variance(ranges, numbers_.apply(part, {term}, place), place); };
    return program_.apply(Op::add, {of(Op::real), of(Op::imag)});
  }
  const ExprId deviation = program_.apply(Op::subtract, {term, substitute(program_, mean(ranges, term, place), {})});
  Expr squares = program_[reduce(Reducer::sum, ranges, program_.apply(Op::multiply, {deviation, deviation}))];
  squares.is_centred = true;
  return program_.apply(Op::divide, {program_.add(std::move(squares)), numbers_.convert(count(ranges, place), type)});
}

/// The number of points in a reduction.
Value Expressions::count(std::span<const Range> ranges, Location place) {
  const auto uses_sibling = [&](const Range& range) {
    return std::ranges::any_of(ranges, [&](const Range& other) {
      return program_.depends_on(range.binding.limit, other.binding.index) ||
             (range.start && program_.depends_on(*range.start, other.binding.index));
    });
  };
  if (std::ranges::any_of(ranges, uses_sibling))
    return substitute(program_, reduce(Reducer::sum, ranges, program_.integer(1)), {});

  std::optional<Value> product;
  for (const Range& range : ranges) {
    const ExprId limit = range.binding.limit;
    Value steps = limit;
    if (program_[limit].op == Op::constant) steps = Constant{program_[limit].integer()};
    if (range.start) {
      steps = program_.apply(Op::subtract, {program_.apply(Op::max, {limit, *range.start}), *range.start});
    } else if (tight_range(program_, limit).low < 0) {
      steps = program_.apply(Op::max, {limit, program_.integer(0)});
    }
    product = product ? numbers_.apply(Op::multiply, {*product, steps}, place) : steps;
  }
  return *product;
}

/// An argmax or argmin, which has no answer over nothing.
ExprId Expressions::position(const Term& reduction, Range range, ExprId body) {
  const auto [name, extent] = program_.indices[range.binding.index];
  const std::string cause = fmt::format("{} over nothing: the range of {} is empty", reduction.name, name);
  if (extent == 0 && !range.checks && !domain_.is_guarded() && !domain_.is_empty())
    fail(*program_.source, reduction.place, "{}", cause);
  const ExprId zero = program_.integer(0);
  const ExprId start = range.start.value_or(zero);
  const ExprId limit = range.binding.limit;
  if (!domain_.proves_at_least(range.start ? program_.apply(Op::subtract, {limit, start}) : limit, 1)) {
    const ExprId is_empty = program_.apply(Op::less_equal, {limit, start});
    const ExprId last = substitute(program_, range.value,
                                   {{range.binding.index, program_.apply(Op::subtract, {limit, program_.integer(1)})}});
    const ExprId failure = add_check(last, {reduction.place, 0, cause + ", as it would end at ", ""});
    const ExprId test = program_.apply(Op::select, {is_empty, failure, zero});
    range.checks = range.checks ? program_.apply(Op::after, {*range.checks, test}) : test;
  }
  if (extent == 0) return checked_limit(range);
  const ExprId found = reduce(reducer_named(reduction.name), {&range, 1}, body);
  // A masked term wins only if it ties with all the others.
  if (range.start) return as_position(program_.apply(Op::max, {found, start}));
  return as_position(replace(program_, range.value, {{program_.index(range.binding.index), found}}));
}

Value Expressions::ranked(const Term& term) {
  const Term& sort = term.operands[0];
  const Term& index = sort.operands[0];
  const Range range = enter(index.slot, &index, false, false);
  const Value element = value(sort.operands[1]);
  numbers_.require_order(element, sort.name, sort.place);
  const DType type = numbers_.type_of(element);
  const ExprId body = numbers_.convert(element, compute_type(type));
  leave({&range, 1}, {&body, 1});

  const auto [sorted, limit] = range.binding;
  const std::int64_t extent = program_.indices[sorted].extent;
  // It takes the memory for as many values as its range may have.
  if (is_beyond_any_axis(program_, sorted) && is_open_ended(program_, limit)) {
    fail(*program_.source, index.place,
         "a sort needs a bound on its length, and the range of {} has none; use min(..., N), or a run-time index",
         index.name);
  }
  const Location place = start_of(term.operands[1]);
  ExprId rank = integer(term.operands[1], "rank");
  if (!domain_.proves_at_least(rank, 0) || !domain_.proves_below(rank, extent) ||
      !domain_.proves_at_least(program_.apply(Op::subtract, {limit, rank}), 1)) {
    const bool is_fixed = program_[limit].op == Op::constant;
    const std::string outside = is_fixed ? fmt::format("out of range for {} {} of {}", sort.name == "sort" ? "a" : "an",
                                                       sort.name, counted(extent, "value", "values"))
                                         : fmt::format("out of range for the values of this {}", sort.name);
    if (const auto example = domain_.find_counterexample(rank, extent))
      fail(*program_.source, place, "this rank{} is {}", example->point, outside);
    const auto checked = [&](std::int64_t most) { return add_check(rank, {place, most, "rank ", " is " + outside}); };
    const ExprId inside = checked(extent);
    rank =
        is_fixed ? inside : program_.apply(Op::select, {program_.apply(Op::less, {rank, limit}), inside, checked(0)});
  }

  const std::vector operands{body, program_.index(sorted), checked_limit(range), rank};
  if (sort.name == "sort") return program_.cast(program_.add({Op::sort, program_[body].type, operands}), type);
  const ExprId found = program_.add({Op::argsort, DType::i64, operands});
  return as_position(replace(program_, range.value, {{program_.index(sorted), found}}));
}

}  // namespace arrayjit::language
