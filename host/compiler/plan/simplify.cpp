#include <cmath>

#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// A reduction this short fills no vector, and written out it lets the loop around it be the vector loop.
constexpr double most_unrolled_terms = 4;
/// Over short rows, as of colour channels, only a formula without a reduction can run its vectors from row to row.
constexpr double most_unrolled_terms_in_short_rows = 27;
constexpr std::int64_t longest_short_row = 3;
/// Written out, the powers of a polynomial have constant exponents. Multiplied out, they share their factors.
constexpr double most_unrolled_powers = 16;
/// Keeps nested short reductions from multiplying the code without bound.
constexpr std::size_t most_unrolled_nodes = 64;

ExprId fold(Program& program, ExprId id);

ExprId fold_comparison(Program& program, ExprId id) {
  const Expr& expr = program[id];
  if (!is_signed_integer(program[expr.operands[0]].type)) return id;
  const language::Interval a = program.range(expr.operands[0]);
  const language::Interval b = program.range(expr.operands[1]);
  const bool strict = expr.op == Op::less;
  if (strict ? a.high < b.low : a.high <= b.low) return program.integer(1, DType::boolean);
  if (strict ? a.low >= b.high : a.low > b.high) return program.integer(0, DType::boolean);
  return id;
}

/// `start`, if there is one, is combined with the first term. Each part of a term goes through `rule`.
ExprId unroll(Program& program, Reducer reducer, std::span<const Binding> bindings, ExprId body,
              std::optional<ExprId> start, ExprId (*rule)(Program&, ExprId)) {
  if (bindings.empty()) return start ? program.apply(combining_op(reducer), {*start, body}) : body;
  const IndexId index = bindings.front().index;
  const auto term = [&](std::int64_t i) {
    const ExprId one = substitute(program, body, {{index, program.integer(i)}});
    return unroll(program, reducer, bindings.subspan(1),
                  rewrite(program, one, [&](ExprId id) { return rule(program, id); }), i == 0 ? start : std::nullopt,
                  rule);
  };
  ExprId total = term(0);
  for (std::int64_t i = 1; i < program.indices[index].extent; ++i) {
    total = program.apply(combining_op(reducer), {total, term(i)});
  }
  return total;
}

/// Whether every load of a reduction runs along the same few results.
bool has_short_rows(const Program& program, ExprId reduction) {
  const std::vector<ExprId> loads = loads_in(program, reduction);
  const Indices& results = program.free_indices(reduction);
  return std::any_of(results.begin(), results.end(), [&](IndexId column) {
    const auto ends_in_it = [&](ExprId load) {
      return !program[load].operands.empty() && as_index(program, program[load].operands.back()) == column;
    };
    return program.indices[column].extent <= longest_short_row && std::all_of(loads.begin(), loads.end(), ends_in_it);
  });
}

/// Whether a term has `x ** k` or `prod[j < k](...)` for one of its own indices, and no other reduction.
bool has_index_as_exponent(const Program& program, ExprId body, const std::vector<Binding>& bindings) {
  bool found = false;
  bool is_plain = true;
  visit(program, body, [&](ExprId id) {
    const Expr& expr = program[id];
    const auto is_exponent = [&](const Binding& binding) {
      return program.depends_on(expr.operands[1], binding.index) && loads_in(program, expr.operands[1]).empty();
    };
    const auto is_limit = [&](const Binding& binding) {
      const auto terms = affine_form(program, expr.operands[2]).terms;
      return terms.size() == 1 && as_index(program, terms.begin()->first) == binding.index;
    };
    if (expr.op == Op::reduce) {
      is_plain = is_plain && expr.reducer() == Reducer::prod && expr.operands.size() == 3 &&
                 iterations(program, bound_indices(program, id)) <= most_unrolled_powers &&
                 !program.contains_reduction(expr.operands[0]) && std::ranges::any_of(bindings, is_limit);
    }
    found = found || expr.op == Op::reduce || (expr.op == Op::power && std::ranges::any_of(bindings, is_exponent));
    return is_plain;
  });
  return found && is_plain;
}

/// Folds, and multiplies out those powers once their exponents are known.
ExprId fold_powers(Program& program, ExprId id) {
  const Expr& expr = program[id];
  if (expr.op == Op::reduce && program[expr.operands[2]].op == Op::constant) {
    const auto [index, limit] = program.bindings(id)[0];
    const std::int64_t factors = std::min(program[limit].integer(), program.indices[index].extent);
    if (factors <= 0) return identity_of(program, Reducer::prod, expr.type);
    const Binding first{program.indices.add({program.indices[index].name, factors}), limit};
    const ExprId factor = substitute(program, expr.operands[0], {{index, program.index(first.index)}});
    return unroll(program, Reducer::prod, {&first, 1}, factor, std::nullopt, fold);
  }
  if (expr.op == Op::power && is_float(expr.type) && program[expr.operands[1]].op == Op::constant) {
    const double exponent = program[expr.operands[1]].real();
    if (exponent >= 1 && exponent <= most_unrolled_powers && exponent == std::trunc(exponent)) {
      const auto multiply = [&](ExprId a, ExprId b) { return program.apply(Op::multiply, {a, b}); };
      return language::multiply_out(expr.operands[0], static_cast<std::uint64_t>(exponent), multiply);
    }
  }
  return fold(program, id);
}

