#include "compiler/order/tile.hpp"

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/emit.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::order {

using ir::Value;

Record Stretch::load(Value offset, int lanes) const {
  const Value key = keys.load(offset, lanes).key;
  if (!position) return {key};
  return {key, convert(position + offset, key.type().element) + iota(key.builder(), key.type())};
}

Tile::Tile(Frame& frame, const CpuSchedule& schedule)
    : builder(frame.builder),
      ordering(schedule.ordering),
      round(round_of(frame, ordering)),
      lowest(builder.integer({frame.program[ordering.keys.key].type},
                             language::range_of(frame.program[ordering.keys.key].type).low)),
      frame_(frame),
      schedule_(schedule) {
  take_box();
  lay_out_scratch();
}

void Tile::take_box() {
  Value number = builder.pure(AJ_OP_GROUP, {DType::i64}, {});
  const auto take = [&](IndexId index, std::int64_t size) {
    const std::int64_t pieces = divide_up(frame_.program.indices[index].extent, size);
    const Value piece = number % pieces;
    box_[index] = cpu::piece_of(cpu::whole_span(frame_, index), piece * size, size);
    number = number / pieces;
    groups_ *= pieces;
    return piece;
  };
  part_ = take(ordering.keys.index, ordering.part);
  const Indices& rows = ordering.keys.rows;
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) take(*row, row == rows.rbegin() ? schedule_.rows : 1);
}

/// The keys; the candidates and two sides to sort on, and again for their positions; and the rows' states. Most of a
/// selection's room is for bad luck, and is never touched.
void Tile::lay_out_scratch() {
  constexpr std::int64_t most_records = std::int64_t{1} << 44;  // Beyond any memory, and far from overflow.
  const bool streams = ordering.method == Ordering::Method::stream;
  const std::int64_t most = streams ? 2 * ordering.window.end + schedule_.chunk : ordering.part;
  if (most > most_records) throw Error("its sort may have too many values to store");
  const std::int64_t line = cache_line_bytes / static_cast<std::int64_t>(size_of(lowest.type().element));
  room_ = round_up(Sides::distance(ordering.block, most), line);
  const std::int64_t keys = round_up(layout_of(frame_.program, schedule_.keys).size + ordering.block.size(), line);
  const std::int64_t candidates = ordering.method == Ordering::Method::sort ? 0 : room_ * schedule_.rows;
  const std::int64_t plane = candidates + 2 * room_;
  const std::int64_t states = keys + plane * ordering.words();
  const Value buffer = builder.pure(AJ_OP_SCRATCH, lowest.type(), {}, 0);
  candidates_ = {buffer, builder.index(keys), ordering.keys.is_paired ? plane : 0};
  sides_ = {candidates_.from(candidates), most};
  states_ = {buffer, builder.index(states)};
  own_bytes_ = scratch_bytes_ = divide_up(states + TileRow::state_size * schedule_.rows, line) * cache_line_bytes;
}

void Tile::for_each_row(const std::function<void(const TileRow&)>& body) {
  const Indices& rows = ordering.keys.rows;
  const std::int64_t stride = rows.empty() ? 0 : layout_of(frame_.program, schedule_.keys).strides[rows.size() - 1];
  cpu::for_each_point(frame_, box_, rows, {}, [&](const Point& point) {
    const Value place =
        rows.empty() ? builder.index(0) : point.coordinates.at(rows.back()).base - box_.at(rows.back()).start;
    body({Row(frame_, ordering, point), place * stride, candidates_.from(place * room_),
          states_.from(place * TileRow::state_size)});
  });
}

Value Tile::chunks() {
  Value keys = box_.at(ordering.keys.index).length;
  if (frame_.program[ordering.keys.limit].op != Op::constant) {
    const Value most = builder.variable(builder.index(0));
    for_each_row([&](const Row& row) { builder.set(most, max(builder.get(most), row.keys_in(part_))); });
    keys = builder.get(most);
  }
  return (keys + (schedule_.chunk - 1)) / schedule_.chunk;
}

void Tile::emit(const cpu::Steps& steps, const cpu::Box& box, Value origin) {
  View view{layout_of(frame_.program, schedule_.keys), candidates_.buffer, {}};
  for (const IndexId row : ordering.keys.rows) view.origin.push_back(box.at(row).start);
  view.origin.push_back(origin);
  frame_.set_view(schedule_.keys, std::move(view));
  scratch_bytes_ = std::max(scratch_bytes_, cpu::emit_steps(frame_, steps, box, own_bytes_));
}

void Tile::compute(Value chunk) {
  const IndexId index = ordering.keys.index;
  cpu::Box box = box_;
  box[index] = cpu::piece_of(box_.at(index), chunk * schedule_.chunk, schedule_.chunk);
  emit(schedule_.steps, box, (ordering.method == Ordering::Method::sort ? box_ : box).at(index).start);
}

Value Tile::key_at(const Row& row, Value position) {
  cpu::Box box{{ordering.keys.index, cpu::fixed_span(position, 1)}};
  for (const auto& [index, coordinate] : row.point().coordinates) box[index] = cpu::fixed_span(coordinate.base, 1);
  emit(schedule_.steps_for_one, box, position);
  return builder.load(candidates_.buffer, builder.index(0), 1);
}

Stretch Tile::stretch_of(const TileRow& row) const {
  return {
      {candidates_.buffer, row.keys}, row.keys_in(part_), ordering.keys.is_paired ? part_ * ordering.part : Value{}};
}

Stretch Tile::stretch_of(const TileRow& row, Value chunk) const {
  const Stretch whole = stretch_of(row);
  const Value offset = chunk * schedule_.chunk;
  return {whole.keys, min(whole.count - offset, schedule_.chunk), whole.position ? whole.position + offset : Value{}};
}

Records Tile::sorted(const Source& source, Value count) const {
  return merge_sort(ordering.block, source, count, ordering.longest_run(), sides_);
}

Records Tile::sorted(const Records& records, Value count) const {
  return sorted([&](Value at) { return records.load(at, ordering.block.lanes); }, count);
}

Records Tile::sorted_sample(const Records& keys, Value count) const {
  const Source source = [&](Value at) { return keys.load(at, ordering.block.lanes); };
  const Sides sides{{sides_.records.buffer, sides_.records.start}, sides_.most};
  return merge_sort(ordering.block, source, count, round_up(sides.most, ordering.block.size()), sides);
}

void Tile::copy(const Records& from, const Records& to, Value count) const {
  const int lanes = ordering.block.lanes;
  const Value whole = count & -lanes;
  builder.loop(builder.index(0), whole, lanes, [&](Value at) { to.store(at, from.load(at, lanes)); });
  if (lanes == 1) return;
  builder.branch(max(whole, 0) < count, [&] {
    to.store(whole, from.load(whole, lanes), iota(builder, {DType::i32, lanes}) < convert(count - whole, DType::i32));
  });
}

void Tile::deliver(const Row& row, const Records& records) const {
  const Value count =
      ordering.parts > 1 ? row.run_of(part_) : min(row.keys_in(part_) - row.first(), ordering.window.count);
  copy(records.from(row.first()), row.result(round, part_), count);
}

EmittedKernel Tile::finish() const {
  EmittedKernel kernel = finish_rounds(frame_, ordering, groups_);
  kernel.code.scratch_bytes = static_cast<std::uint64_t>(scratch_bytes_);
  return kernel;
}

}  // namespace arrayjit::compiler::order
