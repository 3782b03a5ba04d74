#include <bit>

#include "compiler/access.hpp"
#include "compiler/nest/schedule.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::nest {
namespace {

/// A float sum takes in no more than this many terms, or subtotals, one after another.
constexpr std::int64_t most_terms_in_series = 1024;

/// Enough chains of additions to hide their latency.
constexpr int chains = 4;

/// A longer formula has enough independent work in itself.
constexpr double most_copied_cost = 24;

/// The ranges that some conditions give to loops in this order, and what is left of them.
struct Loops {
  Loops(Program& program, const Indices& order, std::vector<ExprId> conditions) : ranges(order.size()) {
    for (std::size_t at = order.size(); at-- > 0;) {
      const Indices inner(order.begin() + static_cast<std::ptrdiff_t>(at), order.end());
      ranges[at] = {order[at], take_range(program, conditions, order[at], inner)};
    }
    rest = conjunction_of(program, conditions);
  }

  std::vector<std::pair<IndexId, Range>> ranges;
  std::optional<ExprId> rest;
};

/// Follows memory, unless one index bounds another.
Indices loop_order(const Program& program, const Indices& indices, const std::vector<ExprId>& conditions,
                   const std::vector<ExprId>& roots) {
  const auto relates = [&](ExprId condition) { return used_by(program, condition, indices).size() > 1; };
  if (indices.size() < 2 || std::ranges::any_of(conditions, relates)) return indices;
  std::vector<ExprId> accesses;
  for (const ExprId root : roots) std::ranges::copy(data_accesses(program, root), std::back_inserter(accesses));
  return in_memory_order(program, indices, accesses);
}

void for_each_step(const Steps& steps, const std::function<void(const Step&)>& take) {
  for (const Step& step : steps) {
    take(step);
    for_each_step(step.body, take);
  }
}

/// Makes the loops of statements and reductions, one value at a time.
class LoopMaker {
public:
  explicit LoopMaker(Program& program) : program_(program) {}

  /// What the steps so far have settled.
  struct Known {
    Indices indices;
    std::set<ExprId> reductions;
  };

  /// `innermost` inside the loops, with each reduction of theirs folded as far out as its indices allow.
  Steps around(std::span<const std::pair<IndexId, Range>> loops, const Steps& innermost, Known known) {
    std::vector<ExprId> roots;
    for (const auto& [index, range] : loops) roots.insert(roots.end(), {range.start, range.end});
    for_each_step(innermost,
                  [&](const Step& step) { std::ranges::copy(expressions_of(step), std::back_inserter(roots)); });
    Steps steps = folds_in(roots, known);
    if (loops.empty()) {
      steps.insert(steps.end(), innermost.begin(), innermost.end());
    } else {
      known.indices.push_back(loops[0].first);
      steps.push_back({Over{loops[0].first, loops[0].second}, around(loops.subspan(1), innermost, std::move(known))});
    }
    return steps;
  }

private:
  Steps folds_in(const std::vector<ExprId>& roots, Known& known) {
    struct Siblings {
      std::vector<std::pair<IndexId, Range>> ranges;
      Fold fold = {};
      Steps takes = {};
    };
    std::vector<Siblings> all;
    const Known before = known;
    const auto enter = [&](ExprId id) {
      if (known.reductions.contains(id)) return false;
      if (program_[id].op != Op::reduce || !except(program_.free_indices(id), known.indices).empty())
        return program_.contains_reduction(id);
      known.reductions.insert(id);
      const auto [value, conditions] = masked_terms(program_, id);
      const Indices bound = bound_indices(program_, id);
      const Loops loops(program_, program_[id].is_pinned ? bound : loop_order(program_, bound, conditions, {value}),
                        conditions);
      const ExprId idle = identity_of(program_, program_[id].reducer(), program_[value].type);
      auto siblings = std::ranges::find(all, loops.ranges, &Siblings::ranges);
      if (siblings == all.end()) siblings = all.insert(siblings, {loops.ranges});
      siblings->fold.reductions.push_back(id);
      siblings->takes.push_back(
          {Take{id, loops.rest ? program_.apply(Op::select, {*loops.rest, value, idle}) : value}});
      return false;
    };
    for (const ExprId root : roots) visit(program_, root, enter);
    Steps steps;
    for (const auto& [ranges, fold, takes] : all) {
      // A reduction inside may bind the same indices again.
      Known inside = before;
      for (const auto& loop : ranges) {
        std::erase(inside.indices, loop.first);
        std::erase_if(inside.reductions, [&](ExprId id) { return program_.depends_on(id, loop.first); });
      }
      steps.push_back({fold, around(ranges, takes, std::move(inside))});
    }
    return steps;
  }

