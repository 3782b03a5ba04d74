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

/// More values than this would not stay in registers anyway.
constexpr std::size_t most_held = 32;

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
    bool has_gathers = false;  ///< Which are not counted as scattered.
    std::set<ExprId> seen;

    void add_scattered(bool is_in_fold) {
      ++scattered;
      scattered_in_folds += is_in_fold ? 1 : 0;
    }
  };

  bool is_scattered(ExprId access, IndexId index) const {
    return step_of(program_, access, index).value_or(-1) >> 1 != 0 ||
           (layout_of(program_, program_[access].array()).may_have_gaps && may_stray(program_, access));
  }

  void survey(const Steps& steps, IndexId index, bool is_in_fold, Contents& contents) const {
    for (const Step& step : steps) {
      const bool is_loop = std::holds_alternative<Over>(step.action);
      contents.has_folds = contents.has_folds || is_loop;
      contents.takes_turns = contents.takes_turns || std::holds_alternative<Branch>(step.action);
      const auto* store = std::get_if<Store>(&step.action);
      if (store != nullptr && is_scattered(store->place, index)) contents.add_scattered(is_in_fold);
      for (const ExprId root : expressions_of(step)) {
        visit(program_, root, [&](ExprId id) {
          if (!is_loop && !contents.seen.insert(id).second) return false;
          const Expr& expr = program_[id];
          const bool varies = program_.depends_on(id, index);
          contents.takes_turns = contents.takes_turns || expr.op == Op::previous || (is_loop && varies);
          if (!varies) return false;
          contents.widest = std::max(contents.widest, size_of(expr.type));
          contents.cost += is_access(expr) ? 1 : own_cost(program_, id);
          if (is_access(expr) && (store == nullptr || id != store->place) && is_scattered(id, index)) {
            const auto is_plain = [&](ExprId load) { return load == id || !is_scattered(load, index); };
            if (suits_gather(program_, target_, id, index) && std::ranges::all_of(loads_in(program_, id), is_plain)) {
              contents.has_gathers = true;
            } else {
              contents.add_scattered(is_in_fold);
            }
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
    // A short range would not repay the branches between loops of several sizes.
    const bool is_long = length >= std::int64_t{chains} * over.width &&
                         ((suits_vectors && !contents.has_gathers) || !is_from_data(over.range));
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
    const Step plain = loop;
    for (std::int64_t size = std::int64_t{over.width} * over.copies; extent / most_terms_in_series > size;) {
      size *= most_terms_in_series;
      std::visit(
          [&](auto& inner) {
            if constexpr (requires { inner.range; }) inner.range = whole_range(program_, over.index);
          },
          loop.action);
      loop = {Pieces{over.index, over.range, size}, {{Subtotal{}, {loop}}}};
    }
    if (!std::holds_alternative<Pieces>(loop.action) || !is_from_data(over.range)) return;
    const ExprId length = program_.apply(Op::subtract, {over.range.end, over.range.start});
    loop = {Branch{program_.apply(Op::less_equal, {length, program_.integer(most_terms_in_series)})}, {plain}, {loop}};
  }

  /// Such a range is often short.
  bool is_from_data(const Range& range) const {
    return reads_arrays(program_, range.start) || reads_arrays(program_, range.end);
  }

  Program& program_;
  const Target& target_;
  const Lengths& tile_;
};

/// What some statements do at one point. Values pass from one to the next in registers, and are stored together.
Steps steps_at_point(Program& program, std::span<const Statement> statements, ArrayId status) {
  Steps phases;
  Steps steps;
  std::map<ExprId, ExprId> pending;
  const auto end_phase = [&] {
    for (const auto& [place, value] : std::exchange(pending, {})) steps.emplace_back(Store{place, value});
    phases.push_back({Phase{}, std::exchange(steps, {})});
  };
  for (const Statement& statement : statements) {
    const ExprId place = place_of(program, statement);
    const auto may_alias = [&](ExprId access) {
      return std::ranges::any_of(pending, [&](const auto& store) {
        return reads(program, access, program[store.first].array()) && access != store.first;
      });
    };
    if (pending.size() == most_held || std::ranges::any_of(accesses_of(program, statement), may_alias) ||
        (!pending.empty() && statement.collides)) {
      end_phase();
    }
    const ExprId value = replace(program, statement.value, pending);
    if (statement.target == status) {
      steps.emplace_back(Check{place, value});
      continue;
    }
    steps.emplace_back(Hold{value});
    pending[place] = value;
    // Its subscripts must not see the stores after it.
    if (statement.collides ||
        std::ranges::any_of(statement.subscripts, [&](ExprId id) { return reads_arrays(program, id); }))
      end_phase();
  }
  if (!steps.empty()) end_phase();
  return phases.size() == 1 ? std::move(phases[0].body) : phases;
}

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

void for_each_step(const Steps& steps, const std::function<void(const Step&)>& take) {
  for (const Step& step : steps) {
    take(step);
    for_each_step(step.body, take);
    for_each_step(step.otherwise, take);
  }
}

std::vector<ExprId> expressions_of(const Step& step) {
  if (const auto* over = std::get_if<Over>(&step.action)) return {over->range.start, over->range.end};
  if (const auto* pieces = std::get_if<Pieces>(&step.action)) return {pieces->range.start, pieces->range.end};
  if (const auto* branch = std::get_if<Branch>(&step.action)) return {branch->condition};
  if (const auto* take = std::get_if<Take>(&step.action)) return {take->term};
  if (const auto* hold = std::get_if<Hold>(&step.action)) return {hold->value};
  if (const auto* store = std::get_if<Store>(&step.action)) return {store->place, store->value};
  if (const auto* check = std::get_if<Check>(&step.action)) return {check->fault};
  return {};
}

Step choose_sweep(Program& program, const Target& target, std::span<const Statement> statements, const Lengths& tile,
                  ArrayId status) {
  Steps innermost = steps_at_point(program, statements, status);
  std::vector<ExprId> roots;
  for (const Statement& statement : statements)
    roots.insert(roots.end(), {place_of(program, statement), statement.value});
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
