#include "compiler/nest/emit.hpp"

namespace arrayjit::compiler::nest {
namespace {

using ir::Value;

/// A point, with the reductions that have been folded for it, and the values that are held.
struct Copy {
  Point point;
  std::map<ExprId, Value> results;
};

/// What the steps around a step have settled.
struct Scope {
  std::map<IndexId, Stretch> box;
  std::vector<Copy> copies;  ///< Each step is emitted for all of them at once.
  // Of the innermost fold.
  std::map<ExprId, std::vector<Accumulator>> accumulators = {};
  int width = 1;
  bool lanes_are_terms = false;
};

class SweepEmitter {
public:
  explicit SweepEmitter(const State& state) : state_(state), frame_(state.frame), builder_(frame_.builder) {}

  void emit(const Steps& steps, Scope scope) {
    for (const Step& step : steps) emit(step, scope);
  }

  void emit(const Step& step, Scope& scope) {
    if (const auto* branch = std::get_if<Branch>(&step.action)) {
      const ir::Builder::Body otherwise = [&] { emit(step.otherwise, scope); };
      return builder_.branch(
          at(scope.copies.at(0))(branch->condition), [&] { emit(step.body, scope); },
          step.otherwise.empty() ? ir::Builder::Body{} : otherwise);
    }
    std::visit([&](const auto& action) { this->emit(action, step.body, scope); }, step.action);
  }

private:
  void emit(const auto& /*loop*/, const Steps& /*body*/, Scope& /*scope*/) {
    throw std::logic_error("a program's loop is inside a statement");
  }

  void emit(const Phase& phase, const Steps& body, Scope& scope) {
    for (const ArrayId scalar : phase.scalars) state_.expose(scalar);
    builder_.phase([&] { emit(body, scope); });
  }

  void emit(const Over& over, const Steps& body, Scope& scope) {
    const auto [start, length] = stretch_of(over.index, over.range, scope);
    const auto emit_at = [&](Value first, int copies, Lanes lanes) {
      Scope inner = scope;
      inner.copies.clear();
      for (const Copy& outer : scope.copies) {
        for (int copy = 0; copy < copies; ++copy) {
          const int offset = copy * lanes.width;
          inner.copies.push_back(
              {lanes.index ? outer.point.with(lanes, first, offset) : outer.point.with(over.index, first, offset),
               outer.results});
        }
      }
      emit(body, std::move(inner));
    };
    const Lanes whole = over.width > 1 ? Lanes{over.index, over.width, over.width} : Lanes{};
    Value done = builder_.index(0);
    for (int copies = over.copies; copies > 0; copies = copies > 1 ? 1 : 0) {
      const int size = copies * over.width;
      const Value until = size == 1 ? length : length & -size;
      builder_.loop(start + done, start + until, size, [&](Value first) { emit_at(first, copies, whole); });
      done = until;
    }
    if (over.width == 1) return;

    const Value rest = length - done;
    if (const auto active = rest.constant()) {
      if (*active > 0) emit_at(start + done, 1, {over.index, over.width, static_cast<int>(*active)});
    } else if (over.masks_tail) {
      builder_.branch(rest > 0, [&] {
        const Value mask = iota(builder_, {DType::i32, over.width}) < convert(rest, DType::i32);
        emit_at(start + done, 1, {over.index, over.width, over.width, {}, mask});
      });
    } else {
      const Lanes one = scope.lanes_are_terms ? Lanes{over.index, over.width, 1} : Lanes{};
      builder_.loop(start + done, start + length, 1, [&](Value first) { emit_at(first, 1, one); });
    }
  }

  void emit(const Pieces& pieces, const Steps& body, Scope& scope) {
    const Stretch all = stretch_of(pieces.index, pieces.range, scope);
    builder_.loop(builder_.index(0), all.length, pieces.size, [&](Value offset) {
      Scope piece = scope;
      piece.box[pieces.index] = {all.start + offset, min(all.length - offset, pieces.size)};
      emit(body, std::move(piece));
    });
  }

  void emit(const Fold& fold, const Steps& body, Scope& scope) {
    Scope inner{scope.box, scope.copies};
    inner.width = std::max(fold.width, scope.copies[0].point.lanes.width);
    inner.lanes_are_terms = fold.width > 1;
    for (const ExprId id : fold.reductions) {
      inner.accumulators[id] =
          empty_accumulators(id, std::max<std::size_t>(fold.copies, scope.copies.size()), inner.width);
      for (const IndexId index : bound_indices(frame_.program, id)) inner.box.erase(index);
    }
    emit(body, inner);
    for (const auto& [id, accumulators] : inner.accumulators) {
      const Reduction reduction(frame_, id);
      for (std::size_t copy = 0; copy < scope.copies.size(); ++copy) {
        Partial total = accumulators[copy].get();
        for (int other = 1; other < fold.copies; ++other) total = reduction.merge(total, accumulators[other].get());
        // A result that is the same in all lanes may be needed as a scalar, in a subscript or a bound.
        const auto axis = scope.copies[copy].point.lanes.index;
        if (!inner.lanes_are_terms && axis && !frame_.program.depends_on(id, *axis))
          total = each_part(total, [](Value part) { return extract(part, 0); });
        scope.copies[copy].results[id] = reduction.result(inner.lanes_are_terms ? reduction.merge_lanes(total) : total);
      }
    }
  }

