#include "compiler/order/records.hpp"

#include <bit>

namespace arrayjit::compiler::order {

using ir::Value;

namespace {

Point point_of_row(const Program& program, const Indices& rows, Value number) {
  Point point;
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    const std::int64_t extent = program.indices[*row].extent;
    point = point.with(*row, *row == rows.front() ? number : number % extent);
    number = number / extent;
  }
  return point;
}

}  // namespace

Value precedes(const Record& a, const Record& b) {
  if (!a.position) return a.key < b.key;
  return (a.key < b.key) | (equal(a.key, b.key) & (a.position < b.position));
}

Record select(Value condition, const Record& yes, const Record& no) {
  return {select(condition, yes.key, no.key), yes.position ? select(condition, yes.position, no.position) : Value{}};
}

std::pair<Record, Record> in_order(const Record& a, const Record& b) {
  if (!a.position) return {{min(a.key, b.key)}, {max(a.key, b.key)}};
  const Value stays = precedes(a, b);
  return {select(stays, a, b), select(stays, b, a)};
}

Record highest(const Record& like) {
  const Value most = like.key.builder().integer(like.key.type(), language::range_of(like.key.type().element).high);
  return {most, like.position ? most : Value{}};
}

Record Records::load(ir::Operand offset, int lanes) const {
  ir::Builder& builder = buffer.builder();
  const Value key = builder.load(buffer, start + offset, lanes);
  return {key, plane != 0 ? builder.load(buffer, start + plane + offset, lanes) : Value{}};
}

void Records::store(ir::Operand offset, const Record& record, Value guard) const {
  buffer.builder().store(buffer, start + offset, record.key, guard);
  if (plane != 0) buffer.builder().store(buffer, start + plane + offset, record.position, guard);
}

Row::Row(Frame& frame, const Ordering& ordering, Value number)
    : Row(frame, ordering, point_of_row(frame.program, ordering.keys.rows, number)) {}

Row::Row(Frame& frame, const Ordering& ordering, Point point)
    : frame_(frame), ordering_(ordering), point_(std::move(point)) {}

Value Row::evaluate(ExprId formula) const { return Evaluator(frame_, point_)(formula); }

Value Row::keys_in(Value part, ir::Operand parts) const {
  const std::int64_t extent = frame_.program.indices[ordering_.keys.index].extent;
  const Value limit = evaluate(clamped(frame_.program, ordering_.keys.limit, 0, extent));
  if (ordering_.parts == 1) return limit;
  return min(max(limit - part * ordering_.part, 0), frame_.builder.index(ordering_.part) * parts);
}

Value Row::run_of(Value part, ir::Operand parts) const {
  return min((keys_in(part, parts) + (ordering_.granule() - 1)) & -ordering_.granule(), ordering_.longest_run());
}

Records Row::result(Value round, Value part) const {
  const View& view = frame_.view(ordering_.result);
  const Strides& strides = view.layout.strides;
  Value start = part * ordering_.slot() + ((ordering_.merges() - round) & 1) * (ordering_.words() * strides[0]);
  for (std::size_t axis = 0; axis < ordering_.keys.rows.size(); ++axis)
    start = start + point_.coordinates.at(ordering_.keys.rows[axis]).base * strides[axis + 1];
  return {view.buffer, start, ordering_.keys.is_paired ? strides[0] : 0};
}

Value round_of(Frame& frame, const Ordering& ordering) {
  if (ordering.parts == 1) return frame.builder.index(0);
  return frame.builder.pure(AJ_OP_SCALAR, {DType::i64}, {},
                            static_cast<std::int64_t>(frame.program.run_indices.size()));
}

EmittedKernel finish_rounds(const Frame& frame, const Ordering& ordering, std::int64_t groups) {
  EmittedKernel kernel = frame.finish(groups);
  kernel.rounds = 1 + ordering.merges();
  kernel.code.scalar_count += kernel.rounds > 1 ? 1 : 0;
  return kernel;
}

Value partition_point(Value low, Value high, std::int64_t most, const std::function<Value(Value)>& is_before) {
  ir::Builder& builder = low.builder();
  const Value from = builder.variable(low);
  const Value to = builder.variable(high);
  builder.loop(builder.index(0), builder.index(std::bit_width(static_cast<std::uint64_t>(most))), 1, [&](Value) {
    const Value first = builder.get(from);
    const Value end = builder.get(to);
    builder.branch(first < end, [&] {
      const Value middle = (first + end) >> 1;
      const Value goes_up = is_before(middle);
      builder.set(from, select(goes_up, middle + 1, first));
      builder.set(to, select(goes_up, end, middle));
    });
  });
  return builder.get(from);
}

}  // namespace arrayjit::compiler::order
