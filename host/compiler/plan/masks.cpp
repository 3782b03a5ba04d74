#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "compiler/plan/passes.hpp"
#include "core/types.hpp"
#include "language/ir/affine.hpp"

namespace arrayjit::compiler {
namespace {

/// Searching a factor for infinities must cost little beside the products that it saves.
constexpr double least_reuse_of_factor = 16;
/// Longer formulas are no mask's doing. This bounds the time to follow one, though its parts may be shared.
constexpr std::size_t most_tail_nodes = 20;

/// What an expression is from `limit` on, where it no longer depends on the index in question.
struct Tail {
  std::optional<ExprId> limit;
  ExprId value;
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
  explicit MaskFinder(Program& program) : program_(program) {}

  /// Notes what a statement's target holds behind a mask, and forgets all that its write outdates.
  void learn(const Statement& statement) {
    std::erase_if(known_, [&](const auto& entry) {
      const auto& [limit, value] = entry.second.tail;
      return entry.first == statement.target || reads(program_, value, statement.target) ||
             reads(program_, *limit, statement.target);
    });
    if (!covers_target(program_, statement) || reads(program_, statement.value, statement.target) ||
        !has_bare_indices(program_, statement)) {
      return;
    }
    for (const IndexId index : statement.indices) {
      const auto tail = tail_of(statement.value, index);
      if (tail && tail->limit) known_[statement.target] = {statement.subscripts, index, *tail};
    }
  }

