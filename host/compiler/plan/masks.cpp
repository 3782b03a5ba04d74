#include <cmath>
#include <limits>
#include <utility>

#include "compiler/plan/passes.hpp"
#include "compiler/ranges.hpp"
#include "core/types.hpp"
#include "language/ir/affine.hpp"

namespace arrayjit::compiler {
namespace {

/// Searching a factor for infinities must cost little beside the products that it saves.
constexpr double least_reuse_of_factor = 16;
/// Longer formulas are no mask's doing. This bounds the time to follow one, though its parts may be shared.
constexpr std::size_t most_tail_nodes = 20;

/// What an expression is where some bounds on an index do not all hold. It does not depend on that index there.
struct Tail {
  Margins margins;
  ExprId value;
  bool is_named = false;  ///< Whether an intermediate hides the mask.
};

bool is_constant(const Expr& expr, bool (*holds)(double)) {
  return expr.op == Op::constant && holds(is_float(expr.type) ? expr.real() : static_cast<double>(expr.integer()));
}

/// Whether a value can only be -inf or NaN.
bool is_bottom(const Program& program, ExprId id) {
  const Expr& expr = program[id];
  const auto bottom = [&](int i) { return is_bottom(program, expr.operands[i]); };
  const auto positive = [&](int i) { return is_constant(program[expr.operands[i]], [](double x) { return x > 0; }); };
  switch (expr.op) {
    case Op::add: return bottom(0) || bottom(1);
    case Op::subtract: return bottom(0);
    case Op::divide: return bottom(0) && positive(1);
    case Op::multiply:
    case Op::fma: return (bottom(0) && positive(1)) || (positive(0) && bottom(1));
    default: return is_constant(expr, [](double x) { return std::isinf(x) && x < 0; });
  }
}

/// Whether a value can only be zero or NaN, so that adding it twice is the same as adding it once.
bool vanishes(const Program& program, ExprId id) {
  const Expr& expr = program[id];
  switch (expr.op) {
    case Op::exp:
    case Op::exp2: return is_bottom(program, expr.operands[0]);
    case Op::divide: return vanishes(program, expr.operands[0]);
    case Op::multiply: return vanishes(program, expr.operands[0]) || vanishes(program, expr.operands[1]);
    default: return is_constant(expr, [](double x) { return x == 0; });
  }
}

class MaskFinder {
public:
  MaskFinder(Program& program, const Target& target) : program_(program), target_(target) {}

  /// Notes what a statement's target holds behind a mask, and forgets all that its write outdates.
  void learn(const Statement& statement) {
    const auto is_outdated = [&](ExprId part) { return reads(program_, part, statement.target); };
    std::erase_if(known_, [&](const auto& entry) {
      const Tail& tail = entry.second.tail;
      return entry.first == statement.target || is_outdated(tail.value) ||
             std::ranges::any_of(tail.margins, is_outdated);
    });
    if (!covers_target(program_, statement) || is_outdated(statement.value) || !has_bare_indices(program_, statement))
      return;
    const bool is_mask = program_[statement.value].type == DType::boolean;
    for (const IndexId index : statement.indices) {
      std::optional<Tail> tail = tail_of(statement.value, index);
      if (!tail && is_mask) tail = {bounds_in(statement.value, true, index), program_.integer(0, DType::boolean)};
      if (tail && !tail->margins.empty()) known_.insert({statement.target, {statement.subscripts, index, *tail}});
    }
  }

  void forget_expressions() { tails_.clear(); }

