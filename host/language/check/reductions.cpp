#include <algorithm>

#include "core/types.hpp"
#include "language/check/builtins.hpp"
#include "language/check/expressions.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {

/// Makes a new index, and enters it. One whose limit varies gets the highest as its extent.
Binding Expressions::bind(std::uint32_t slot, const Term* limit, bool may_be_contracted) {
  const auto& [name, place] = mentions_[slot];
  const ExprId count = limit != nullptr ? integer(*limit, "range") : program_.integer(*extents_[slot]);
  const auto [least, most] = tight_range(program_, count);
  const std::int64_t extent = std::max<std::int64_t>(most, 0);
  indices_[slot] = program_.indices.add({name, extent});
  const Binding binding{indices_[slot], least == most || extent == 0 ? program_.integer(extent) : count};
  domain_.enter(binding);
  if (!may_be_contracted) domain_.require_finite(place);
  return binding;
}

Value Expressions::reduction(const Term& reduction) {
  // The compiler takes such a sum a pair of factors at a time, and checks the loops that are left.
  const Term& term = reduction.operands.back();
  const bool may_be_contracted = reduction.name == "sum" && (term.name == "*" || term.name == "/");
  std::vector<Binding> bindings;
  for (const Term& index : std::span(reduction.operands).first(reduction.operands.size() - 1)) {
    bindings.push_back(bind(index.slot, index.operands.empty() ? nullptr : index.operands.data(), may_be_contracted));
  }
  const Value body = value(reduction.operands.back());
  domain_.leave(bindings.size());

  const Reducer reducer = reducer_named(reduction.name);
  if (reduction.name == "mean") return mean(bindings, body, reduction.place);
  if (reduction.name == "any" || reduction.name == "all") {
    const ExprId extreme = program_.reduce(reducer, bindings, numbers_.convert(numbers_.truth(body), DType::i32));
    return program_.apply(Op::less, {program_.integer(0, DType::i32), extreme});
  }
  const DType type = numbers_.type_of(body);
  const bool accumulates = reducer == Reducer::sum || reducer == Reducer::prod;
  const ExprId typed_body = numbers_.convert(body, accumulates ? sum_type(type) : compute_type(type));
  return gives_position(reducer) ? position(reduction, bindings[0], typed_body)
                                 : program_.reduce(reducer, bindings, typed_body);
}

ExprId Expressions::mean(std::span<const Binding> bindings, const Value& body, Location place) {
  const DType type = numbers_.float_type_of(body);
  // Integers are summed exactly where their sum has room.
  const bool is_exact = !is_float(numbers_.type_of(body)) && size_of(numbers_.type_of(body)) < size_of(DType::i64);
  const ExprId sum = program_.reduce(Reducer::sum, bindings, numbers_.convert(body, is_exact ? DType::i64 : type));
  return program_.apply(Op::divide, {program_.cast(sum, type), numbers_.convert(count(bindings, place), type)});
}

/// The number of points in a reduction.
Value Expressions::count(std::span<const Binding> bindings, Location place) {
  const auto uses_sibling = [&](const Binding& binding) {
    return std::any_of(bindings.begin(), bindings.end(),
                       [&](const Binding& other) { return program_.depends_on(binding.limit, other.index); });
  };
  if (std::any_of(bindings.begin(), bindings.end(), uses_sibling)) {
    std::map<IndexId, ExprId> renamed;
    std::vector<Binding> copies;
    for (const auto& [index, limit] : bindings) {
      copies.push_back({program_.indices.add(program_.indices[index]), substitute(program_, limit, renamed)});
      renamed[index] = program_.index(copies.back().index);
    }
    return program_.reduce(Reducer::sum, copies, program_.integer(1));
  }

  std::optional<Value> product;
  for (const auto& [index, limit] : bindings) {
    Value steps = limit;
    if (program_[limit].op == Op::constant) steps = Constant{program_[limit].integer()};
    if (tight_range(program_, limit).low < 0) steps = program_.apply(Op::max, {limit, program_.integer(0)});
    product = product ? numbers_.apply(Op::multiply, {*product, steps}, place) : steps;
  }
  return *product;
}

/// An argmax or argmin, which has no answer over nothing.
ExprId Expressions::position(const Term& reduction, Binding binding, ExprId body) {
  const auto [name, extent] = program_.indices[binding.index];
  const std::string cause = fmt::format("{} over nothing: the range of {} is empty", reduction.name, name);
  if (extent == 0 && !domain_.is_guarded()) fail(*program_.source, reduction.place, "{}", cause);
  if (!domain_.proves_at_least(binding.limit, 1)) {
    const ExprId one = program_.integer(1);
    const ExprId last = add_check(program_.apply(Op::subtract, {binding.limit, one}),
                                  {reduction.place, extent, cause + ", as it would end at ", ""});
    if (extent == 0) return last;
    binding.limit = program_.apply(Op::add, {last, one});
  }
  return program_.reduce(reducer_named(reduction.name), {&binding, 1}, body);
}

}  // namespace arrayjit::language
