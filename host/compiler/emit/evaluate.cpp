#include "compiler/emit/evaluate.hpp"

#include <limits>
#include <stdexcept>

#include "compiler/elementwise/elementwise.hpp"
#include "compiler/emit/pick.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {

using ir::Value;

Value is_below(Value offset, std::int64_t count) {
  return bitcast(offset, DType::u64) < std::max<std::int64_t>(count, 0);
}

Point Point::with(IndexId index, Value base, std::int64_t offset) const {
  Point moved = *this;
  moved.coordinates[index] = {base, offset};
  return moved;
}

Point Point::with(Lanes vector, Value base, std::int64_t offset) const {
  Point moved = vector.index ? with(*vector.index, base, offset) : *this;
  moved.lanes = vector;
  return moved;
}

Value Evaluator::operator()(ExprId id) {
  if (const auto found = values_.find(id); found != values_.end()) return found->second;
  const Value value = compute(id);
  values_.emplace(id, value);
  return value;
}

void Evaluator::assume(ExprId id, Value value) {
  values_[id] = value;
  if (frame_.program[id].op == Op::reduce) reductions_.push_back(id);
}

Value Evaluator::compute(ExprId id) {
  const Program& program = frame_.program;
  ir::Builder& builder = frame_.builder;
  const Expr& expr = program[id];
  if (const auto known = frame_.certainties.conditions.find(id); known != frame_.certainties.conditions.end()) {
    return builder.integer({DType::boolean}, known->second ? 1 : 0);
  }
  switch (expr.op) {
    case Op::constant:
      return is_float(expr.type) ? builder.real({expr.type}, expr.real())
                                 : builder.integer({expr.type}, expr.integer());
    case Op::index: return index(expr.index(), DType::i64);
    case Op::run_index: return builder.pure(AJ_OP_SCALAR, {DType::i64}, {}, expr.integer());
    case Op::counter:
      if (const auto own = frame_.counters.find(expr.counter()); own != frame_.counters.end()) return own->second;
      return builder.pure(AJ_OP_SCALAR, {DType::i64}, {},
                          static_cast<std::int64_t>(scalar_of(program, expr.counter())));
    case Op::load: return load(id, true);
    case Op::previous: return load(id, false);
    case Op::cast: {
      const ExprId operand = expr.operands[0];
      if (const auto narrowed = as_index(program, operand); narrowed && expr.type == DType::i32) {
        return index(*narrowed, DType::i32);
      }
      return emit_cast((*this)(operand), program[operand].type, expr.type);
    }
    case Op::modulo: {
      // What has left a period by less than another is brought back with no division.
      const Expr& divisor = program[expr.operands[1]];
      const std::int64_t period = divisor.op == Op::constant && is_signed_integer(expr.type) ? divisor.integer() : 0;
      if (period <= 0 || period > std::numeric_limits<int>::max() / 2) break;
      const language::Interval range = program.range(expr.operands[0]);
      if (!range.within({-period, 2 * period - 1})) break;
      Value value = (*this)(expr.operands[0]);
      if (range.low < 0) value = select(value < 0, value + period, value);
      return range.high < period ? value : select(value < period, value, value - period);
    }
    case Op::shift_left:
    case Op::shift_right: {
      // A count that stays below the width needs no guard.
      if (!program.range(expr.operands[1]).within({0, 8 * static_cast<std::int64_t>(size_of(expr.type)) - 1})) break;
      const Value value = (*this)(expr.operands[0]);
      return call(expr.op == Op::shift_left ? AJ_OP_SHL : AJ_OP_SHR, value, (*this)(expr.operands[1]));
    }
    case Op::checked:
    case Op::reduce: throw std::logic_error("a check or reduction was left for the evaluator");
    default: break;
  }
  std::vector<Value> operands;
  operands.reserve(expr.operands.size());
  for (const ExprId operand : expr.operands) operands.push_back((*this)(operand));
  return emit_operation(expr.op, operands, frame_.target);
}

Value Evaluator::index(IndexId id, DType type) {
  if (point_.lanes.carry && (id == point_.lanes.index || id == point_.lanes.carry)) {
    return lane_by_lane([&](Evaluator lane) { return lane.index(id, type); });
  }
  const Coordinate& at = point_.coordinates.at(id);
  const int width = point_.lanes.index == id ? point_.lanes.width : 1;
  return convert(at.base, type) + (iota(frame_.builder, {type, width}) + at.offset);
}