  ExprId with_limit(ExprId id) {
    const Expr& expr = program_[id];
    if (expr.op != Op::reduce || gives_position(expr.reducer()) || expr.reducer() == Reducer::prod) return id;
    const std::vector<Binding> bindings = program_.bindings(id);
    const IndexId index = bindings[0].index;
    if (bindings.size() > 1 || !has_constant_limits(program_, id)) return id;
    const ExprId body = expr.operands[0];
    const bool sums = expr.reducer() == Reducer::sum;
    if (const auto tail = tail_of(body, index);
        tail && !tail->margins.empty() && (!sums || vanishes(program_, tail->value))) {
      return limited(id, masked_again(body, *tail, expr.reducer()), *tail);
    }
    if (!sums || program_[body].op != Op::multiply) return id;
    for (const int side : {0, 1}) {
      std::vector<ExprId> factors = program_[body].operands;
      const auto tail = tail_of(factors[side], index);
      const ExprId other = factors[1 - side];
      const double reuse =
          iterations(program_, program_.free_indices(body)) / iterations(program_, program_.free_indices(other));
      if (!tail || tail->margins.empty() || !vanishes(program_, tail->value) || reuse < least_reuse_of_factor) continue;
      factors[side] = masked_again(factors[side], *tail, Reducer::sum);
      return program_.apply(Op::add, {limited(id, program_.apply(Op::multiply, factors), *tail),
                                      zero_times_tail(other, stretch_of(program_, tail->margins, index).value())});
    }
    return id;
  }

private:
  struct Masked {
    std::vector<ExprId> subscripts;
    IndexId index;
    Tail tail;
  };

  std::optional<Tail> tail_of(ExprId root, IndexId index) {
    const auto [entry, is_new] = tails_.try_emplace({root, index});
    if (is_new) entry->second = find_tail(root, index);
    return entry->second;
  }

  std::optional<Tail> find_tail(ExprId root, IndexId index) {
    std::map<ExprId, ExprId> replacements;
    Tail tail{{}, root};
    bool holds = true;
    visit(program_, root, [&](ExprId id) {
      const Expr& expr = program_[id];
      if (!holds || !program_.depends_on(id, index)) return false;
      if (kind_of(expr.op) != OpKind::structure && expr.op != Op::select) return true;
      const auto part = expr.op == Op::select ? behind_mask(expr, index) : behind_load(expr, index);
      holds = part && !part->margins.empty() && (tail.margins.empty() || tail.margins == part->margins);
      if (holds) tail = {part->margins, root, tail.is_named || part->is_named};
      if (holds) replacements[id] = part->value;
      return false;
    });
    if (!holds) return std::nullopt;
    tail.value = replace(program_, root, std::move(replacements));
    const bool is_plain =
        !program_.contains_reduction(tail.value) && node_count(program_, tail.value) <= most_tail_nodes;
    return is_plain ? std::optional(tail) : std::nullopt;
  }

  /// The bounds on `index` that hold wherever a condition is `holds`, even if parts of it have names.
  Margins bounds_in(ExprId condition, bool holds, IndexId index) {
    Margins margins = worth_testing(program_, margins_of(program_, condition, holds));
    for (const ExprId part : conjuncts_of(program_, condition, holds)) {
      auto named = behind_load(program_[part], index);
      if (named && is_zero(program_[named->value])) margins.merge(named->margins);
    }
    std::erase_if(margins, [&](ExprId margin) { return !bounds(program_, margin, index); });
    return margins;
  }

  /// For `where(start <= index and index < end, a, b)`, however that is spelt.
  std::optional<Tail> behind_mask(const Expr& select, IndexId index) {
    for (const bool holds : {true, false}) {
      const ExprId beyond = select.operands[holds ? 2 : 1];
      if (program_.depends_on(beyond, index)) continue;
      Tail tail{bounds_in(select.operands[0], holds, index), beyond};
      if (auto inner = tail_of(select.operands[holds ? 1 : 2], index); inner && inner->value == beyond)
        tail.margins.merge(inner->margins);
      if (!tail.margins.empty()) return tail;
    }
    return std::nullopt;
  }

  std::optional<Tail> behind_load(const Expr& load, IndexId index) {
    if (load.op != Op::load) return std::nullopt;
    for (auto [entry, end] = known_.equal_range(load.array()); entry != end; ++entry) {
      const Masked& masked = entry->second;
      std::map<IndexId, ExprId> values;
      bool matches = true;
      for (std::size_t axis = 0; axis < load.operands.size(); ++axis) {
        const auto own = as_index(program_, masked.subscripts[axis]);
        const ExprId given = load.operands[axis];
        matches = matches && !program_.contains_reduction(given) &&
                  (own == masked.index ? as_index(program_, given) == index : !program_.depends_on(given, index));
        if (own) values[*own] = given;
      }
      if (matches)
        return Tail{substitute(program_, masked.tail.margins, values), substitute(program_, masked.tail.value, values),
                    true};
    }
    return std::nullopt;
  }