/// The `argmax` of a condition is the least position where it holds, which needs no value carried beside it.
ExprId position_of_extreme(Program& program, Reducer reducer, Binding binding, ExprId body) {
  if (!is_integer(program[body].type) || !program.range(body).within({0, 1})) {
    return program.reduce(reducer, {&binding, 1}, body);
  }
  const std::int64_t extent = program.indices[binding.index].extent;
  const Expr& flag = program[body];
  const bool is_condition = flag.op == Op::cast && program[flag.operands[0]].type == DType::boolean;
  const ExprId holds = is_condition ? flag.operands[0] : program.cast(body, DType::boolean);
  ExprId if_true = program.index(binding.index);
  ExprId if_false = program.integer(extent);
  if (reducer == Reducer::argmin) std::swap(if_true, if_false);
  const ExprId first =
      program.reduce(Reducer::min, {&binding, 1}, program.apply(Op::select, {holds, if_true, if_false}));
  const ExprId is_found = program.apply(Op::less, {first, program.integer(extent)});
  return program.apply(Op::select, {is_found, clamped(program, first, 0, extent - 1), program.integer(0)});
}

/// Its operands are already simplified, so an index that takes one value has become a constant.
ExprId simplify_reduction(Program& program, ExprId id) {
  const Expr& expr = program[id];
  ExprId body = expr.operands[0];
  const ExprId identity = identity_of(program, expr.reducer(), program[body].type);
  std::vector<Binding> bindings;
  double terms = 1;
  for (std::size_t i = 1; i < expr.operands.size(); i += 2) {
    const ExprId limit = expr.operands[i + 1];
    const ExprId reached = fold(program, program.apply(Op::less, {expr.operands[i], limit}));
    body = fold(program, program.apply(Op::select, {reached, body, identity}));
    if (const auto index = as_index(program, expr.operands[i])) {
      bindings.push_back({*index, limit});
      terms *= static_cast<double>(program.indices[*index].extent);
    }
  }
  if (gives_position(expr.reducer())) {
    return terms <= 1 ? program.integer(0) : position_of_extreme(program, expr.reducer(), bindings[0], body);
  }
  if (terms == 0) return identity;
  const bool is_small = terms <= most_unrolled_terms_in_short_rows && node_count(program, body) <= most_unrolled_nodes;
  const bool has_powers = is_small && terms <= most_unrolled_powers && has_index_as_exponent(program, body, bindings);
  const bool is_short = has_powers || (is_small && !program.contains_reduction(body) &&
                                       (terms <= most_unrolled_terms || has_short_rows(program, id)));
  if (terms > 1 && !is_short) return program.reduce(expr.reducer(), bindings, body);
  // A loop starts from 0.0, and so never sums to -0.0. That must not depend on the number of terms.
  const bool sums_floats = expr.reducer() == Reducer::sum && is_float(expr.type);
  return unroll(program, expr.reducer(), bindings, body, sums_floats ? std::optional(identity) : std::nullopt,
                has_powers ? fold_powers : fold);
}

ExprId fold(Program& program, ExprId id) {
  const Expr& expr = program[id];
  if (expr.op == Op::less || expr.op == Op::less_equal) return fold_comparison(program, id);
  if (expr.op == Op::select && program[expr.operands[0]].op == Op::constant) {
    return expr.operands[program[expr.operands[0]].integer() != 0 ? 1 : 2];
  }
  if (expr.op == Op::cast && (expr.type == DType::f32 || expr.type == DType::f64) &&
      program[expr.operands[0]].op == Op::constant && program[expr.operands[0]].type == DType::i64) {
    return program.integer(program[expr.operands[0]].integer(), expr.type);
  }
  // An index with no values must last until its reduction is found to be empty.
  if (expr.op == Op::index) return program.indices[expr.index()].extent == 1 ? program.integer(0) : id;
  const language::Interval range = program.range(id);
  const bool is_known = is_integer(expr.type) && size_of(expr.type) >= 4 && range.low == range.high;
  return is_known && !previous_in(program, id) ? program.integer(range.low, expr.type) : id;
}

}  // namespace

void simplify(Program& program, Statements& statements) {
  std::erase_if(statements, [&](const Statement& statement) {
    return iterations(program, statement.indices) == 0 || contains(program.arrays[statement.target].shape, 0);
  });
  for (Statement& statement : statements) {
    std::erase_if(statement.indices, [&](IndexId index) { return program.indices[index].extent == 1; });
    rewrite(program, statement, [&](ExprId id) {
      return program[id].op == Op::reduce ? simplify_reduction(program, id) : fold(program, id);
    });
    // With the target's subscripts as its operands, `previous` is an access like any other.
    const ExprId previous = previous_of(program, statement.target, statement.subscripts);
    rewrite(program, statement, [&](ExprId id) { return program[id].op == Op::previous ? previous : id; });
  }
}

}  // namespace arrayjit::compiler