Value Evaluator::active_lanes() const {
  if (point_.lanes.mask) return point_.lanes.mask;
  return iota(frame_.builder, {DType::i32, point_.lanes.width}) < point_.lanes.active;
}

Evaluator Evaluator::in_lane(int lane) const {
  Point point = point_;
  if (point.lanes.index) point.coordinates.at(*point.lanes.index).offset += lane;
  if (point.lanes.index && point.lanes.carry) {
    std::int64_t& inner = point.coordinates.at(*point.lanes.index).offset;
    const std::int64_t extent = frame_.program.indices[*point.lanes.index].extent;
    point.coordinates.at(*point.lanes.carry).offset += inner / extent;
    inner %= extent;
  }
  point.lanes = {};
  Evaluator one(frame_, std::move(point));
  for (const ExprId reduction : reductions_) one.assume(reduction, extract(values_.at(reduction), lane));
  return one;
}

Value Evaluator::lane_by_lane(const std::function<Value(Evaluator)>& element) const {
  Value vector = broadcast(element(in_lane(0)), point_.lanes.width);
  for (int lane = 1; lane < point_.lanes.active; ++lane) vector = insert(vector, lane, element(in_lane(lane)));
  return vector;
}

std::optional<std::int64_t> Evaluator::step_across_lanes(ExprId access) const {
  if (!point_.lanes.index || point_.lanes.width == 1) return 0;
  if (point_.lanes.carry) return step_of(frame_.program, access, *point_.lanes.index, point_.lanes.carry);
  return step_along(frame_.program, frame_.offset_form(access), *point_.lanes.index);
}

/// The offset in the first lane, which the step across lanes must be known to extend.
Value Evaluator::offset_of(ExprId access) {
  const View& view = frame_.view(frame_.program[access].array());
  const language::Affine& form = frame_.offset_form(access);
  auto constant = static_cast<std::uint64_t>(form.constant);  // It wraps, as instructions do.
  boost::container::small_vector<Value, 8> terms;
  for (const auto& [atom, coefficient] : form.terms) {
    if (const auto id = as_index(frame_.program, atom)) {
      const Coordinate& at = point_.coordinates.at(*id);
      terms.push_back(at.base * coefficient);
      constant += static_cast<std::uint64_t>(at.offset) * coefficient;
    } else {
      terms.push_back((*this)(atom)*coefficient);
    }
  }
  for (std::size_t axis = 0; axis < view.layout.strides.size(); ++axis) {
    if (view.origin[axis].constant() == 0) continue;
    const Value skipped = view.origin[axis] * view.layout.strides[axis];
    const auto same = std::find_if(terms.begin(), terms.end(), [&](Value term) { return term.id() == skipped.id(); });
    if (same != terms.end()) {
      terms.erase(same);
    } else {
      terms.push_back(0 - skipped);
    }
  }
  if (const auto& panels = view.layout.panels) {
    const Coordinate& at = point_.coordinates.at(frame_.program[frame_.program[access].operands[panels->axis]].index());
    const Value origin = view.origin[panels->axis];
    // The vectors of a strip that is known to start a panel share its address, and so one pointer in the tile's loop.
    const std::int64_t offset =
        at.base.counts_from(origin, panels->length) && at.offset < panels->length ? 0 : at.offset;
    const Value panel = bitcast(at.base - origin + offset, DType::u64) / panels->length;
    terms.push_back(bitcast(panel, DType::i64) * (panels->stride - panels->length));
  }
  std::ranges::sort(terms, {}, [](Value term) { return std::pair(term.depth(), term.id()); });
  Value offset;
  for (const Value term : terms) offset = offset ? offset + term : term;
  return offset ? offset + constant : frame_.builder.index(static_cast<std::int64_t>(constant));
}

std::pair<Value, Value> Evaluator::locate(ExprId place) {
  const Program& program = frame_.program;
  const View& view = frame_.view(program[place].array());
  const Value offset = offset_of(place);
  Value guard;
  const auto require = [&](Value holds) {
    if (holds && holds.id() != guard.id()) guard = guard ? guard & holds : holds;
  };
  for (const IndexId index : program.free_indices(place)) require(point_.coordinates.at(index).is_inside);
  for (const std::size_t axis : frame_.straying_axes(place)) {
    // Elsewhere in the array, a stray access could meet another thread's store, or what is not the array's.
    const std::int64_t size = program.arrays[program[place].array()].shape[axis];
    require(frame_.target.workgroups || view.layout.may_have_gaps
                ? is_below((*this)(program[place].operands[axis]), size)
                : is_below(offset, view.layout.size));
  }
  return {view.start ? view.start + offset : offset, guard};
}