  /// An intermediate need not be computed where its readers mask it. Where a range moves from row to row, a CPU needs
  /// no such mask, since the writer and the readers of a row take the same pieces of it.
  ExprId masked_again(ExprId term, const Tail& tail, Reducer reducer) {
    const auto moves = [&](ExprId margin) {
      return std::ranges::count_if(affine_form(program_, margin).terms,
                                   [&](const auto& one) { return program_[one.first].op == Op::index; }) > 1;
    };
    if (!tail.is_named || (!target_.workgroups && std::ranges::any_of(tail.margins, moves))) return term;
    return program_.apply(
        Op::select, {all_hold(program_, tail.margins), term, identity_of(program_, reducer, program_[term].type)});
  }

  /// The reduction of `body` with leave to start late and stop early, and one of the terms that it may then miss.
  ExprId limited(ExprId reduction, ExprId body, const Tail& tail) {
    Expr early = program_[reduction];
    const auto [index, whole] = program_.bindings(reduction)[0];
    const Stretch stretch = stretch_of(program_, tail.margins, index).value();
    early.operands = {body, program_.index(index), stretch.end.value_or(whole)};
    const ExprId inside = stretch.start ? with_start(program_, early, *stretch.start) : program_.add(early);
    const ExprId nothing = identity_of(program_, early.reducer(), early.type);
    if (tail.value == nothing) return inside;
    std::vector<ExprId> has_all;
    if (stretch.start) has_all.push_back(program_.apply(Op::less_equal, {*stretch.start, program_.integer(0)}));
    if (stretch.end) has_all.push_back(program_.apply(Op::less_equal, {whole, *stretch.end}));
    const ExprId missed = program_.apply(Op::select, {conjunction_of(program_, has_all).value(), nothing, tail.value});
    return program_.apply(combining_op(early.reducer()), {inside, missed});
  }

  /// What zero times `factor` sums to outside a stretch: NaN if any of it is not finite.
  ExprId zero_times_tail(ExprId factor, const Stretch& stretch) {
    const DType type = program_[factor].type;
    const ExprId zero = program_.integer(0, type);
    if (!is_float(type)) return zero;
    const std::int64_t extent = program_.indices[stretch.index].extent;
    const DType position = extent <= std::numeric_limits<int>::max() ? DType::i32 : DType::i64;
    const ExprId is_finite = program_.apply(Op::equal, {program_.apply(Op::multiply, {factor, zero}), zero});
    const auto not_finite = [&](Reducer reducer, std::int64_t if_none) {
      const Binding all{stretch.index, program_.integer(extent)};
      const ExprId here = program_.cast(program_.index(stretch.index), position);
      return program_.reduce(reducer, {&all, 1},
                             program_.apply(Op::select, {is_finite, program_.integer(if_none, position), here}));
    };
    const auto at = [&](ExprId side) { return program_.cast(clamped(program_, side, 0, extent), position); };
    std::vector<ExprId> is_clean;
    if (stretch.start)
      is_clean.push_back(program_.apply(Op::less_equal, {at(*stretch.start), not_finite(Reducer::min, extent)}));
    if (stretch.end) is_clean.push_back(program_.apply(Op::less, {not_finite(Reducer::max, -1), at(*stretch.end)}));
    return program_.apply(Op::select,
                          {conjunction_of(program_, is_clean).value(), zero, program_.real(std::nan(""), type)});
  }

  Program& program_;
  const Target& target_;
  std::multimap<ArrayId, Masked> known_;
  std::map<std::pair<ExprId, IndexId>, std::optional<Tail>> tails_;  ///< In the present statement.
};

}  // namespace

void limit_masked_reductions(Program& program, Statements& statements, const Target& target) {
  MaskFinder finder(program, target);
  for (Statement& statement : statements) {
    rewrite(program, statement, [&](ExprId id) { return finder.with_limit(id); });
    finder.learn(statement);
    finder.forget_expressions();
  }
}

}  // namespace arrayjit::compiler
