#include "compiler/control/lower.hpp"

#include <fmt/format.h>

#include "compiler/control/endless.hpp"
#include "compiler/control/passes.hpp"
#include "compiler/control/placement.hpp"
#include "compiler/print.hpp"

namespace arrayjit::compiler {
namespace {

class RoutineScheduler {
public:
  RoutineScheduler(Program& program, const Target& target, ArrayId status, std::size_t spare_depth)
      : program_(program), target_(target), status_(status), spare_depth_(spare_depth) {}

  ScheduledRoutine schedule(const language::Routine& source) && {
    Block body = source.body;
    if (!std::ranges::all_of(body, is_statement)) {
      Arrays results;
      for (const ArrayId array : effects_of(program_, body).written) {
        if (program_.arrays[array].role != Role::tmp) results.insert(array);
      }
      name_heads(program_, body);
      merge_independent_rounds(program_, body, results);
      tabulate_ahead_of_loops(program_, body);
      separate_runs(program_, body, results);
    }
    routine_.name = source.name;
    routine_.actions = actions_of(body, nullptr);
    routine_.workspace = lay_out_workspace(program_, routine_.kernels, loops_, read_by_host_);
    return std::move(routine_);
  }

private:
  /// The innermost of the host's loops around some statements.
  struct HostLoop {
    const Block& body;
    Statements before = {};
  };

  Actions actions_of(Block& block, HostLoop* around) {
    Actions actions;
    Block small;  // What the next nest has so far.
    for (const std::span<Node> run : runs_of(block)) {
      auto* loop = std::get_if<For>(run.data());
      const Indices rows = loop != nullptr ? share_rows(program_, target_, *loop) : Indices{};
      if (rows.empty() && (around != nullptr || !is_statement(run[0])) && suits_one_thread(program_, target_, run)) {
        small.insert(small.end(), run.begin(), run.end());
        continue;
      }
      add_nest(std::exchange(small, {}), {}, actions);
      if (!rows.empty()) {
        add_loop_inside_rows(*loop, rows, actions);
      } else if (is_statement(run[0])) {
        add_run(statements_in(run), around, actions);
      } else if (auto* branch = std::get_if<If>(run.data())) {
        const Action::If test{quantity_of(branch->condition, actions)};
        actions.push_back({test, "if " + print(program_, branch->condition), actions_of(branch->body, around),
                           actions_of(branch->otherwise, around)});
      } else {
        add_host_loop(run[0], around == nullptr, actions);
      }
    }
    add_nest(std::move(small), {}, actions);
    return actions;
  }

  void add_run(Statements statements, HostLoop* around, Actions& actions) {
    const Swaps swaps = around != nullptr ? write_to_twins(program_, statements, around->body, twins_) : Swaps{};
    for (Part& part : parts_of(program_, statements, status_)) {
      if (part.kind == Part::Kind::endless) {
        add_portions(part.statements[0], actions);
      } else if (part.kind == Part::Kind::nest) {
        add_nest({part.statements.begin(), part.statements.end()}, part.statements[0].indices, actions);
      } else {
        add_planned(std::move(part.statements), actions, part.later);
      }
    }
    for (const ArrayId array : swaps.after) actions.push_back(swap_of(array, false));
    if (around != nullptr) around->before.insert(around->before.end(), swaps.before.begin(), swaps.before.end());
  }

  void add_portions(const Statement& reduction, Actions& actions) {
    const std::size_t first = routine_.kernels.size();
    Portions portions = in_portions(program_, target_, reduction, spare_depth_);
    const auto add = [&](const Statement& statement, Actions& list) { add_nest({statement}, statement.indices, list); };
    const std::string text = "if " + print(program_, portions.is_short);
    Action choice{Action::If{quantity_of(portions.is_short, actions)}, text};
    add(reduction, choice.body);
    add(portions.start, choice.otherwise);
    Action loop = head_of(portions.loop, 1, choice.otherwise);
    std::get<Action::For>(loop.kind).has_long_rounds = true;
    for (const Statement& statement : statements_in(portions.loop.body)) add(statement, loop.body);
    choice.otherwise.push_back(std::move(loop));
    add(portions.finish, choice.otherwise);
    actions.push_back(std::move(choice));
    loops_.emplace_back(first, routine_.kernels.size());
  }

  Action swap_of(ArrayId array, bool only_back) {
    const ArrayId twin = twins_.at(array);
    const std::string text = fmt::format("swap {} and {}{}", program_.arrays[array].name, program_.arrays[twin].name,
                                         only_back ? " back, if need be, after" : "");
    return {Action::Swap{routine_.position_of(array), routine_.position_of(twin), only_back}, text};
  }

  void add_host_loop(Node& node, bool is_outermost, Actions& actions) {
    auto* counted = std::get_if<For>(&node);
    Block& body = counted != nullptr ? counted->body : std::get<While>(node).body;
    Action loop = counted != nullptr ? head_of(*counted, 1, actions)
                                     : Action{Action::While{quantity_of(std::get<While>(node).condition, actions)},
                                              "while " + print(program_, std::get<While>(node).condition)};
    const std::size_t first = routine_.kernels.size();
    HostLoop inside{body};
    loop.body = actions_of(body, &inside);
    add_planned(std::move(inside.before), actions);
    actions.push_back(std::move(loop));
    if (!is_outermost) return;
    for (const auto& [array, twin] : twins_) {
      Statement copy = copy_of(program_, array);
      copy.target = twin;
      actions.push_back(swap_of(array, true));
      add_planned({copy}, actions.back().body);
    }
    twins_.clear();
    loops_.emplace_back(first, routine_.kernels.size());
  }

