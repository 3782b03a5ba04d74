#include "compiler/reductions.hpp"

#include <limits>

#include "compiler/access.hpp"
#include "compiler/cost.hpp"
#include "compiler/margins.hpp"
#include "compiler/ranges.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// A mask that reads only scalars has none. It stays in its term, where most tiles can do without it.
bool has_data(const Program& program, ExprId id) {
  return std::ranges::any_of(loads_in(program, id), [&](ExprId load) {
    return program[id].type != DType::boolean || !program.free_indices(load).empty();
  });
}

}  // namespace

Op combining_op(Reducer reducer) {
  if (reducer == Reducer::sum) return Op::add;
  if (reducer == Reducer::prod) return Op::multiply;
  if (reducer == Reducer::logsumexp) return Op::logaddexp;
  return reducer == Reducer::max || reducer == Reducer::argmax ? Op::max : Op::min;
}

std::optional<ExprId> product_in(const Program& program, ExprId term) {
  const Expr& expr = program[term];
  const bool is_masked = expr.op == Op::select && is_zero(program[expr.operands[2]]);
  const ExprId inner = is_masked ? expr.operands[1] : term;
  return program[inner].op == Op::multiply && program.free_indices(inner) == program.free_indices(term)
             ? std::optional(inner)
             : std::nullopt;
}

std::optional<Deviations> deviations_in(Program& program, ExprId reduction) {
  if (!program[reduction].is_centred) return std::nullopt;
  const ExprId square = masked_terms(program, reduction).value;
  if (program[square].op != Op::multiply) return std::nullopt;
  const std::vector<ExprId>& factors = program[square].operands;
  if (factors[0] != factors[1] || program[factors[0]].op != Op::subtract) return std::nullopt;
  const ExprId term = program[factors[0]].operands[0];
  const ExprId mean = program[factors[0]].operands[1];
  return Deviations{term, mean, square, replace(program, square, {{mean, program.integer(0, program[mean].type)}})};
}

std::vector<DType> partial_types(const Program& program, ExprId reduction) {
  const DType value = program[program[reduction].operands[0]].type;
  if (!gives_position(program[reduction].reducer())) return {value};
  const std::int64_t positions = program.indices[bound_indices(program, reduction)[0]].extent;
  const bool is_narrow = size_of(value) == 4 && positions - 1 <= std::numeric_limits<std::int32_t>::max();
  return {value, is_narrow ? DType::i32 : DType::i64};
}

ExprId result_in(Program& program, const PartialPlace& place) {
  return place.size() == 1 ? place[0] : program.cast(place[1], DType::i64);
}

Indices order_of_terms(const Program& program, ExprId reduction, ExprId body) {
  Indices bound = bound_indices(program, reduction);
  if (program[reduction].is_pinned) return bound;
  return in_memory_order(program, std::move(bound), data_accesses(program, body));
}

bool has_constant_limits(const Program& program, ExprId reduction) {
  return !start_of(program, reduction) && std::ranges::all_of(program.bindings(reduction), [&](const Binding& binding) {
    return program[binding.limit].op == Op::constant;
  });
}

bool is_plain_sum(const Program& program, ExprId id) {
  return program[id].op == Op::reduce && program[id].reducer() == Reducer::sum && has_constant_limits(program, id);
}

ExprId with_terms(Program& program, ExprId reduction, std::span<const Binding> bindings, ExprId body) {
  Expr result = program[program.reduce(program[reduction].reducer(), bindings, body)];
  result.is_fused = program[reduction].is_fused;
  return program.add(std::move(result));
}

std::optional<std::int64_t> steps_in_subtotal(const Program& program, ExprId reduction, double steps,
                                              std::int64_t most_in_series) {
  const Expr& expr = program[reduction];
  const auto most = static_cast<double>(most_in_series);
  if (steps <= most || expr.reducer() != Reducer::sum || !is_float(expr.type)) return std::nullopt;
  std::int64_t length = most_in_series;
  while (steps / static_cast<double>(length) > most) length *= most_in_series;
  return length;
}

TermParts parts_of_term(const Program& program, ExprId body, const Indices& bound,
                        const std::function<bool(ExprId)>& is_shared) {
  TermParts parts;
  visit(program, body, [&](ExprId id) {
    if (!depends_on_any(program, id, bound)) return false;
    if (is_access(program[id]) || (id != body && is_shared(id) && has_data(program, id))) {
      parts.operands.push_back(id);
      return false;
    }
    parts.operations += own_cost(program, id);
    return program[id].op != Op::reduce;
  });
  return parts;
}

std::vector<ExprId> shared_operands(const Program& program, ExprId reduction,
                                    const std::function<bool(ExprId)>& is_shared) {
  const ExprId body = program[reduction].operands[0];
  std::vector<ExprId> operands = parts_of_term(program, body, bound_indices(program, reduction), is_shared).operands;
  std::erase_if(operands, [&](ExprId operand) { return operand == body || !is_shared(operand); });
  return operands;
}

}  // namespace arrayjit::compiler
