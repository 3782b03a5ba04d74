#include "compiler/emit/reduction.hpp"

#include <array>

#include "compiler/elementwise/elementwise.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {

using ir::Value;

Partial select(Value condition, const Partial& yes, const Partial& no) {
  Partial chosen;
  for (std::size_t part = 0; part < yes.size(); ++part) chosen.push_back(select(condition, yes[part], no[part]));
  return chosen;
}

Partial reload(Evaluator& at, const PartialPlace& place) {
  return each_part(place, [&](ExprId part) { return at.reload(part); });
}

Accumulator::Accumulator(const Partial& initial)
    : variables_(each_part(initial, [](Value part) { return part.builder().variable(part); })) {}

Partial Accumulator::get() const {
  return each_part(variables_, [](Value variable) { return variable.builder().get(variable); });
}

void Accumulator::set(const Partial& partial) const {
  for (std::size_t part = 0; part < partial.size(); ++part)
    partial[part].builder().set(variables_[part], partial[part]);
}

Reduction::Reduction(Frame& frame, ExprId reduction)
    : frame_(frame),
      expr_(frame.program[reduction]),
      types_(partial_types(frame.program, reduction)),
      bound_(bound_indices(frame.program, reduction)) {}

Partial Reduction::empty(int lanes, Value first) const {
  Partial nothing{broadcast(Evaluator(frame_, {})(identity_of(frame_.program, expr_.reducer(), types_[0])), lanes)};
  if (gives_position(expr_.reducer())) nothing.push_back(broadcast(convert(first, types_[1]), lanes));
  return nothing;
}

/// Strictly better, where NaN is best of all.
Value Reduction::beats(Value challenger, Value holder) const {
  const Value loses = expr_.reducer() == Reducer::argmax ? challenger <= holder : holder <= challenger;
  return is_float(types_[0]) ? ~loses & equal(holder, holder) : ~loses;
}

Partial Reduction::step(const Partial& so_far, Evaluator& at, ExprId body) const {
  if (const auto product = expr_.is_fused ? product_in(frame_.program, body) : std::nullopt) {
    const std::vector<ExprId>& factors = frame_.program[*product].operands;
    const Value left = at(factors[0]);
    const Value sum = fma(left, at(factors[1]), so_far[0]);
    return {*product == body ? sum : ir::select(at(frame_.program[body].operands[0]), sum, so_far[0])};
  }
  if (!gives_position(expr_.reducer())) return merge(so_far, {at(body)});
  const Partial here{at(body), at.index(bound_[0], types_[1])};
  return select(beats(here[0], so_far[0]), here, so_far);
}

Partial Reduction::merge(const Partial& a, const Partial& b) const {
  if (gives_position(expr_.reducer())) return select(beats(b[0], a[0]) | (~beats(a[0], b[0]) & (b[1] < a[1])), b, a);
  return {emit_operation(combining_op(expr_.reducer()), std::array{a[0], b[0]}, frame_.target)};
}

Partial Reduction::merge_lanes(Partial lanes) const {
  const int width = lanes[0].type().lanes;
  for (int distance = width / 2; distance > 0; distance /= 2) {
    std::vector<std::uint8_t> partners(width);
    for (int lane = 0; lane < width; ++lane) partners[lane] = static_cast<std::uint8_t>(lane ^ distance);
    lanes = merge(lanes, each_part(lanes, [&](Value part) { return frame_.builder.shuffle(part, part, partners); }));
  }
  return each_part(lanes, [](Value part) { return extract(part, 0); });
}

void Reduction::accumulate(Evaluator& at, const PartialPlace& place, const Partial& partial, bool is_first) const {
  const Partial total = is_first ? partial : merge(reload(at, place), partial);
  for (std::size_t part = 0; part < place.size(); ++part) at.store(place[part], total[part]);
}

}  // namespace arrayjit::compiler
