#include "compiler/emit/reduction.hpp"

#include <array>

#include "compiler/elementwise/elementwise.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {

using ir::Value;

Accumulator::Accumulator(ir::Builder& builder, const Partial& initial)
    : builder_(builder),
      variables_{builder.variable(initial.value), initial.position ? builder.variable(initial.position) : Value{}} {}

Partial Accumulator::get() const {
  return {builder_.get(variables_.value), variables_.position ? builder_.get(variables_.position) : Value{}};
}

void Accumulator::set(const Partial& partial) const {
  builder_.set(variables_.value, partial.value);
  if (variables_.position) builder_.set(variables_.position, partial.position);
}

Reduction::Reduction(Frame& frame, ExprId reduction) : frame_(frame), expr_(frame.program[reduction]) {}

std::optional<DType> Reduction::position_type() const {
  if (!gives_position(expr_.reducer())) return std::nullopt;
  const bool fits = frame_.program.range(expr_.operands[1]).within(language::range_of(DType::i32));
  return fits && size_of(value_type()) == 4 ? DType::i32 : DType::i64;
}

Partial Reduction::empty(int lanes, Value first) const {
  const Value identity = Evaluator(frame_, {})(identity_of(frame_.program, expr_.reducer(), value_type()));
  const auto position = position_type();
  return {broadcast(identity, lanes), position ? broadcast(convert(first, *position), lanes) : Value{}};
}

/// Strictly better, where NaN is best of all.
Value Reduction::beats(Value challenger, Value holder) const {
  const Value loses = expr_.reducer() == Reducer::argmax ? challenger <= holder : holder <= challenger;
  return is_float(value_type()) ? ~loses & equal(holder, holder) : ~loses;
}

Partial Reduction::step(const Partial& so_far, Evaluator& at, ExprId body) const {
  const Expr& term = frame_.program[body];
  if (has(expr_, ReduceFlag::fused) && term.op == Op::multiply) {
    const Value left = at(term.operands[0]);
    return {fma(left, at(term.operands[1]), so_far.value)};
  }
  const auto position = position_type();
  if (!position) return merge(so_far, {at(body)});
  const Partial here{at(body), at.index(frame_.program[expr_.operands[1]].index(), *position)};
  return select(beats(here.value, so_far.value), here, so_far);
}

Partial Reduction::merge(const Partial& a, const Partial& b) const {
  if (!a.position) return {emit_operation(combining_op(expr_.reducer()), std::array{a.value, b.value}, frame_.target)};
  return select(beats(b.value, a.value) | (~beats(a.value, b.value) & (b.position < a.position)), b, a);
}

Partial Reduction::merge_lanes(Partial lanes) const {
  const int width = lanes.value.type().lanes;
  for (int distance = width / 2; distance > 0; distance /= 2) {
    std::vector<std::uint8_t> partners(width);
    for (int lane = 0; lane < width; ++lane) partners[lane] = static_cast<std::uint8_t>(lane ^ distance);
    const auto swapped = [&](Value v) { return v ? frame_.builder.shuffle(v, v, partners) : v; };
    lanes = merge(lanes, {swapped(lanes.value), swapped(lanes.position)});
  }
  return {extract(lanes.value, 0), lanes.position ? extract(lanes.position, 0) : Value{}};
}

PartialPlace Reduction::new_blocks(const std::string& name, const Indices& indices) const {
  PartialPlace place{new_intermediate(frame_.program, name + ".blocks", indices, value_type())};
  if (const auto type = position_type()) {
    place.position = new_intermediate(frame_.program, name + ".positions", indices, *type);
  }
  return place;
}

void Reduction::accumulate(Evaluator& at, const PartialPlace& place, const Partial& partial, bool is_first) const {
  const Partial total = is_first ? partial : merge(reload(at, place), partial);
  at.store(place.value, total.value);
  if (place.position) at.store(*place.position, total.position);
}

ExprId Reduction::result(const PartialPlace& place) const {
  return place.position ? frame_.program.cast(*place.position, DType::i64) : place.value;
}

Partial select(Value condition, const Partial& yes, const Partial& no) {
  return {select(condition, yes.value, no.value),
          yes.position ? select(condition, yes.position, no.position) : Value{}};
}

Partial reload(Evaluator& at, const PartialPlace& place) {
  return {at.reload(place.value), place.position ? at.reload(*place.position) : Value{}};
}

}  // namespace arrayjit::compiler