  Program& program_;
};

/// Decides which loops take vectors, and which sums take subtotals.
class Tuner {
public:
  Tuner(Program& program, const Target& target, const Lengths& tile)
      : program_(program), target_(target), tile_(tile) {}

  /// `fold` is the one that these steps take terms into, if any. One loop in each chain of them may be widened.
  void tune(Steps& steps, Fold* fold, bool may_widen) const {
    for (Step& step : steps) {
      auto* over = std::get_if<Over>(&step.action);
      auto* inner_fold = std::get_if<Fold>(&step.action);
      const bool is_innermost = over != nullptr && !std::holds_alternative<Over>(step.body.back().action);
      if (is_innermost && may_widen) widen(*over, step.body, fold);
      tune(step.body, inner_fold != nullptr ? inner_fold : fold,
           may_widen && (over == nullptr || over->width * over->copies == 1));
      if (over != nullptr && fold != nullptr && sums_floats(*fold)) add_subtotals(step, is_innermost);
    }
  }

private:
  /// How the steps inside a loop vary with its index.
  struct Contents {
    std::size_t widest = 4;
    double cost = 0;
    int scattered = 0;           ///< Accesses that are neither contiguous nor uniform.
    int scattered_in_folds = 0;  ///< Those of them that are in further loops.
    bool has_folds = false;
    bool takes_turns = false;  ///< Lanes could not run in step.
  };

  void survey(const Steps& steps, IndexId index, bool is_in_fold, Contents& contents) const {
    for (const Step& step : steps) {
      const bool is_loop = std::holds_alternative<Over>(step.action);
      contents.has_folds = contents.has_folds || is_loop;
      contents.takes_turns = contents.takes_turns || std::holds_alternative<Branch>(step.action);
      for (const ExprId root : expressions_of(step)) {
        visit(program_, root, [&](ExprId id) {
          const Expr& expr = program_[id];
          const bool varies = program_.depends_on(id, index);
          contents.takes_turns = contents.takes_turns || expr.op == Op::previous || (is_loop && varies);
          if (!varies) return false;
          contents.widest = std::max(contents.widest, size_of(expr.type));
          contents.cost += is_access(expr) ? 1 : own_cost(program_, id);
          if (is_access(expr) && (step_of(program_, id, index).value_or(-1) >> 1 != 0 ||
                                  (layout_of(program_, expr.array()).may_have_gaps && may_stray(program_, id)))) {
            ++contents.scattered;
            contents.scattered_in_folds += is_in_fold ? 1 : 0;
          }
          return !is_access(expr) && expr.op != Op::reduce;
        });
      }
      survey(step.body, index, is_in_fold || is_loop, contents);
    }
  }

  void widen(Over& over, const Steps& body, Fold* fold) const {
    const auto is_pinned = [&](ExprId id) { return program_[id].is_pinned; };
    Contents contents;
    survey(body, over.index, false, contents);
    const std::int64_t length = length_in(program_, tile_, over.index);
    if (target_.vector_bytes == 0 || length == 1 || contents.takes_turns ||
        (fold != nullptr && std::ranges::any_of(fold->reductions, is_pinned)))
      return;
    // A lane that is loaded by itself costs about two instructions more than a scalar does.
    const bool suits_vectors = contents.has_folds
                                   ? contents.scattered_in_folds == 0
                                   : contents.cost > 4.0 * contents.scattered + 4 || contents.scattered == 0;
    if (suits_vectors) {
      const auto enough = std::max<std::uint64_t>(std::bit_ceil(static_cast<std::uint64_t>(length)), 4);
      over.width = static_cast<int>(std::min(target_.vector_bytes / contents.widest, enough));
      over.masks_tail = contents.scattered == 0;
    }
    // A range from data is often too short to repay the branches between loops of several sizes.
    const bool is_long =
        length >= std::int64_t{chains} * over.width &&
        (suits_vectors || !(reads_arrays(program_, over.range.start) || reads_arrays(program_, over.range.end)));
    const bool has_chains = contents.has_folds ? suits_vectors : fold != nullptr;
    if (is_long && has_chains && contents.cost <= most_copied_cost) over.copies = chains;
    if (fold != nullptr) std::tie(fold->width, fold->copies) = std::tie(over.width, over.copies);
  }

