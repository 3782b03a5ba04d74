#include "compiler/arithmetic.hpp"
#include "compiler/cpu/emit.hpp"
#include "compiler/elementwise/elementwise.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

/// What the steps around a step have settled.
struct Scope {
  Box box;
  std::int64_t scratch_used = 0;  ///< In bytes.
  // Of the innermost fold.
  const Reduction* reduction = nullptr;
  Indices terms = {};
  Value is_first = {};               ///< Whether the box has its first terms.
  bool is_in_loop_of_terms = false;  ///< Whether the innermost loop is over pieces of them.
};

/// Narrows `box` to the tile of a split that has this number. The last index varies fastest.
void take_tile(Box& box, const Split& split, Value number) {
  std::int64_t tiles = 1;
  for (auto index = split.order.rbegin(); index != split.order.rend(); ++index) {
    const std::int64_t size = split.sizes.at(*index);
    const std::int64_t pieces = divide_up(box.at(*index).most(), size);
    box[*index] = piece_of(box.at(*index), number / tiles % pieces * size, size);
    tiles *= pieces;
  }
}

class StepEmitter {
public:
  explicit StepEmitter(Frame& frame) : frame_(frame), builder_(frame.builder) {}

  void emit(const Steps& steps, Scope scope) {
    for (const Step& step : steps)
      std::visit([&](const auto& action) { this->emit(action, step.body, scope); }, step.action);
  }

  std::int64_t scratch_bytes() const { return scratch_peak_; }

private:
  using Body = std::function<void(const Scope&)>;

  void emit(const Split& split, const Steps& body, const Scope& scope, std::size_t depth = 0) {
    if (depth == split.order.size()) return emit(body, scope);
    const IndexId index = split.order[depth];
    const Body further_in = [&](const Scope& tile) { emit(split, body, tile, depth + 1); };
    if (split.tail == Split::Tail::shared) {
      const Span& whole = scope.box.at(index);
      const Value end = split.sizes.at(index) >= whole.most() ? builder_.index(1) : whole.length;
      return for_each_piece(scope, index, split.sizes.at(index), builder_.index(0), end, further_in);
    }
    const auto for_each = split.tail == Split::Tail::evened ? for_each_even_strip : for_each_strip;
    for_each(frame_, scope.box.at(index), static_cast<int>(split.sizes.at(index)), [&](Value start, int length) {
      Scope strip = scope;
      strip.box[index] = fixed_span(start, length);
      strip.is_in_loop_of_terms = false;
      further_in(strip);
    });
  }

  void emit(const Pieces& pieces, const Steps& body, const Scope& scope) {
    const IndexId index = pieces.stretch.index;
    const auto [begin, end] = offsets_in(scope.box.at(index), pieces.stretch, hull_of(frame_, scope.box), pieces.size);
    for_each_piece(scope, index, pieces.size, begin, end, [&](const Scope& piece) { emit(body, piece); });
  }

  void emit(const Clip& clip, const Steps& body, const Scope& scope) {
    builder_.branch(hull_of(frame_, scope.box).may_hold(clip.margins), [&] { emit(body, scope); });
  }

  void emit(const UnlessDecided& test, const Steps& body, const Scope& scope) {
    const Value is_open = builder_.variable(scope.is_first);
    builder_.branch(~scope.is_first, [&] {
      for_each_vector(frame_, scope.box, test.outer, test.axis, test.width, [&](const Point& point) {
        Evaluator at(frame_, point);
        builder_.set(is_open, builder_.get(is_open) | any(at(test.is_open) & at.active_lanes()));
      });
    });
    if (!frame_.target.breaks || !scope.is_in_loop_of_terms) {
      return builder_.branch(builder_.get(is_open), [&] { emit(body, scope); });
    }
    builder_.break_if(~builder_.get(is_open));
    emit(body, scope);
  }

  void emit(const Fold& fold, const Steps& body, Scope scope) {
    const Reduction reduction(frame_, fold.reduction);
    scope.reduction = &reduction;
    scope.terms = bound_indices(frame_.program, fold.reduction);
    scope.is_first = builder_.integer({DType::boolean}, fold.is_cleared ? 0 : 1);
    scope.is_in_loop_of_terms = false;
    if (fold.has_all_terms) {
      for (const IndexId index : scope.terms) scope.box[index] = whole_span(frame_, index);
    }
    emit(body, std::move(scope));
  }

