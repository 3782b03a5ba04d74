#include "compiler/gradient/pullback.hpp"

#include "compiler/cost.hpp"
#include "compiler/gradient/activity.hpp"
#include "compiler/gradient/derivatives.hpp"
#include "compiler/ranges.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// A value that is used at fewer points than this is differentiated at each of them.
constexpr double least_uses_to_sum_first = 4;

Real itself(Real term) { return term; }

void pull_back_extreme(const Combination& terms) {
  const Real best = terms.over(terms.reducer, itself);
  // A NaN beats every number, and no comparison with it holds.
  const auto wins = [&](Real term) {
    const bool is_max = terms.reducer == Reducer::max;
    return apply(Op::less_equal, is_max ? best : term, is_max ? term : best) || !equal(term, term);
  };
  const Real ties = terms.over(Reducer::sum, [&](Real term) { return cast(wins(term), best.type()); });
  terms.send(pulled_back(terms.adjoint, {ties, true, true}, true), wins, itself);
}

/// What the terms get depends on a term only through a function of that term alone, so that a running product still
/// takes linear time. Zeros, infinities and NaN are *odd*, and are kept out of the division. The last line only matters
/// to second derivatives.
void pull_back_product(const Combination& terms) {
  const auto is_plain = [](Real term) { return abs(term) > 0 && abs(term) < INFINITY; };
  const auto is_odd = [&](Real term) { return !is_plain(term); };
  const Real rest = terms.over(Reducer::prod, [&](Real term) { return where(is_plain(term), term, 1); });
  const Real count = terms.over(Reducer::sum, [&](Real term) { return cast(is_odd(term), term.type()); });
  const Real odd = terms.over(Reducer::sum, [&](Real term) { return where(is_plain(term), 0, term); });
  const Real scaled = pulled_back(terms.adjoint, {rest}, true);
  const Real with_one_odd = pulled_back(scaled, {odd}, true);
  const Real with_several = pulled_back(scaled, {0 * odd}, true);
  const auto by_count = [&](int first) {
    return where(equal(count, first), scaled, where(equal(count, first + 1), with_one_odd, with_several));
  };
  terms.send(by_count(0), is_plain, [](Real term) { return log(abs(term)); });
  terms.send(by_count(1), is_odd, itself);
  terms.send(where(equal(count, 2), -0.5 * scaled, 0), is_odd, [](Real term) { return term * term; });
}

/// Whether a formula has the same bits wherever it is computed, since nothing in it may be fused or reordered.
bool is_reproducible(const Program& program, ExprId root) {
  bool holds = true;
  const std::function<bool(ExprId)> enter = [&](ExprId id) {
    const Expr& expr = program[id];
    const auto is_product = [&](ExprId operand) { return program[operand].op == Op::multiply; };
    const bool may_fuse =
        (expr.op == Op::add || expr.op == Op::subtract) && std::ranges::any_of(expr.operands, is_product);
    if (is_float(expr.type) && (may_fuse || expr.op == Op::reduce)) holds = false;
    if (expr.op == Op::surrogate) visit(program, expr.operands[0], enter);
    return expr.op != Op::surrogate;
  };
  visit(program, root, enter);
  return holds;
}

ExprId pinned(Program& program, ExprId root) {
  return rewrite(program, root, [&](ExprId id) {
    Expr expr = program[id];
    expr.is_pinned = expr.op == Op::reduce;
    return program.add(std::move(expr));
  });
}

}  // namespace

void pull_back(const Combination& terms) {
  terms.reducer == Reducer::prod ? pull_back_product(terms) : pull_back_extreme(terms);
}

void Pullback::send(ExprId root, Real adjoint, Points points) {
  Program& program = adjoint.program();
  if (iterations(program, points.indices) == 0) return;
  Pending pending;
  join(pending, root, {adjoint, std::move(points)});
  while (!pending.empty()) {
    const auto last = pending.extract(std::prev(pending.end()));
    const ExprId id = last.key();
    const Flow& flow = last.mapped();
    if (program[id].op == Op::load) {
      std::vector<ExprId> subscripts = program[id].operands;
      for (ExprId& subscript : subscripts) subscript = recall_(subscript).id();
      adjoints_.add(program[id].array(), subscripts, flow.adjoint.id(), flow.points, backward_);
    } else if (!is_worth_naming(id, flow)) {
      open(id, flow, pending);
    } else if (Flow summed = named(id, flow); summed.points.indices == flow.points.indices) {
      open(id, std::move(summed), pending);
    } else {
      send(id, summed.adjoint, summed.points);
    }
  }
}

