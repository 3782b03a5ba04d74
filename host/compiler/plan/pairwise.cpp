#include <bit>
#include <limits>

#include "compiler/plan/passes.hpp"
#include "compiler/reductions.hpp"
#include "core/types.hpp"
#include "language/einsum/greedy.hpp"
#include "language/limits.hpp"

namespace arrayjit::compiler {
namespace {

/// Every order of this many factors is tried, in 3^n steps. More are first joined greedily.
constexpr std::size_t most_searched_factors = 10;
/// Past this, a product is left as it is written.
constexpr std::size_t most_factors = 64;
/// Contracting in pairs stores more, so it must save at least a quarter of the multiplications.
constexpr double worthwhile_share = 0.75;

/// Bit i stands for the i-th index of the sum, free or bound.
using IndexSet = std::uint64_t;

struct Factor {
  ExprId expr;
  IndexSet indices;
};

/// Whether an expression is `base` multiplied out, as a whole power is.
bool is_power_of(const Program& program, ExprId id, ExprId base) {
  if (id == base || program[id].op != Op::multiply) return id == base;
  const std::vector<ExprId>& operands = program[id].operands;
  return (operands[1] == operands[0] || operands[1] == base) && is_power_of(program, operands[0], base);
}

/// Whether an operation may be done in `type` instead: floats only round less, and integers must not have wrapped.
bool computes_alike(const Program& program, ExprId id, DType type) {
  const DType own = program[id].type;
  if (own == type || own != compute_type(own)) return own == type;
  if (is_float(own) || is_float(type)) return own == DType::f32 && type == DType::f64;
  return size_of(own) < size_of(type) && program.range(id) != language::range_of(own);
}

/// Whether a cast leaves every value as it would be in `type`.
bool is_idle_cast(const Program& program, const Expr& expr, DType type) {
  if (expr.op != Op::cast) return false;
  const DType from = program[expr.operands[0]].type;
  if (from == DType::boolean) return !is_float(type);
  return computes_alike(program, expr.operands[0], type) && size_of(from) <= size_of(expr.type);
}

/// A term as a product.
struct Factors {
  std::vector<ExprId> factors = {};
  bool is_negated = false;

  /// A power is one factor: in `(x[i] * scale) ** 2`, the scale may be what keeps the square in range.
  void add(Program& program, ExprId id, DType type) {
    const Expr& expr = program[id];
    const std::vector<ExprId>& operands = expr.operands;
    const bool has_room = factors.size() <= most_factors;
    const bool is_open = has_room && computes_alike(program, id, type);
    if ((has_room && !is_float(type) && expr.op == Op::logical_and) ||
        (is_open && expr.op == Op::multiply && !is_power_of(program, operands[0], operands[1]))) {
      for (const ExprId operand : operands) add(program, operand, type);
    } else if (is_open && expr.op == Op::divide) {
      const std::size_t first = factors.size();
      add(program, operands[0], type);
      divide(program, first, program.cast(operands[1], type));
    } else if (is_open && (expr.op == Op::negate || is_idle_cast(program, expr, type))) {
      is_negated = is_negated != (expr.op == Op::negate);
      add(program, operands[0], type);
    } else {
      factors.push_back(program.cast(id, type));
    }
  }

  /// A divisor goes with the smallest factor of its own numerator that has all of its indices, since the two may be
  /// what keeps each other in range. If there is none, its reciprocal is a factor.
  void divide(Program& program, std::size_t first, ExprId divisor) {
    const auto cost = [&](ExprId factor) {
      return std::pair(!depends_on_all(program, factor, program.free_indices(divisor)),
                       iterations(program, program.free_indices(factor)));
    };
    ExprId& best = *std::ranges::min_element(std::span(factors).subspan(first), {}, cost);
    const std::vector<ExprId>& parts = program[divisor].operands;
    if (cost(best).first && program[divisor].op == Op::multiply && !is_power_of(program, parts[0], parts[1]) &&
        factors.size() <= most_factors) {
      for (const ExprId part : parts) divide(program, first, part);
    } else if (cost(best).first) {
      factors.push_back(program.apply(Op::divide, {program.real(1, program[divisor].type), divisor}));
    } else {
      best = program.apply(Op::divide, {best, divisor});
    }
  }
};

class PairPlanner {
public:
  PairPlanner(Program& program, Indices indices, std::vector<Binding> bindings, const std::vector<ExprId>& factors)
      : program_(program), indices_(std::move(indices)), bindings_(std::move(bindings)) {
    kept_ = set_of(indices_);
    for (const Binding& binding : bindings_) indices_.push_back(binding.index);
    for (const ExprId factor : factors) factors_.push_back({factor, set_of(program.free_indices(factor))});
    unused_ = set_of(indices_) & ~kept_;
    for (const Factor& factor : factors_) unused_ &= ~factor.indices;
  }

  std::optional<ExprId> plan() {
    // A factor with every index is needed for each term in any order, so another order would risk overflow for little.
    const auto is_whole = [&](const Factor& factor) { return factor.indices == set_of(indices_); };
    if (std::any_of(factors_.begin(), factors_.end(), is_whole)) return std::nullopt;
    const double as_written = size(set_of(indices_)) * static_cast<double>(factors_.size() - 1);
    double multiplications = 0;
    while (factors_.size() > most_searched_factors) multiplications += join_best_pair();
    multiplications += search();
    if (multiplications >= worthwhile_share * as_written) return std::nullopt;
    return sum_over(unused_, build(everything()).expr);
  }

private:
  using Subset = std::size_t;  ///< Of `factors_`, a bit for each.

  struct Order {
    IndexSet indices = 0;  ///< Those that the rest of the sum still needs.
    double multiplications = 0;
    Subset left = 0;
  };