/// Those of the first `count` lanes that are inside the array; empty if that is the whole vector.
Value Evaluator::guard_for(ExprId access, Value offset, int count) const {
  const Value mask = point_.lanes.mask;
  if (count == point_.lanes.width && !frame_.may_stray(access)) return mask;
  const Value lane = iota(frame_.builder, {DType::i32, point_.lanes.width});
  if (!frame_.may_stray(access)) return lane < count;
  const std::int64_t size = frame_.view(frame_.program[access].array()).layout.size;
  const auto lanes_up_to = [&](Value end) { return convert(min(max(end, 0), count), DType::i32); };
  const Value is_inside = (lanes_up_to(0 - offset) <= lane) & (lane < lanes_up_to(size - offset));
  return mask ? is_inside & mask : is_inside;
}

Value Evaluator::load(ExprId access, bool is_stable) {
  if (const Value held = frame_.view(frame_.program[access].array()).held) return held;
  const auto step = step_across_lanes(access);
  const bool may_meet_gap = point_.lanes.width > 1 && point_.lanes.index && frame_.may_stray(access) &&
                            frame_.view(frame_.program[access].array()).layout.may_have_gaps;
  Value stored = may_meet_gap ? load_among_gaps(access, is_stable)
                 : step == 0  ? load_scalar(access, is_stable)
                 : step == 1  ? load_run(access, offset_of(access), point_.lanes.active, is_stable)
                              : load_nearby(access, is_stable);
  if (!stored) stored = load_between_borders(access);
  if (!stored) stored = load_gathered(access, is_stable);
  if (!stored) stored = lane_by_lane([&](Evaluator lane) { return lane.load_scalar(access, is_stable); });
  return frame_.program[access].type == DType::boolean ? not_equal(convert(stored, DType::i32), 0) : stored;
}

Value Evaluator::load_scalar(ExprId access, bool is_stable) {
  const Value buffer = frame_.view(frame_.program[access].array()).buffer;
  const auto [offset, guard] = locate(access);
  return is_stable ? frame_.builder.read(buffer, offset, 1, guard) : frame_.builder.load(buffer, offset, 1, guard);
}

/// A vector whose first `count` lanes are the elements from `offset` on.
Value Evaluator::load_run(ExprId access, Value offset, int count, bool is_stable) {
  ir::Builder& builder = frame_.builder;
  const View& view = frame_.view(frame_.program[access].array());
  const int width = point_.lanes.width;
  // Masked loads stream badly from memory.
  const bool avoids_mask = count < width && !view.layout.may_have_gaps &&
                           is_beyond_cache(frame_.program, frame_.target, frame_.program[access].array());
  if (!frame_.may_stray(access) && !avoids_mask) {
    const Value guard = view.layout.reads_may_overrun ? Value{} : guard_for(access, offset, count);
    return is_stable ? builder.read(view.buffer, offset, width, guard)
                     : builder.load(view.buffer, offset, width, guard);
  }
  // A lane that strays is never used, so it may read any element. Only at the array's very ends is a mask needed.
  const Value result = builder.variable(builder.integer({view.buffer.type().element, width}, 0));
  builder.branch(
      is_below(offset, view.layout.size - width + 1),
      [&] { builder.set(result, builder.load(view.buffer, offset, width)); },
      [&] { builder.set(result, builder.load(view.buffer, offset, width, guard_for(access, offset, count))); });
  return builder.get(result);
}

/// Empty unless the lanes' elements lie at short, constant distances.
Value Evaluator::load_nearby(ExprId access, bool is_stable) {
  if (frame_.may_stray(access)) return {};
  const language::Affine& form = frame_.offset_form(access);
  std::vector<std::int64_t> positions(point_.lanes.active);
  for (const std::optional<IndexId> index : {point_.lanes.index, point_.lanes.carry}) {
    if (!index) continue;
    const auto step = step_along(frame_.program, form, *index);
    if (!step) return {};
    const std::int64_t first = point_.coordinates.at(*index).offset;
    for (int lane = 0; lane < point_.lanes.active; ++lane) {
      positions[lane] += *step * (in_lane(lane).point_.coordinates.at(*index).offset - first);
    }
  }
  return load_and_pick(positions, point_.lanes.width, [&](std::int64_t start, int count) {
    return load_run(access, offset_of(access) + start, count, is_stable);
  });
}