bool Pullback::is_active(const Program& program, ExprId id) {
  if (const auto found = active_.find(id); found != active_.end()) return found->second;
  const Expr& expr = program[id];
  const bool active = expr.op == Op::load ? is_float(expr.type) && adjoints_.is_varied(expr.array())
                                          : std::ranges::any_of(sloped_operands(program, id), [&](std::size_t i) {
                                              return is_active(program, expr.operands[i]);
                                            });
  return active_[id] = active;
}

/// The conditions that two flows do not share move into their adjoints.
void Pullback::join(Pending& pending, ExprId id, Flow flow) {
  Program& program = flow.adjoint.program();
  if (!is_active(program, id) || flow.adjoint.is(0)) return;
  const auto [entry, is_first] = pending.try_emplace(id, flow);
  if (is_first) return;
  Flow& other = entry->second;
  std::vector<ExprId> shared = flow.points.conditions;
  std::erase_if(shared, [&](ExprId condition) { return !contains(other.points.conditions, condition); });
  const auto within_shared = [&](Flow& one) {
    std::erase_if(one.points.conditions, [&](ExprId condition) { return contains(shared, condition); });
    const std::optional<ExprId> own = conjunction_of(program, one.points.conditions);
    one.points.has_more = one.points.has_more || own;
    return own ? where({program, *own}, one.adjoint, 0) : one.adjoint;
  };
  const Real first = within_shared(other);
  const Real second = within_shared(flow);
  other.adjoint = first.id() == second.id() ? 2 * first : first + second;
  other.points.conditions = std::move(shared);
  other.points.has_more = other.points.has_more && flow.points.has_more;
}

/// An adjoint gets an array if it is to be summed before it goes on, or if it is costly and would be written out again.
bool Pullback::is_worth_naming(ExprId id, const Flow& flow) {
  const Program& program = flow.adjoint.program();
  const Expr& expr = program[id];
  const Indices own = used_by(program, id, flow.points.indices);
  const Indices others = except(flow.points.indices, own);
  if (depends_on_any(program, id, sparse_indices(program, flow.points))) return false;
  if (iterations(program, others) >= least_uses_to_sum_first) {
    // A long product is left whole, for the compiler to find the best order of contraction.
    const auto uses_others = [&](ExprId condition) { return depends_on_any(program, condition, others); };
    return expr.op != Op::multiply || depends_on_all(program, flow.adjoint.id(), own) ||
           std::ranges::any_of(flow.points.conditions, uses_others);
  }
  std::set<ExprId> ways;
  for (const std::size_t i : sloped_operands(program, id)) {
    if (is_active(program, expr.operands[i])) ways.insert(expr.operands[i]);
  }
  const Op op = flow.adjoint.expr().op;
  return op != Op::load && (ways.size() > 1 || expr.op == Op::reduce) &&
         cost_of(program, flow.adjoint.id()) > cheap_cost;
}

Pullback::Flow Pullback::named(ExprId id, const Flow& flow) {
  Program& program = flow.adjoint.program();
  Points points = flow.points;
  points.indices = used_by(program, id, points.indices);
  const ExprId place = new_intermediate(program, "d_" + recall_.name(), points.indices, flow.adjoint.type());
  backward_.emplace_back(transposed(program, place, flow.adjoint.id(), flow.points));
  const Indices others = except(flow.points.indices, points.indices);
  const auto uses_others = [&](ExprId condition) { return depends_on_any(program, condition, others); };
  points.has_more = std::erase_if(points.conditions, uses_others) > 0 || points.has_more;
  return {{program, place}, std::move(points)};
}

Real Pullback::stored(Real value, Points points) {
  Program& program = value.program();
  const Indices own = used_by(program, value.id(), points.indices);
  const Indices others = except(std::exchange(points.indices, own), own);
  std::erase_if(points.conditions, [&](ExprId condition) { return depends_on_any(program, condition, others); });
  const ExprId place = new_intermediate(program, recall_.name() + ".all", own, value.type());
  backward_.emplace_back(transposed(program, place, value.id(), std::move(points)));
  return {program, place};
}

