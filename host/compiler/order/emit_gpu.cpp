#include <bit>

#include "compiler/arithmetic.hpp"
#include "compiler/order/records.hpp"
#include "compiler/order/schedule.hpp"

namespace arrayjit::compiler::order {
namespace {

using ir::Value;

/// Keeps the threads of a launch below the limit. Beyond it, a group takes several tiles.
constexpr std::int64_t most_workgroups = 1 << 22;

class WorkgroupSorter {
public:
  WorkgroupSorter(Frame& frame, const GpuSchedule& schedule)
      : frame_(frame),
        builder_(frame.builder),
        schedule_(schedule),
        ordering_(schedule.ordering),
        size_(schedule.rows * ordering_.part),
        thread_(builder_.pure(AJ_OP_THREAD, {DType::i64}, {})),
        round_(round_of(frame, ordering_)),
        shared_{builder_.workgroup_buffer(frame.program[ordering_.keys.key].type, size_ * ordering_.words()),
                builder_.index(0), ordering_.keys.is_paired ? size_ : 0} {
    for (const IndexId row : ordering_.keys.rows) rows_ *= frame.program.indices[row].extent;
  }

  std::int64_t tiles() const { return divide_up(rows_, schedule_.rows) * ordering_.parts; }

  /// No barrier is in a branch: a launch that merges has a network of no levels.
  void emit_tile(Value tile) {
    first_row_ = tile / ordering_.parts * schedule_.rows;
    part_ = tile % ordering_.parts;
    const Value is_first = equal(round_, 0);
    builder_.branch(is_first,
                    [&] { for_each_record([&](const Row& row, Value at, Value place) { fill(row, at, place); }); });
    sort(select(is_first, levels(), 0));
    builder_.barrier();
    builder_.branch(
        is_first, [&] { for_each_record([&](const Row& row, Value at, Value place) { deliver(row, at, place); }); },
        [&] { merge(); });
  }

private:
  /// `body` gets a row, an offset in its part, and that record's place in workgroup memory. Past the last row, it gets
  /// that one again.
  void for_each_record(const std::function<void(const Row&, Value, Value)>& body) {
    builder_.loop(thread_, builder_.index(size_), schedule_.threads, [&](Value place) {
      const Value row = schedule_.rows == 1 ? first_row_ : min(first_row_ + place / ordering_.part, rows_ - 1);
      body(Row(frame_, ordering_, row), place & (ordering_.part - 1), place);
    });
  }

  void fill(const Row& row, Value at, Value place) {
    const Value position = part_ * ordering_.part + at;
    const Value word = convert(position, shared_.buffer.type().element);
    const Value paired = ordering_.keys.is_paired ? word : Value{};
    builder_.branch(
        at < row.keys_in(part_),
        [&] {
          Evaluator evaluator(frame_, row.point().with(ordering_.keys.index, position));
          shared_.store(place, {evaluator(ordering_.keys.key), paired});
        },
        [&] {
          shared_.store(place, highest({word, paired}));
        });
  }

  /// How many times runs must double to hold the keys.
  Value levels() {
    const int most = std::countr_zero(static_cast<std::uint64_t>(ordering_.part));
    if (schedule_.rows > 1) return builder_.index(most);
    const Value keys = Row(frame_, ordering_, first_row_).keys_in(part_);
    Value count = builder_.index(0);
    for (int level = 0; level < most; ++level) count = count + convert(keys > std::int64_t{1} << level, DType::i64);
    return count;
  }

  void sort(Value levels) {
    builder_.loop(builder_.index(0), levels, 1, [&](Value level) {
      builder_.loop(builder_.index(0), level + 1, 1, [&](Value step) {
        builder_.barrier();
        const Value distance = builder_.index(1) << (level - step);
        const Value across = select(equal(step, 0), 2 * distance - 1, distance);
        builder_.loop(thread_, builder_.index(size_ / 2), schedule_.threads, [&](Value pair) {
          const Value low = pair + (pair & -distance);
          const Record first = shared_.load(low);
          const auto [lower, higher] = in_order(first, shared_.load(low ^ across));
          shared_.store(low, lower);
          shared_.store(low ^ across, higher);
        });
      });
    });
  }

  void deliver(const Row& row, Value at, Value place) {
    const Value offset = at - row.first();
    const Value is_wanted =
        is_below(offset, std::min(ordering_.window.count, ordering_.part)) & (at < row.keys_in(part_));
    builder_.branch(is_wanted & (first_row_ + place / ordering_.part < rows_),
                    [&] { row.result(round_, part_).store(offset, shared_.load(place)); });
  }

  /// A record moves up by as many of the other run as precede it. The first run wins ties.
  void merge() {
    const Row row(frame_, ordering_, first_row_);
    const Value parts = builder_.index(1) << (round_ - 1);
    const Value own = part_ & -parts;
    const Value other = own ^ parts;
    const Value start = (part_ - own) * ordering_.slot();
    builder_.loop(
        start + thread_, min(start + ordering_.slot(), row.run_of(own, parts)), schedule_.threads, [&](Value at) {
          const Record record = row.result(round_ - 1, own).load(at);
          const Value before =
              partition_point(builder_.index(0), row.run_of(other, parts), ordering_.longest_run(), [&](Value place) {
                const Record rival = row.result(round_ - 1, other).load(place);
                return precedes(rival, record) | ((other < own) & ~precedes(record, rival));
              });
          row.result(round_, min(own, other)).store(at + before, record, at + before < ordering_.longest_run());
        });
  }

  Frame& frame_;
  ir::Builder& builder_;
  const GpuSchedule& schedule_;
  const Ordering& ordering_;
  std::int64_t size_;
  std::int64_t rows_ = 1;
  Value thread_;
  Value round_;
  Records shared_;
  Value first_row_;
  Value part_;
};

}  // namespace

EmittedKernel emit_kernel(Program& program, const Target& target, const GpuSchedule& schedule) {
  Frame frame(program, target);
  ir::Builder& builder = frame.builder;
  WorkgroupSorter sorter(frame, schedule);
  const Value group = builder.pure(AJ_OP_GROUP, {DType::i64}, {});
  // Each thread delivers from the places that it fills, so nothing need come between two tiles.
  if (sorter.tiles() <= most_workgroups) {
    sorter.emit_tile(group);
  } else {
    builder.loop(group, builder.index(sorter.tiles()), most_workgroups, [&](Value tile) { sorter.emit_tile(tile); });
  }
  EmittedKernel kernel = finish_rounds(frame, schedule.ordering, std::min(sorter.tiles(), most_workgroups));
  kernel.code.workgroup = static_cast<std::uint32_t>(schedule.threads);
  return kernel;
}

}  // namespace arrayjit::compiler::order
