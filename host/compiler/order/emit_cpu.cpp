#include "compiler/arithmetic.hpp"
#include "compiler/cpu/emit.hpp"
#include "compiler/order/filters.hpp"
#include "compiler/order/schedule.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::order {
namespace {

using ir::Value;

/// More than any address space holds, and far from overflow.
constexpr double most_scratch_records = 0x1p44;

/// What one group does. Scratch memory has its keys, the candidates, two sides to sort on, the state of each row's
/// stream, and last whatever it takes to compute the keys.
class TileSorter {
public:
  TileSorter(Frame& frame, const CpuSchedule& schedule)
      : frame_(frame),
        builder_(frame.builder),
        schedule_(schedule),
        ordering_(schedule.ordering),
        block_(ordering_.block),
        round_(round_of(frame, ordering_)) {
    take_tile();
    lay_out_scratch();
  }

  EmittedKernel emit() && {
    builder_.branch(
        equal(round_, 0), [&] { ordering_.method == Ordering::Method::stream ? stream() : order_whole_parts(); },
        [&] { for_each_row([&](const Row& row, Value) { merge(row); }); });
    EmittedKernel kernel = finish_rounds(frame_, ordering_, groups_);
    kernel.code.scratch_bytes = static_cast<std::uint64_t>(scratch_bytes_);
    return kernel;
  }

private:
  void take_tile() {
    Value number = builder_.pure(AJ_OP_GROUP, {DType::i64}, {});
    const auto take = [&](IndexId index, std::int64_t size) {
      const std::int64_t pieces = divide_up(frame_.program.indices[index].extent, size);
      const Value piece = number % pieces;
      box_[index] = cpu::piece_of(cpu::whole_span(frame_, index), piece * size, size);
      number = number / pieces;
      groups_ *= pieces;
      return piece;
    };
    part_ = take(ordering_.keys.index, ordering_.part);
    const Indices& rows = ordering_.keys.rows;
    for (auto row = rows.rbegin(); row != rows.rend(); ++row) take(*row, row == rows.rbegin() ? schedule_.rows : 1);
  }

  void lay_out_scratch() {
    const bool streams = ordering_.method == Ordering::Method::stream;
    const std::int64_t most = streams ? 2 * ordering_.window.end + schedule_.chunk : ordering_.part;
    if (static_cast<double>(most) > most_scratch_records) throw Error("its sort may have too many values to store");
    const DType type = frame_.program[ordering_.keys.key].type;
    const std::int64_t line = cache_line_bytes / static_cast<std::int64_t>(size_of(type));
    room_ = round_up(Sides::distance(block_, most), line);
    const std::int64_t keys = round_up(layout_of(frame_.program, schedule_.keys).size + block_.size(), line);
    const std::int64_t candidates = room_ * (streams ? schedule_.rows : ordering_.method == Ordering::Method::select);
    const std::int64_t plane = candidates + 2 * room_;
    const Value buffer = builder_.pure(AJ_OP_SCRATCH, {type}, {}, 0);
    candidates_ = {buffer, builder_.index(keys), ordering_.keys.is_paired ? plane : 0};
    sides_ = {candidates_.from(candidates), most};
    const std::int64_t state = keys + plane * ordering_.words();
    state_ = {buffer, builder_.index(state), schedule_.rows};
    scratch_bytes_ = round_up(state + 2 * schedule_.rows, line) / line * cache_line_bytes;
  }

  /// `body` also gets the row's place in the tile.
  void for_each_row(const std::function<void(const Row&, Value)>& body) {
    const Indices& rows = ordering_.keys.rows;
    cpu::for_each_point(frame_, box_, rows, {}, [&](const Point& point) {
      const Value place =
          rows.empty() ? builder_.index(0) : point.coordinates.at(rows.back()).base - box_.at(rows.back()).start;
      body(Row(frame_, ordering_, point), place);
    });
  }

  /// Computes the keys, as far as any row has them, and runs `body` after each chunk with its offset in the part.
  void for_each_chunk(const std::function<void(Value)>& body) {
    const IndexId index = ordering_.keys.index;
    Value end = box_.at(index).length;
    if (frame_.program[ordering_.keys.limit].op != Op::constant) {
      const Value most = builder_.variable(builder_.index(0));
      for_each_row([&](const Row& row, Value) { builder_.set(most, max(builder_.get(most), row.keys_in(part_))); });
      end = builder_.get(most);
    }
    builder_.loop(builder_.index(0), end, schedule_.chunk, [&](Value offset) {
      cpu::Box box = box_;
      box[index] = cpu::piece_of(box_.at(index), offset, schedule_.chunk);
      View view{layout_of(frame_.program, schedule_.keys), candidates_.buffer, {}};
      for (const IndexId row : ordering_.keys.rows) view.origin.push_back(box.at(row).start);
      view.origin.push_back((ordering_.method == Ordering::Method::stream ? box : box_).at(index).start);
      frame_.set_view(schedule_.keys, std::move(view));
      scratch_bytes_ = cpu::emit_steps(frame_, schedule_.steps, box, scratch_bytes_);
      if (body) body(offset);
    });
  }