/// For an access that may stray from a view, where it could leave the memory that is mapped. Empty unless it is
/// contiguous, or the same in all lanes.
Value Evaluator::load_among_gaps(ExprId access, bool is_stable) {
  const Lanes& lanes = point_.lanes;
  if (lanes.carry) return {};
  if (!frame_.program.depends_on(access, *lanes.index)) return load_scalar(access, is_stable);
  if (step_across_lanes(access) != 1) return {};
  const auto [first, is_first_inside] = in_lane(0).locate(access);
  return load_run_if(is_first_inside & in_lane(lanes.active - 1).locate(access).second, access, first);
}

/// Empty unless most vectors are contiguous.
Value Evaluator::load_between_borders(ExprId access) {
  const Lanes& lanes = point_.lanes;
  if (lanes.carry || lanes.active < 4 || !is_contiguous_between_borders(frame_.program, access, *lanes.index))
    return {};
  const Value first = in_lane(0).offset_of(access);
  return load_run_if(equal(in_lane(lanes.active - 1).offset_of(access) - first, lanes.active - 1), access, first);
}

/// Empty unless it suits the target's gather. A lane that strays or is idle may read any element.
Value Evaluator::load_gathered(ExprId access, bool is_stable) {
  const Program& program = frame_.program;
  if (point_.lanes.carry || !suits_gather(program, frame_.target, access, *point_.lanes.index)) return {};
  const View& view = frame_.view(program[access].array());
  // The offsets that matter fit 32 bits, so their terms may wrap there.
  const language::Affine& form = frame_.offset_form(access);
  Value first = frame_.builder.index(form.constant);
  for (std::size_t axis = 0; axis < view.origin.size(); ++axis)
    first = first - view.origin[axis] * view.layout.strides[axis];
  Value positions = convert(first, DType::i32);
  for (const auto& [atom, coefficient] : form.terms) {
    const ExprId inner = program[atom].op == Op::cast && is_integer(program[program[atom].operands[0]].type)
                             ? program[atom].operands[0]
                             : atom;
    const auto id = as_index(program, atom);
    const Value term = id ? index(*id, DType::i32) : convert((*this)(inner), DType::i32);
    positions = positions + term * static_cast<std::int32_t>(coefficient);
  }
  positions = bitcast(min(bitcast(positions, DType::u32), view.layout.size - 1), DType::i32);
  return frame_.builder.gather(view.buffer, frame_.builder.index(0), broadcast(positions, point_.lanes.width),
                               is_stable);
}

/// The active lanes are one run of the array from `offset` if `is_run`, and are otherwise loaded one by one.
Value Evaluator::load_run_if(Value is_run, ExprId access, Value offset) {
  ir::Builder& builder = frame_.builder;
  const Lanes& lanes = point_.lanes;
  const Value buffer = frame_.view(frame_.program[access].array()).buffer;
  const Value mask = lanes.active < lanes.width ? active_lanes() : Value{};
  const Value result = builder.variable(builder.integer({buffer.type().element, lanes.width}, 0));
  builder.branch(
      is_run, [&] { builder.set(result, builder.load(buffer, offset, lanes.width, mask)); },
      [&] { builder.set(result, lane_by_lane([&](Evaluator lane) { return lane.load_scalar(access, false); })); });
  return builder.get(result);
}

void Evaluator::store(ExprId place, Value value, bool streams) {
  const View& view = frame_.view(frame_.program[place].array());
  const int width = point_.lanes.width;
  if (width > 1 && (step_across_lanes(place) != 1 || (view.layout.may_have_gaps && frame_.may_stray(place)))) {
    for (int lane = 0; lane < point_.lanes.active; ++lane) in_lane(lane).store(place, extract(value, lane));
    return;
  }
  auto [offset, guard] = locate(place);
  if (width > 1) guard = guard_for(place, offset, point_.lanes.active);
  if (view.layout.writes_may_overrun && !point_.lanes.carry) guard = {};
  if (value.type().is_condition()) value = convert(value, DType::u8);
  if (streams && !guard) return frame_.builder.stream(view.buffer, offset, broadcast(value, width));
  frame_.builder.store(view.buffer, offset, broadcast(value, width), guard);
}

void Evaluator::prefetch(ExprId place, std::int64_t ahead) {
  frame_.builder.prefetch(frame_.view(frame_.program[place].array()).buffer, offset_of(place) + ahead);
}

}  // namespace arrayjit::compiler