  Action head_of(For& loop, std::int64_t step, Actions& actions) {
    const std::string text =
        fmt::format("for {} <= {} < {}{}{}", print(program_, loop.start), program_.counters[loop.counter].name,
                    print(program_, loop.end), loop.is_reversed ? " reversed" : "",
                    step > 1 ? fmt::format(", {} at a time", step) : "");
    return {Action::For{scalar_of(program_, loop.counter), quantity_of(loop.start, actions),
                        quantity_of(loop.end, actions), loop.is_reversed, step},
            text};
  }

  /// A long loop is launched a slice of its rounds at a time.
  void add_loop_inside_rows(For loop, const Indices& rows, Actions& actions) {
    const std::int64_t slice = rounds_in_launch(program_, target_, loop, rows);
    const language::Counter counter = program_.counters[loop.counter];
    if (static_cast<double>(counter.range.high) - static_cast<double>(counter.range.low) < static_cast<double>(slice))
      return add_nest({std::move(loop)}, rows, actions);

    For slices{program_.counters.add({counter.name + ".first", counter.range, counter.depth}),
               loop.start,
               loop.end,
               loop.is_reversed,
               {}};
    Action outer = head_of(slices, slice, actions);
    std::get<Action::For>(outer.kind).has_long_rounds = true;
    const auto apply = [&](Op op, ExprId a, ExprId b) { return program_.apply(op, {a, b}); };
    const ExprId first = program_.counter(slices.counter);
    if (loop.is_reversed) {
      loop.start = apply(Op::subtract, first,
                         apply(Op::min, apply(Op::subtract, first, loop.start), program_.integer(slice - 1)));
      loop.end = apply(Op::add, first, program_.integer(1));
    } else {
      loop.end = apply(Op::add, first, apply(Op::min, apply(Op::subtract, loop.end, first), program_.integer(slice)));
      loop.start = first;
    }
    add_nest({std::move(loop)}, rows, outer.body);
    actions.push_back(std::move(outer));
  }

  /// The host adds up counters and run-time indices by itself, and has a kernel compute anything else.
  Quantity quantity_of(ExprId head, Actions& actions) {
    if (program_[head].op == Op::load) return read_back(program_[head].array());
    const language::Affine form = affine_form(program_, head);
    Quantity quantity{form.constant};
    for (const auto& [atom, factor] : form.terms) {
      const Expr& expr = program_[atom];
      if (expr.op != Op::counter && expr.op != Op::run_index) {
        add_nest({name_head(program_, head, Role::carried)}, {}, actions);
        return quantity_of(head, actions);
      }
      quantity.scalars.emplace_back(expr.op == Op::counter ? scalar_of(program_, expr.counter()) : expr.payload,
                                    factor);
    }
    return quantity;
  }

  Quantity read_back(ArrayId array) {
    read_by_host_.push_back(array);
    return {.buffer = routine_.position_of(array), .is_bool = program_.arrays[array].type == DType::boolean};
  }

  void add_planned(Statements statements, Actions& actions, const SoleUses& later = {}) {
    if (statements.empty()) return;
    Plan plan = plan_routine(program_, std::move(statements), later, status_, target_, heuristics_for(target_));
    routine_.plan.inlined.merge(plan.inlined);
    for (Group& group : plan.groups) {
      actions.push_back(add_kernel(group, [&] { return schedule_for(program_, target_, group); }));
    }
  }

  void add_nest(Block body, const Indices& rows, Actions& actions) {
    nest::prepare(program_, target_, body, rows, status_, routine_.plan.inlined);
    Statements statements = statements_in(body);
    if (statements.empty() && std::ranges::all_of(body, is_statement)) return;
    nest::Schedule schedule = nest::choose_schedule(program_, target_, body, rows, status_);
    Group group{std::move(statements), schedule.rows, {}};
    for (const nest::Local& local : schedule.locals) group.locals.push_back(local.array);
    const std::optional<ArrayId> progress = schedule.progress;
    if (progress) add_nest({Statement{*progress, {}, {program_.integer(0)}, program_.integer(-1)}}, {}, actions);
    Action launch = add_kernel(group, [&] { return std::move(schedule); });
    if (progress) launch = {Action::While{read_back(*progress)}, "until it has finished", {launch}};
    actions.push_back(std::move(launch));
  }

  Action add_kernel(const Group& group, const std::function<Schedule()>& choose) {
    const std::string name = group.statements.empty() ? "a loop" : program_.arrays[group.statements.back().target].name;
    try {
      routine_.schedules.push_back(choose());
      routine_.kernels.push_back(kernel_for(program_, target_, routine_.schedules.back()));
    } catch (const Error& error) {
      throw Error("cannot compute " + name + ": " + error.what());
    }
    routine_.kernels.back().code.hint = name;
    routine_.plan.groups.push_back(group);
    return {Action::Launch{routine_.kernels.size() - 1}, {}};
  }

  Program& program_;
  const Target& target_;
  ArrayId status_;
  std::size_t spare_depth_;
  ScheduledRoutine routine_;
  Twins twins_;                    ///< Of the outermost loop in hand.
  std::vector<KernelSpan> loops_;  ///< The outermost ones, at least.
  std::vector<ArrayId> read_by_host_;
};

}  // namespace

ScheduledRoutine schedule_routine(Program& program, const Target& target, const language::Routine& routine,
                                  ArrayId status, std::size_t spare_depth) {
  return RoutineScheduler(program, target, status, spare_depth).schedule(routine);
}

}  // namespace arrayjit::compiler
