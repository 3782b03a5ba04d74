#include <bit>
#include <limits>

#include "compiler/arithmetic.hpp"
#include "compiler/control/work.hpp"
#include "compiler/elementwise/elementwise.hpp"
#include "compiler/nest/emit.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::nest {
namespace {

using ir::Value;

/// What a group of a GPU has, unless the nest has fewer rows.
constexpr std::int64_t threads_in_group = 128;

/// Well within the limit on the threads of a launch.
constexpr std::int64_t most_groups_in_launch = std::int64_t{1} << 20;

bool may_pause(const Step& step) {
  const auto* count = std::get_if<Count>(&step.action);
  return count != nullptr ? count->cost > 0 : std::holds_alternative<Repeat>(step.action);
}

bool can_fail(const Steps& steps) {
  bool found = false;
  for_each_step(steps, [&](const Step& step) { found = found || std::holds_alternative<Check>(step.action); });
  return found;
}

std::int64_t pauses_in(std::span<const Step> steps) {
  std::int64_t count = 0;
  for (const Step& step : steps) count += (may_pause(step) ? 1 : 0) + pauses_in(step.body) + pauses_in(step.otherwise);
  return count;
}

/// Emits the program's own loops and branches.
///
/// Those that may pause are numbered from 1, in the order of the text. While `mode_` is 0, all runs as written. It is
/// `-n` on the way out of a kernel that has paused in loop `n`, and `n` on the way back in; no statement runs then.
/// A failed check is a pause that is never resumed.
class ControlEmitter {
public:
  explicit ControlEmitter(State& state) : state_(state), frame_(state.frame), builder_(frame_.builder) {}

  void emit_all(const Schedule& schedule) {
    if (!schedule.progress) return emit(schedule.steps);
    const std::int64_t failed = -1 - pauses_in(schedule.steps);
    const double fuel = on_one_thread(frame_.target, frame_.target.work_before_return);
    progress_ = frame_.view(*schedule.progress).buffer;
    mode_ = builder_.variable(max(builder_.load(progress_, builder_.index(0), 1), 0));
    fuel_ = builder_.variable(builder_.index(static_cast<std::int64_t>(fuel)));
    state_.on_failure = [&] { builder_.set(mode_, builder_.index(failed)); };
    emit_resumable(schedule.steps);
    builder_.store(progress_, builder_.index(0), select(equal(mode(), failed), builder_.index(0), -mode()));
  }

private:
  Value mode() const { return builder_.get(mode_); }

  /// Whether the kernel is on its way back into one of the next `count` loops.
  Value is_bound_for(std::int64_t count) const { return is_below(mode() - (loops_ + 1), count); }

  Value evaluate(ExprId head) const {
    for (const ExprId load : loads_in(frame_.program, head)) state_.expose(frame_.program[load].array());
    return Evaluator(frame_, {})(head);
  }

  /// For steps that never pause.
  void emit(std::span<const Step> steps) {
    for (const Step& step : steps) {
      if (const auto* count = std::get_if<Count>(&step.action)) {
        const Value start = evaluate(count->start);
        const Value end = evaluate(count->end);
        builder_.loop(start, end, 1, [&](Value at) { emit_round(*count, start, end, at, [&] { emit(step.body); }); });
      } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
        const ir::Builder::Body otherwise = [&] { emit(step.otherwise); };
        builder_.branch(
            evaluate(branch->condition), [&] { emit(step.body); },
            step.otherwise.empty() ? ir::Builder::Body{} : otherwise);
      } else {
        emit_sweep(state_, step);
      }
    }
  }

  void emit_round(const Count& count, Value start, Value end, Value at, const ir::Builder::Body& body) const {
    frame_.counters[count.counter] = count.is_reversed ? start + end - 1 - at : at;
    body();
    frame_.counters.erase(count.counter);
  }

