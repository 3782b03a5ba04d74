#include <array>

#include "compiler/cpu/emit.hpp"
#include "compiler/elementwise/elementwise.hpp"
#include "compiler/running.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

class ScanEmitter {
public:
  ScanEmitter(Frame& frame, const RunningMap& step, const Box& box)
      : frame_(frame),
        builder_(frame.builder),
        step_(step),
        box_(box),
        id_(scan_in(frame.program, step.value).value()),
        scan_(as_scan(frame.program, id_)),
        idle_(broadcast(Evaluator(frame, {})(identity_of(frame.program, scan_.reducer, frame.program[id_].type)),
                        step.width)) {}

  void emit(const Point& outer) const {
    const Span& span = box_.at(scan_.index);
    builder_.loop(builder_.index(0), span.length, scan_.block, [&](Value offset) {
      const Span block = piece_of(span, offset, scan_.block);
      step_.so_far ? emit_across(outer, block) : emit_along(outer, block);
    });
  }

private:
  Value combine(Value a, Value b) const {
    return emit_operation(combining_op(scan_.reducer), std::array{a, b}, frame_.target);
  }

  /// The strips of a block, in the order of the scan.
  void for_each(const Span& block, int size, const std::function<void(Value, int)>& body) const {
    for_each_strip(frame_, block, size, [&](Value start, int length) {
      body(scan_.is_reversed ? block.start * 2 + block.length - length - start : start, length);
    });
  }

  /// A start is added last, so that a large one does not swallow each small term.
  void finish(Evaluator& at, Evaluator at_start, Value in_block) const {
    const bool has_start = frame_.program[scan_.start].op != Op::constant;
    at.assume(id_, has_start ? combine(at_start(scan_.start), in_block) : in_block);
    at.store(step_.place, at(step_.value));
  }

  /// Each lane takes in those before it, at doubling distances.
  Value across_lanes(Value terms) const {
    for (int distance = 1; distance < step_.width; distance *= 2) {
      std::vector<std::uint8_t> sources(step_.width);
      for (int lane = 0; lane < step_.width; ++lane) {
        const int from = scan_.is_reversed ? lane + distance : lane - distance;
        sources[lane] = static_cast<std::uint8_t>(from >= 0 && from < step_.width ? from : step_.width + lane);
      }
      terms = combine(builder_.shuffle(terms, idle_, sources), terms);
    }
    return terms;
  }

  Value last_lane_of(Value vector) const {
    if (step_.width == 1) return vector;
    const std::vector<std::uint8_t> last(step_.width, scan_.is_reversed ? 0 : step_.width - 1);
    return builder_.shuffle(vector, vector, last);
  }

  /// Lanes are successive terms.
  void emit_along(const Point& outer, const Span& block) const {
    const Value so_far = builder_.variable(idle_);
    for_each(block, step_.width, [&](Value start, int length) {
      Evaluator at(frame_, outer.with(Lanes{scan_.index, step_.width, length}, start));
      Value terms = broadcast(at(scan_.term), step_.width);
      if (length < step_.width) terms = select(at.active_lanes(), terms, idle_);
      terms = across_lanes(terms);
      const Value before = builder_.get(so_far);
      builder_.set(so_far, combine(before, last_lane_of(terms)));
      finish(at, {frame_, outer.with(scan_.index, block.start)}, combine(before, terms));
    });
  }

  /// Lanes are separate scans, of which a whole row takes one step at a time.
  void emit_across(const Point& outer, const Span& block) const {
    const auto for_each_in_row = [&](const Point& row, const std::function<void(const Point&)>& body) {
      for_each_strip(frame_, box_.at(step_.axis), step_.width, [&](Value start, int length) {
        body(row.with(Lanes{step_.axis, step_.width, length}, start));
      });
    };
    for_each_in_row(outer, [&](const Point& point) { Evaluator(frame_, point).store(*step_.so_far, idle_); });
    for_each(block, 1, [&](Value position, int) {
      for_each_in_row(outer.with(scan_.index, position), [&](const Point& point) {
        Evaluator at(frame_, point);
        const Value total = combine(at.reload(*step_.so_far), at(scan_.term));
        at.store(*step_.so_far, total);
        finish(at, {frame_, point.with(scan_.index, block.start)}, total);
      });
    });
  }

  Frame& frame_;
  ir::Builder& builder_;
  const RunningMap& step_;
  const Box& box_;
  ExprId id_;
  Scan scan_;
  Value idle_;
};

}  // namespace

void emit_running_map(Frame& frame, const RunningMap& step, const Box& box) {
  const ScanEmitter emitter(frame, step, box);
  frame.builder.phase(
      [&] { for_each_point(frame, box, step.outer, {}, [&](const Point& outer) { emitter.emit(outer); }); });
}

}  // namespace arrayjit::compiler::cpu