  Stretch stretch_of(Value place, Value offset, Value count) const {
    const Strides strides = layout_of(frame_.program, schedule_.keys).strides;
    return {{candidates_.buffer, place * (strides.size() > 1 ? strides[strides.size() - 2] : 0)},
            count,
            ordering_.keys.is_paired ? part_ * ordering_.part + offset : Value{}};
  }

  Records sorted(const Records& records, Value count) const {
    return merge_sort(
        block_, [&](Value at) { return records.load(at, block_.lanes); }, count, ordering_.longest_run(), sides_);
  }

  void order_whole_parts() {
    for_each_chunk({});
    for_each_row([&](const Row& row, Value place) {
      const Stretch stretch = stretch_of(place, builder_.index(0), row.keys_in(part_));
      builder_.branch(row.first() < stretch.count, [&] {
        if (ordering_.method == Ordering::Method::select) return select_from(row, stretch);
        const Source keys = [&](Value at) { return stretch.load(at, block_.lanes); };
        deliver(row, merge_sort(block_, keys, stretch.count, ordering_.longest_run(), sides_));
      });
    });
  }

  void select_from(const Row& row, const Stretch& stretch) {
    const Bracket bracket = keep_near(block_, stretch, row.first(), ordering_.window.count, candidates_, sides_);
    Records result = sorted(candidates_, select(bracket.is_sorted, builder_.index(0), bracket.count));
    result.start = select(bracket.is_sorted, candidates_.start, result.start);
    deliver(row, result.from(0 - bracket.below));
  }

  /// A row's state is the highest key that may still be wanted, and in place of its position, its number of candidates.
  void stream() {
    const std::int64_t wanted = ordering_.window.end;
    const ir::Type type = candidates_.buffer.type();
    for_each_row([&](const Row&, Value place) {
      const Value none = builder_.integer(type, 0);
      state_.store(place, {highest({none}).key, none});
    });
    for_each_chunk([&](Value offset) {
      for_each_row([&](const Row& row, Value place) {
        const Value left = row.keys_in(part_) - offset;
        builder_.branch(left > 0, [&] {
          const Records own = candidates_.from(place * room_);
          const Record state = state_.load(place);
          const Value held = keep_lowest(block_, stretch_of(place, offset, min(left, schedule_.chunk)), wanted,
                                         state.key, own, convert(state.position, DType::i64));
          state_.store(place, {state.key, convert(held, type.element)});
          const Value is_last = left <= schedule_.chunk;
          builder_.branch(is_last | (held >= 2 * wanted), [&] {
            const Records best = sorted(own, held);
            builder_.branch(
                is_last, [&] { deliver(row, best); },
                [&] {
                  copy(best, own, builder_.index(round_up(wanted, block_.lanes)));
                  // A later key that ties with the last of these is no better.
                  const Value bound = max(best.load(wanted - 1).key, language::range_of(type.element).low + 1) - 1;
                  state_.store(place, {bound, builder_.integer(type, wanted)});
                });
          });
        });
      });
    });
  }

  /// Stores what is wanted of a part whose records are at their ranks in `records`.
  void deliver(const Row& row, const Records& records) {
    const Value count =
        ordering_.parts > 1 ? row.run_of(part_) : min(row.keys_in(part_) - row.first(), ordering_.window.count);
    copy(records.from(row.first()), row.result(round_, part_), count);
  }

  void copy(const Records& from, const Records& to, Value count) {
    const int lanes = block_.lanes;
    const Value whole = count & -lanes;
    builder_.loop(builder_.index(0), whole, lanes, [&](Value at) { to.store(at, from.load(at, lanes)); });
    if (lanes == 1) return;
    builder_.branch(max(whole, 0) < count, [&] {
      to.store(whole, from.load(whole, lanes),
               iota(builder_, {DType::i32, lanes}) < convert(count - whole, DType::i32));
    });
  }

  /// Makes the stretch of a merged run that has this part's place.
  void merge(const Row& row) {
    const Value parts = builder_.index(1) << (round_ - 1);
    const Value start = part_ & -(2 * parts);
    const Value first = (part_ - start) * ordering_.slot();
    const Value count = min(row.run_of(start, 2 * parts) - first, ordering_.slot());
    builder_.branch(count > 0, [&] {
      const Run a{row.result(round_ - 1, start), row.run_of(start, parts)};
      const Value rest = row.run_of(start + parts, parts);
      const Run b{row.result(round_ - 1, select(rest > 0, start + parts, start)), rest};
      merge_runs(block_, a, b, first, count, ordering_.longest_run(), row.result(round_, part_));
    });
  }

  Frame& frame_;
  ir::Builder& builder_;
  const CpuSchedule& schedule_;
  const Ordering& ordering_;
  Block block_;
  Value round_;
  Value part_;
  cpu::Box box_;
  std::int64_t groups_ = 1;
  std::int64_t room_ = 0;  ///< For the candidates of one row.
  Records candidates_;
  Sides sides_{};
  Records state_;
  std::int64_t scratch_bytes_ = 0;
};

}  // namespace

EmittedKernel emit_kernel(Program& program, const Target& target, const CpuSchedule& schedule) {
  Frame frame(program, target);
  return TileSorter(frame, schedule).emit();
}

}  // namespace arrayjit::compiler::order