  void emit(const Subtotal& /*subtotal*/, const Steps& body, Scope& scope) {
    Scope inner = scope;
    for (auto& [id, accumulators] : inner.accumulators)
      accumulators = empty_accumulators(id, accumulators.size(), scope.width);
    emit(body, inner);
    for (const auto& [id, totals] : scope.accumulators) {
      for (std::size_t copy = 0; copy < totals.size(); ++copy)
        totals[copy].set(Reduction(frame_, id).merge(totals[copy].get(), inner.accumulators[id][copy].get()));
    }
  }

  void emit(const Take& take, const Steps& /*body*/, Scope& scope) {
    for (std::size_t copy = 0; copy < scope.copies.size(); ++copy) {
      const Lanes& lanes = scope.copies[copy].point.lanes;
      const Accumulator& accumulator = scope.accumulators.at(take.reduction)[copy];
      Evaluator here = at(scope.copies[copy]);
      const Partial before = accumulator.get();
      const Partial after = Reduction(frame_, take.reduction).step(before, here, take.term);
      const bool is_partial = scope.lanes_are_terms && (lanes.mask || lanes.active < lanes.width);
      accumulator.set(is_partial ? select(here.active_lanes(), after, before) : after);
    }
  }

  void emit(const Hold& hold, const Steps& /*body*/, Scope& scope) {
    for (Copy& copy : scope.copies) copy.results[hold.value] = at(copy)(hold.value);
  }

  void emit(const Store& store, const Steps& /*body*/, Scope& scope) {
    const auto variable = state_.variables.find(frame_.program[store.place].array());
    for (const Copy& copy : scope.copies) {
      Evaluator here = at(copy);
      const Value value = here(store.value);
      variable != state_.variables.end() ? builder_.set(variable->second, value) : here.store(store.place, value);
    }
  }

  void emit(const Check& check, const Steps& /*body*/, Scope& scope) {
    for (const Copy& copy : scope.copies) {
      Evaluator here = at(copy);
      const Expr& verdict = frame_.program[check.fault];
      const bool is_plain = verdict.op == Op::select && is_zero(frame_.program[verdict.operands[1]]) &&
                            frame_.program[verdict.operands[0]].op == Op::less &&
                            frame_.program[verdict.operands[0]].operands[0] == verdict.operands[2];
      Value fails = is_plain ? ~here(verdict.operands[0]) : not_equal(here(check.fault), 0);
      const int lanes = fails.type().lanes;
      if (lanes > 1) fails = fails & here.active_lanes();
      builder_.rarely(any(fails), [&] {
        const Value value = here(is_plain ? verdict.operands[2] : check.fault);
        const Value fault = lanes > 1 ? select(fails, value, 0) : value;
        Value worst = extract(fault, 0);
        for (int lane = 1; lane < lanes; ++lane) worst = max(worst, extract(fault, lane));
        record(check.place, worst);
      });
    }
  }

  /// Of several threads that fail one check, any may be the one that is reported.
  void record(ExprId place, Value fault) const {
    const Value status = frame_.view(frame_.program[place].array()).buffer;
    const Value offset = Evaluator(frame_, {}).locate(place).first;
    if (frame_.target.workgroups) {
      builder_.effect(AJ_OP_ATOMIC_SWAP_IF, fault.type(), {status, offset, builder_.integer(fault.type(), 0), fault});
    } else {
      const Value earlier = builder_.load(status, offset, 1);
      builder_.store(status, offset, select(equal(earlier, 0), fault, earlier));
    }
    if (state_.on_failure) state_.on_failure();
  }

  Evaluator at(const Copy& copy) const {
    Evaluator here(frame_, copy.point);
    for (const auto& [id, result] : copy.results) here.assume(id, result);
    return here;
  }

  /// The part of a range that is in the box.
  Stretch stretch_of(IndexId index, const Range& range, const Scope& scope) const {
    const auto outer = scope.box.find(index);
    if (outer != scope.box.end() && range == whole_range(frame_.program, index)) return outer->second;
    Evaluator here = at(scope.copies[0]);
    Value start = here(range.start);
    Value end = here(range.end);
    if (outer != scope.box.end()) {
      start = max(start, outer->second.start);
      end = min(end, outer->second.start + outer->second.length);
    }
    const Value length = end - start;
    return {start, length.constant() >= 0 ? length : max(length, 0)};
  }

  std::vector<Accumulator> empty_accumulators(ExprId reduction, std::size_t count, int width) const {
    const Partial empty = Reduction(frame_, reduction).empty(width, builder_.index(0));
    std::vector<Accumulator> accumulators;
    accumulators.reserve(count);
    while (accumulators.size() < count) accumulators.emplace_back(empty);
    return accumulators;
  }

  const State& state_;
  Frame& frame_;
  ir::Builder& builder_;
};

}  // namespace

void State::expose(ArrayId scalar) const {
  if (const auto variable = variables.find(scalar); variable != variables.end())
    frame.set_view(scalar, {{}, {}, {}, {}, frame.builder.get(variable->second)});
}

void emit_sweep(const State& state, const Step& step) {
  Scope scope{state.tile, {Copy{}}};
  SweepEmitter(state).emit(step, scope);
}

}  // namespace arrayjit::compiler::nest