void Pullback::open(ExprId id, Flow flow, Pending& pending) {
  Program& program = flow.adjoint.program();
  const Expr& expr = program[id];
  switch (expr.op) {
    case Op::surrogate: return join(pending, expr.operands[1], std::move(flow));
    case Op::reduce: return open_reduction(id, flow);
    case Op::cast:
      flow.adjoint = cast(flow.adjoint, compute_type(program[expr.operands[0]].type));
      return join(pending, expr.operands[0], std::move(flow));
    case Op::sort: {
      const ExprId position = program.add({Op::argsort, DType::i64, expr.operands});
      return join(pending, substitute(program, expr.operands[0], {{program.bindings(id)[0].index, position}}),
                  std::move(flow));
    }
    case Op::select:
      for (const bool holds : {true, false}) {
        const ExprId choice = expr.operands[holds ? 1 : 2];
        if (!is_active(program, choice)) continue;
        Flow chosen = flow;
        for (const ExprId condition : conjuncts_of(program, recall_(expr.operands[0]).id(), holds))
          chosen.points.conditions.push_back(condition);
        join(pending, choice, std::move(chosen));
      }
      return;
    default: break;
  }
  std::vector<Real> values;
  values.reserve(expr.operands.size());
  for (const ExprId operand : expr.operands) values.push_back(recall_(operand));
  for (const std::size_t i : sloped_operands(program, id)) {
    if (!is_active(program, expr.operands[i])) continue;
    const Partial partial = partial_of(expr, i, values, recall_(id));
    join(pending, expr.operands[i], {pulled_back(flow.adjoint, partial, flow.points.has_more), flow.points});
  }
}

void Pullback::open_reduction(ExprId id, const Flow& flow) {
  Program& program = flow.adjoint.program();
  const Reducer reducer = program[id].reducer();
  // The points may have these indices already, if an equal reduction is around this one.
  const Indices bound = bound_indices(program, id);
  if (std::ranges::find_first_of(bound, flow.points.indices) != bound.end())
    return open_reduction(substitute(program, id, {}), flow);

  MaskedTerms terms = masked_terms(program, id);
  for (ExprId& condition : terms.conditions) condition = recall_(condition).id();
  Points points = flow.points;
  points.indices = joined(points.indices, bound);
  points.conditions.insert(points.conditions.end(), terms.conditions.begin(), terms.conditions.end());
  if (reducer == Reducer::sum) return send(terms.value, flow.adjoint, std::move(points));
  if (reducer == Reducer::logsumexp)
    return send(terms.value, pulled_back(flow.adjoint, {exp(recall_(terms.value) - recall_(id))}, true),
                std::move(points));

  // An extreme must be found again among the very bits that it is then compared with.
  const Real term(program, pinned(program, recall_(terms.value).id()));
  const auto over = [&](Reducer by, const std::function<Real(Real)>& function) {
    const Real body = function(term);
    if (by == reducer && body.id() == term.id() && is_reproducible(program, term.id())) return recall_(id);
    std::vector<Binding> bindings = program.bindings(id);
    for (Binding& binding : bindings) binding.limit = recall_(binding.limit).id();
    const std::optional<ExprId> mask = conjunction_of(program, terms.conditions);
    const Real masked = mask ? where({program, *mask}, body, {program, identity_of(program, by, body.type())}) : body;
    const Real all(program, substitute(program, program.reduce(by, bindings, masked.id()), {}));
    // Nothing else would take it out of the loop over a range from data.
    const bool is_ragged = !except(sparse_indices(program, points), flow.points.indices).empty();
    return is_ragged && !depends_on_any(program, id, sparse_indices(program, flow.points)) ? stored(all, flow.points)
                                                                                           : all;
  };
  pull_back({reducer, flow.adjoint, over, [&](Real adjoint, const auto& chosen, const auto& through) {
               Points some = points;
               some.conditions.push_back(chosen(term).id());
               send(through(Real(program, terms.value)).id(), adjoint, std::move(some));
             }});
}

}  // namespace arrayjit::compiler