  bool sums_floats(const Fold& fold) const {
    return std::ranges::any_of(fold.reductions, [&](ExprId id) {
      return program_[id].reducer() == Reducer::sum && is_float(program_[id].type);
    });
  }

  void add_subtotals(Step& loop, bool is_innermost) const {
    const Over over = std::get<Over>(loop.action);
    if (!is_innermost) loop.body.back() = {Subtotal{}, {loop.body.back()}};
    const std::int64_t extent = program_.indices[over.index].extent;
    for (std::int64_t size = std::int64_t{over.width} * over.copies; extent / most_terms_in_series > size;) {
      size *= most_terms_in_series;
      std::visit(
          [&](auto& inner) {
            if constexpr (requires { inner.range; }) inner.range = whole_range(program_, over.index);
          },
          loop.action);
      loop = {Pieces{over.index, over.range, size}, {{Subtotal{}, {loop}}}};
    }
  }

  Program& program_;
  const Target& target_;
  const Lengths& tile_;
};

Step phase_of(const Program& program, Steps steps) {
  std::set<ArrayId> scalars;
  for_each_step(steps, [&](const Step& step) {
    for (const ExprId root : expressions_of(step)) {
      for (const ExprId load : loads_in(program, root)) {
        if (program[load].operands.empty()) scalars.insert(program[load].array());
      }
    }
  });
  return {Phase{{scalars.begin(), scalars.end()}}, std::move(steps)};
}

}  // namespace

std::vector<ExprId> expressions_of(const Step& step) {
  if (const auto* over = std::get_if<Over>(&step.action)) return {over->range.start, over->range.end};
  if (const auto* pieces = std::get_if<Pieces>(&step.action)) return {pieces->range.start, pieces->range.end};
  if (const auto* branch = std::get_if<Branch>(&step.action)) return {branch->condition};
  if (const auto* take = std::get_if<Take>(&step.action)) return {take->term};
  if (const auto* store = std::get_if<Store>(&step.action)) return {store->place, store->value};
  if (const auto* check = std::get_if<Check>(&step.action)) return {check->fault};
  return {};
}

Step choose_sweep(Program& program, const Target& target, std::span<const Statement> statements, const Lengths& tile,
                  ArrayId status) {
  const bool stores_twice = std::ssize(statements) - std::ranges::count(statements, status, &Statement::target) > 1;
  Steps innermost;
  std::vector<ExprId> roots;
  for (const Statement& statement : statements) {
    const ExprId place = place_of(program, statement);
    Steps& steps = stores_twice ? innermost.emplace_back(Phase{}).body : innermost;
    statement.target == status ? steps.emplace_back(Check{place, statement.value})
                               : steps.emplace_back(Store{place, statement.value});
    roots.insert(roots.end(), {place, statement.value});
  }
  const Statement& first = statements[0];
  const std::vector<ExprId> conditions = first.guard ? conjuncts_of(program, *first.guard) : std::vector<ExprId>{};
  const Loops loops(program,
                    statements.back().collides ? first.indices : loop_order(program, first.indices, conditions, roots),
                    conditions);
  if (loops.rest) innermost = {{Branch{*loops.rest}, innermost}};
  Steps steps = LoopMaker(program).around(loops.ranges, innermost, {});
  Tuner(program, target, tile).tune(steps, nullptr, true);
  return phase_of(program, std::move(steps));
}

}  // namespace arrayjit::compiler::nest