  void emit(const Allocate& step, const Steps& /*body*/, Scope& scope) {
    if (step.overwrites) return frame_.set_view(step.array, frame_.view(*step.overwrites));
    const DType type = storage_type(frame_.program.arrays[step.array].type);
    View view{layout_of(frame_.program, step.array), builder_.pure(AJ_OP_SCRATCH, {type}, {}, scope.scratch_used), {}};
    for (const auto index : step.windows) view.origin.push_back(index ? scope.box.at(*index).start : builder_.index(0));
    if (step.band) {
      const auto& [axis, pieces] = *step.band;
      const Span whole = whole_span(frame_, pieces.stretch.index);
      view.origin[axis] = offsets_in(whole, pieces.stretch, hull_of(frame_, scope.box), pieces.size).first;
    }

    const std::int64_t elements = view.layout.size + frame_.target.most_lanes();
    scope.scratch_used += round_up(elements * static_cast<std::int64_t>(size_of(type)), cache_line_bytes);
    scratch_peak_ = std::max(scratch_peak_, scope.scratch_used);
    frame_.set_view(step.array, std::move(view));
  }

  void emit(const Map& map, const Steps& /*body*/, const Scope& scope) { emit_map(frame_, map, scope.box); }

  void emit(const RunningMap& step, const Steps& /*body*/, const Scope& scope) {
    emit_running_map(frame_, step, scope.box);
  }

  void emit(const Accumulate& step, const Steps& /*body*/, const Scope& scope) {
    emit_register_tile(frame_, *scope.reduction, step, scope.box, scope.is_first);
  }

  void emit(const Merge& merge, const Steps& /*body*/, const Scope& scope) {
    const auto merge_all = [&](bool is_first) {
      for_each_vector(frame_, scope.box, merge.outer, merge.axis, merge.width, [&](const Point& point) {
        Evaluator at(frame_, point);
        scope.reduction->accumulate(at, merge.to, reload(at, merge.from), is_first);
      });
    };
    builder_.branch(
        scope.is_first, [&] { merge_all(true); }, [&] { merge_all(false); });
  }

  void for_each_piece(const Scope& scope, IndexId index, std::int64_t size, Value begin, Value end, const Body& body) {
    const Span& whole = scope.box.at(index);
    builder_.loop(begin, end, size, [&](Value offset) {
      Scope piece = scope;
      piece.box[index] = piece_of(whole, offset, size);
      if (contains(scope.terms, index)) piece.is_first = scope.is_first & equal(offset, 0);
      if (!offset.constant()) piece.is_in_loop_of_terms = contains(scope.terms, index);
      body(piece);
    });
  }

  Frame& frame_;
  ir::Builder& builder_;
  std::int64_t scratch_peak_ = 0;
};

}  // namespace

std::int64_t emit_steps(Frame& frame, const Steps& steps, const Box& box, std::int64_t scratch_used) {
  StepEmitter emitter(frame);
  emitter.emit(steps, {box, scratch_used});
  return std::max(scratch_used, emitter.scratch_bytes());
}

EmittedKernel emit_kernel(Program& program, const Target& target, const Schedule& schedule) {
  Frame frame(program, target);
  Box box;
  for (const IndexId index : schedule.indices) box[index] = whole_span(frame, index);
  const std::int64_t groups = tile_count(program, schedule.groups);
  const Value group = frame.builder.pure(AJ_OP_GROUP, {DType::i64}, {});
  take_tile(box, schedule.groups, group);
  if (schedule.block) box[*schedule.block] = fixed_span(group / (groups / program.indices[*schedule.block].extent), 1);
  const auto after_run_indices = static_cast<std::int64_t>(program.run_indices.size());
  take_tile(box, schedule.rounds, frame.builder.pure(AJ_OP_SCALAR, {DType::i64}, {}, after_run_indices));

  StepEmitter emitter(frame);
  emitter.emit(schedule.steps, {box});
  EmittedKernel kernel = frame.finish(groups);
  kernel.code.scratch_bytes = static_cast<std::uint64_t>(emitter.scratch_bytes());
  kernel.rounds = tile_count(program, schedule.rounds);
  kernel.code.scalar_count += kernel.rounds > 1 ? 1 : 0;
  return kernel;
}

}  // namespace arrayjit::compiler::cpu