  void emit_resumable(std::span<const Step> steps) {
    for (auto step = steps.begin(); step != steps.end();) {
      const auto pausing = std::find_if(step, steps.end(), [](const Step& one) { return pauses_in({&one, 1}) > 0; });
      if (pausing != step) {
        builder_.branch(equal(mode(), 0), [&] { emit({step, pausing}); });
        step = pausing;
        continue;
      }
      builder_.branch(equal(mode(), 0) | is_bound_for(pauses_in({&*step, 1})), [&] {
        const auto* branch = std::get_if<Branch>(&step->action);
        if (branch == nullptr) return emit_pausing_loop(*step);
        const Value is_taken = (equal(mode(), 0) & evaluate(branch->condition)) | is_bound_for(pauses_in(step->body));
        builder_.branch(
            is_taken, [&] { emit_resumable(step->body); }, [&] { emit_resumable(step->otherwise); });
      });
      ++step;
    }
  }

  void emit_pausing_loop(const Step& step) {
    const std::int64_t number = ++loops_;
    const Value is_new = equal(mode(), 0);
    builder_.set(mode_, select(equal(mode(), number), builder_.index(0), mode()));
    const bool is_leaf = pauses_in(step.body) == 0;
    const auto go_round = [&](std::int64_t cost, const std::function<Value()>& has_more,
                              const ir::Builder::Body& body) {
      repeat_while([&] { return (mode() > 0) | (equal(mode(), 0) & (builder_.get(fuel_) > 0) & has_more()); },
                   [&] {
                     builder_.set(fuel_, builder_.get(fuel_) - cost);
                     body();
                   });
    };
    const auto pause_if = [&](Value has_more) {
      builder_.set(mode_, select(equal(mode(), 0) & has_more, builder_.index(-number), mode()));
    };
    const auto body = [&] { is_leaf ? emit(step.body) : emit_resumable(step.body); };

    if (const auto* repeat = std::get_if<Repeat>(&step.action)) {
      const auto condition = [&] { return evaluate(repeat->condition); };
      if (is_leaf && frame_.target.breaks) {
        builder_.loop(builder_.index(0), builder_.get(fuel_), repeat->cost, [&](Value) {
          if (can_fail(step.body)) builder_.break_if(not_equal(mode(), 0));
          builder_.break_if(~condition());
          builder_.set(fuel_, builder_.get(fuel_) - repeat->cost);
          body();
        });
      } else {
        go_round(repeat->cost, condition, body);
      }
      return pause_if(evaluate(repeat->condition));
    }
    const auto& count = std::get<Count>(step.action);
    const Value start = evaluate(count.start);
    const Value end = evaluate(count.end);
    const Value from = select(is_new, start, builder_.load(progress_, builder_.index(number), 1, ~is_new));
    const Value next = builder_.variable(from);
    if (is_leaf) {
      // It takes all the rounds that it can afford with no test between them.
      const Value affordable = bitcast(max(builder_.get(fuel_), 0), DType::u64) / count.cost + 1;
      const Value rounds = bitcast(min(bitcast(max(end, from) - from, DType::u64), affordable), DType::i64);
      builder_.loop(from, from + rounds, 1, [&](Value at) { emit_round(count, start, end, at, body); });
      builder_.set(fuel_, builder_.get(fuel_) - rounds * count.cost);
      builder_.set(next, from + rounds);
    } else {
      go_round(
          count.cost, [&] { return builder_.get(next) < end; },
          [&] {
            emit_round(count, start, end, builder_.get(next), body);
            builder_.set(next, builder_.get(next) + convert(equal(mode(), 0), DType::i64));
          });
    }
    pause_if(builder_.get(next) < end);
    builder_.branch(mode() < 0, [&] { builder_.store(progress_, builder_.index(number), builder_.get(next)); });
  }

  /// Where a loop cannot be left early, short loops are nested, so that few idle rounds follow the last.
  void repeat_while(const std::function<Value()>& condition, const ir::Builder::Body& body, double rounds = 1) const {
    constexpr int short_loop = 8;
    if (frame_.target.breaks || frame_.target.workgroups) {
      return builder_.loop(builder_.index(0), builder_.index(std::numeric_limits<std::int64_t>::max()), 1, [&](Value) {
        builder_.break_if(~condition());
        body();
      });
    }
    builder_.loop(builder_.index(0), builder_.index(short_loop), 1, [&](Value) {
      builder_.branch(condition(), [&] {
        rounds* short_loop <= frame_.target.work_before_return ? repeat_while(condition, body, rounds * short_loop)
                                                               : body();
      });
    });
  }