  ExprId with_limit(ExprId id) {
    const Expr& expr = program_[id];
    if (expr.op != Op::reduce || gives_position(expr.reducer()) || expr.reducer() == Reducer::prod) return id;
    const std::vector<Binding> bindings = program_.bindings(id);
    const IndexId index = bindings[0].index;
    if (bindings.size() > 1 || program_[bindings[0].limit].op != Op::constant) return id;
    const ExprId body = expr.operands[0];
    const bool sums = expr.reducer() == Reducer::sum;
    if (const auto tail = tail_of(body, index); tail && tail->limit && (!sums || vanishes(program_, tail->value))) {
      return limited(id, *tail);
    }
    if (!sums || program_[body].op != Op::multiply) return id;
    for (const int side : {0, 1}) {
      const auto tail = tail_of(program_[body].operands[side], index);
      const ExprId factor = program_[body].operands[1 - side];
      const double reuse =
          iterations(program_, program_.free_indices(body)) / iterations(program_, program_.free_indices(factor));
      if (!tail || !tail->limit || !vanishes(program_, tail->value) || reuse < least_reuse_of_factor) continue;
      return program_.apply(Op::add, {limited(id, *tail), zero_times_tail(factor, bindings[0], *tail->limit)});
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
    std::map<ExprId, ExprId> replacements;
    std::optional<ExprId> limit;
    bool holds = true;
    visit(program_, root, [&](ExprId id) {
      const Expr& expr = program_[id];
      if (!holds || !program_.depends_on(id, index)) return false;
      if (kind_of(expr.op) != OpKind::structure && expr.op != Op::select) return true;
      const auto part = expr.op == Op::select ? behind_mask(expr, index) : behind_load(expr, index);
      holds = part && (!limit || limit == part->limit);
      if (holds) std::tie(limit, replacements[id]) = std::tie(part->limit, part->value);
      return false;
    });
    if (!holds) return std::nullopt;
    const ExprId value = replace(program_, root, std::move(replacements));
    const bool is_plain = !program_.contains_reduction(value) && node_count(program_, value) <= most_tail_nodes;
    return is_plain ? std::optional<Tail>({limit, value}) : std::nullopt;
  }

  /// For `where(index < limit, a, b)`, however the comparison is spelt.
  std::optional<Tail> behind_mask(const Expr& select, IndexId index) {
    const Expr& test = program_[select.operands[0]];
    if (test.op != Op::less && test.op != Op::less_equal) return std::nullopt;
    for (const ExprId side : test.operands) {
      if (program_[side].type != DType::i64 || program_.contains_reduction(side) ||
          !program_.range(side).within({-(std::int64_t{1} << 40), std::int64_t{1} << 40})) {
        return std::nullopt;
      }
    }
    const ExprId gap = program_.apply(Op::subtract, {test.operands[1], test.operands[0]});
    const std::int64_t step = step_along(program_, affine_form(program_, gap), index).value_or(0);
    const ExprId beyond = select.operands[step < 0 ? 2 : 1];
    if (std::abs(step) != 1 || program_.depends_on(beyond, index)) return std::nullopt;
    const ExprId at_start = substitute(program_, gap, {{index, program_.integer(0)}});
    const ExprId slack = program_.integer((test.op == Op::less_equal) == (step < 0) ? 1 : 0);
    const ExprId limit = program_.apply(step < 0 ? Op::add : Op::subtract, {slack, at_start});
    return Tail{with_like_terms_cancelled(program_, limit), beyond};
  }

  std::optional<Tail> behind_load(const Expr& load, IndexId index) {
    const auto found = load.op == Op::load ? known_.find(load.array()) : known_.end();
    if (found == known_.end()) return std::nullopt;
    const Masked& masked = found->second;
    std::map<IndexId, ExprId> values;
    for (std::size_t axis = 0; axis < load.operands.size(); ++axis) {
      const auto own = as_index(program_, masked.subscripts[axis]);
      const ExprId given = load.operands[axis];
      if (own == masked.index ? as_index(program_, given) != index : program_.depends_on(given, index)) return {};
      if (own) values[*own] = given;
    }
    return Tail{substitute(program_, *masked.tail.limit, values), substitute(program_, masked.tail.value, values)};
  }

  /// The reduction with leave to stop early, and one of the terms that it may then miss.
  ExprId limited(ExprId reduction, const Tail& tail) {
    Binding binding = program_.bindings(reduction)[0];
    const ExprId has_tail = program_.apply(Op::less, {*tail.limit, std::exchange(binding.limit, *tail.limit)});
    Expr early = program_[reduction];
    early.operands = program_[program_.reduce(early.reducer(), {&binding, 1}, early.operands[0])].operands;
    const ExprId nothing = identity_of(program_, early.reducer(), early.type);
    if (tail.value == nothing) return program_.add(early);
    const ExprId missed = program_.apply(Op::select, {has_tail, tail.value, nothing});
    return program_.apply(combining_op(early.reducer()), {program_.add(early), missed});
  }

  /// What zero times `factor` sums to from `limit` on: NaN if any of it is not finite.
  ExprId zero_times_tail(ExprId factor, Binding binding, ExprId limit) {
    const DType type = program_[factor].type;
    const ExprId zero = program_.integer(0, type);
    if (!is_float(type)) return zero;
    const DType position =
        program_.indices[binding.index].extent <= std::numeric_limits<int>::max() ? DType::i32 : DType::i64;
    const ExprId is_finite = program_.apply(Op::equal, {program_.apply(Op::multiply, {factor, zero}), zero});
    const ExprId where = program_.apply(Op::select, {is_finite, program_.integer(-1, position),
                                                     program_.cast(program_.index(binding.index), position)});
    const ExprId last = program_.reduce(Reducer::max, {&binding, 1}, where);
    const ExprId first =
        program_.apply(Op::min, {program_.apply(Op::max, {limit, program_.integer(0)}), binding.limit});
    const ExprId is_clean = program_.apply(Op::less, {last, program_.cast(first, position)});
    return program_.apply(Op::select, {is_clean, zero, program_.real(std::nan(""), type)});
  }

  Program& program_;
  std::map<ArrayId, Masked> known_;
};

}  // namespace

void limit_masked_reductions(Program& program, Statements& statements) {
  MaskFinder finder(program);
  for (Statement& statement : statements) {
    rewrite(program, statement, [&](ExprId id) { return finder.with_limit(id); });
    finder.learn(statement);
  }
}

}  // namespace arrayjit::compiler