  Subset everything() const { return (Subset{1} << factors_.size()) - 1; }

  IndexSet set_of(const Indices& some) const {
    IndexSet set = 0;
    for (std::size_t i = 0; i < indices_.size(); ++i) set |= contains(some, indices_[i]) ? IndexSet{1} << i : 0;
    return set;
  }

  double size(IndexSet set) const {
    double product = 1;
    for (; set != 0; set &= set - 1)
      product *= static_cast<double>(program_.indices[indices_[std::countr_zero(set)]].extent);
    return product;
  }

  ExprId sum_over(IndexSet set, ExprId body) {
    std::vector<Binding> chosen = bindings_;
    std::erase_if(chosen, [&](const Binding& binding) { return (set_of({binding.index}) & set) == 0; });
    return chosen.empty() ? body : program_.reduce(Reducer::sum, chosen, body);
  }

  Factor join(const Factor& a, const Factor& b, IndexSet needed) {
    const IndexSet both = a.indices | b.indices;
    return {sum_over(both & ~needed, program_.apply(Op::multiply, {a.expr, b.expr})), both & needed};
  }

  /// Gives the multiplications that this takes.
  double join_best_pair() {
    std::vector<IndexSet> sets(factors_.size());
    std::transform(factors_.begin(), factors_.end(), sets.begin(), [](const Factor& factor) { return factor.indices; });
    const auto best = language::greedy_pair(sets, kept_, [&](IndexSet set) { return size(set); });
    const Factor first = factors_[best.first];
    const Factor second = factors_[best.second];
    factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(best.second));
    factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(best.first));
    IndexSet needed = kept_;
    for (const Factor& factor : factors_) needed |= factor.indices;
    factors_.push_back(join(first, second, needed));
    return size(first.indices | second.indices);
  }

  double search() {
    orders_.assign(everything() + 1, {});
    for (Subset subset = 1; subset <= everything(); ++subset) {
      IndexSet inside = 0;
      IndexSet outside = kept_;
      for (std::size_t i = 0; i < factors_.size(); ++i)
        ((subset >> i & 1U) != 0 ? inside : outside) |= factors_[i].indices;
      Order& order = orders_[subset];
      order.indices = std::has_single_bit(subset) ? inside : inside & outside;
      for (Subset left = (subset - 1) & subset; left != 0; left = (left - 1) & subset) {
        const Order& a = orders_[left];
        const Order& b = orders_[subset ^ left];
        const double cost = a.multiplications + b.multiplications + size(a.indices | b.indices);
        if (order.left == 0 || cost <= order.multiplications) order = {order.indices, cost, left};
      }
    }
    return orders_.back().multiplications;
  }

  Factor build(Subset subset) {
    if (std::has_single_bit(subset)) return factors_[std::countr_zero(subset)];
    const Factor left = build(orders_[subset].left);
    return join(left, build(subset ^ orders_[subset].left), orders_[subset].indices);
  }

  Program& program_;
  Indices indices_;
  std::vector<Binding> bindings_;
  std::vector<Factor> factors_;
  IndexSet kept_ = 0;    ///< The free indices.
  IndexSet unused_ = 0;  ///< The bound ones that no factor has, and so no pair sums over.
  std::vector<Order> orders_;
};

ExprId contract(Program& program, ExprId id) {
  std::vector<Binding> bindings;
  ExprId body = id;
  for (; is_plain_sum(program, body); body = program[body].operands[0]) {
    for (const Binding& binding : program.bindings(body)) bindings.push_back(binding);
  }
  if (bindings.empty()) return id;
  Factors found;
  found.add(program, body, program[body].type);
  std::vector<ExprId>& factors = found.factors;
  if (found.is_negated) factors[0] = program.apply(Op::negate, {factors[0]});
  const Indices& free = program.free_indices(id);
  if (factors.size() < 3 || factors.size() > most_factors ||
      free.size() + bindings.size() > std::numeric_limits<IndexSet>::digits) {
    return id;
  }
  return PairPlanner(program, free, std::move(bindings), factors).plan().value_or(id);
}

/// A sum of products that wrap at 32 bits can be contracted if only 32 bits of it are kept.
ExprId contract_wrapping(Program& program, ExprId id) {
  const Expr& expr = program[id];
  if (expr.op != Op::cast || !is_integer(expr.type) || size_of(expr.type) > 4 ||
      !is_plain_sum(program, expr.operands[0]))
    return id;
  const Expr& body = program[program[expr.operands[0]].operands[0]];
  if (body.op != Op::cast || !is_integer(body.type)) return id;
  const DType type = program[body.operands[0]].type;
  if (type != DType::i32 && type != DType::u32) return id;
  const ExprId narrow = program.reduce(Reducer::sum, program.bindings(expr.operands[0]), body.operands[0]);
  const ExprId contracted = contract(program, narrow);
  return contracted != narrow ? program.cast(contracted, expr.type) : id;
}

/// The checker lets a sum of products have any number of terms, since its pairs may have few.
void require_finite_loops(const Program& program, const Statement& statement) {
  visit(program, statement, [&](ExprId id) {
    if (program[id].op == Op::reduce &&
        iterations(program, joined(program.free_indices(id), bound_indices(program, id))) >
            static_cast<double>(language::max_iterations)) {
      throw Error("cannot compute " + program.arrays[statement.target].name +
                  ": even a pair of factors at a time, its sum takes more than 2^62 steps");
    }
    return program.contains_reduction(id);
  });
}

}  // namespace

void contract_pairwise(Program& program, Statements& statements) {
  for (Statement& statement : statements) {
    rewrite(program, statement, [&](ExprId id) { return contract_wrapping(program, contract(program, id)); });
    require_finite_loops(program, statement);
  }
}

}  // namespace arrayjit::compiler