  State& state_;
  Frame& frame_;
  ir::Builder& builder_;
  std::int64_t loops_ = 0;  ///< Those that may pause, so far.
  Value progress_;
  Value mode_;
  Value fuel_;  ///< The operations that are left before a pause.
};

/// Gives the bytes that they take.
std::int64_t place_locals(const State& state, const Schedule& schedule) {
  Frame& frame = state.frame;
  std::int64_t used = 0;
  for (const auto& [array, rows] : schedule.locals) {
    const DType type = storage_type(frame.program.arrays[array].type);
    View view{layout_of(frame.program, array), frame.builder.pure(AJ_OP_SCRATCH, {type}, {}, used), {}};
    for (const auto row : rows) view.origin.push_back(row ? state.tile.at(*row).start : frame.builder.index(0));
    used += round_up(view.layout.size * static_cast<std::int64_t>(size_of(type)), cache_line_bytes);
    frame.set_view(array, std::move(view));
  }
  return used;
}

/// Runs the steps with each scalar in a register.
void emit_steps(State& state, const Schedule& schedule) {
  Frame& frame = state.frame;
  Program& program = frame.program;
  std::map<ArrayId, View> homes;
  for (const ArrayId scalar : schedule.scalars) {
    const DType type = program.arrays[scalar].type;
    const bool is_own = program.arrays[scalar].role == Role::tmp;
    const Value value = is_own ? frame.builder.integer({type == DType::boolean ? type : storage_type(type)}, 0)
                               : Evaluator(frame, {}).reload(program.load(scalar, {}));
    if (!schedule.written.contains(scalar)) {
      frame.set_view(scalar, {{}, {}, {}, {}, value});
      continue;
    }
    if (!is_own) homes[scalar] = frame.view(scalar);
    state.variables[scalar] = frame.builder.variable(value);
  }
  ControlEmitter(state).emit_all(schedule);
  for (const auto& [scalar, home] : homes) {
    frame.set_view(scalar, home);
    Evaluator(frame, {}).store(program.load(scalar, {}), frame.builder.get(state.variables.at(scalar)));
  }
}

}  // namespace

EmittedKernel emit_kernel(Program& program, const Target& target, const Schedule& schedule) {
  Frame frame(program, target);
  ir::Builder& builder = frame.builder;
  std::int64_t tiles = 1;
  for (const IndexId row : schedule.rows) tiles *= divide_up(program.indices[row].extent, schedule.tile.at(row));
  std::int64_t scratch_bytes = 0;
  const auto emit_tile = [&](Value number) {
    State state{frame};
    for (auto row = schedule.rows.rbegin(); row != schedule.rows.rend(); ++row) {
      const std::int64_t extent = program.indices[*row].extent;
      const std::int64_t size = schedule.tile.at(*row);
      const Value start = number % divide_up(extent, size) * size;
      state.tile[*row] = {start, extent % size == 0 ? builder.index(size) : min(extent - start, size)};
      number = number / divide_up(extent, size);
    }
    scratch_bytes = place_locals(state, schedule);
    emit_steps(state, schedule);
  };

  const Value group = builder.pure(AJ_OP_GROUP, {DType::i64}, {});
  const std::int64_t threads =
      target.workgroups ? std::min({threads_in_group, std::int64_t{target.workgroups->threads}, tiles}) : 0;
  const std::int64_t groups = target.workgroups ? std::min(divide_up(tiles, threads), most_groups_in_launch) : tiles;
  if (target.workgroups && tiles > 1) {
    builder.loop(group * threads + builder.pure(AJ_OP_THREAD, {DType::i64}, {}), builder.index(tiles), groups * threads,
                 emit_tile);
  } else {
    emit_tile(group);
  }
  EmittedKernel kernel = frame.finish(groups);
  kernel.code.workgroup = static_cast<std::uint32_t>(threads);
  kernel.code.scratch_bytes = static_cast<std::uint64_t>(scratch_bytes);
  return kernel;
}

}  // namespace arrayjit::compiler::nest
