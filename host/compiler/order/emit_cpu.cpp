#include "compiler/order/tile.hpp"

namespace arrayjit::compiler::order {
namespace {

using ir::Value;

void emit_sort(Tile& tile) {
  tile.builder.loop(tile.builder.index(0), tile.chunks(), 1, [&](Value chunk) { tile.compute(chunk); });
  tile.for_each_row([&](const TileRow& row) {
    const Stretch stretch = tile.stretch_of(row);
    const Source keys = [&](Value at) { return stretch.load(at, tile.ordering.block.lanes); };
    tile.builder.branch(row.first() < stretch.count, [&] { tile.deliver(row, tile.sorted(keys, stretch.count)); });
  });
}

/// Makes the stretch of a merged run that has the place of the tile's part.
void emit_merge(Tile& tile, const Row& row) {
  const Ordering& ordering = tile.ordering;
  const Value before = tile.round - 1;
  const Value parts = tile.builder.index(1) << before;
  const Value start = tile.part() & -(2 * parts);
  const Value first = (tile.part() - start) * ordering.slot();
  const Value count = min(row.run_of(start, 2 * parts) - first, ordering.slot());
  tile.builder.branch(count > 0, [&] {
    const Run a{row.result(before, start), row.run_of(start, parts)};
    const Value rest = row.run_of(start + parts, parts);
    const Run b{row.result(before, select(rest > 0, start + parts, start)), rest};
    merge_runs(ordering.block, a, b, first, count, ordering.longest_run(), row.result(tile.round, tile.part()));
  });
}

}  // namespace

EmittedKernel emit_kernel(Program& program, const Target& target, const CpuSchedule& schedule) {
  Frame frame(program, target);
  Tile tile(frame, schedule);
  const auto order_parts = [&] {
    switch (schedule.ordering.method) {
      case Ordering::Method::sort: return emit_sort(tile);
      case Ordering::Method::select: return emit_selection(tile);
      case Ordering::Method::stream: return emit_stream(tile);
    }
  };
  const auto merge_parts = [&] { tile.for_each_row([&](const Row& row) { emit_merge(tile, row); }); };
  frame.builder.branch(equal(tile.round, 0), order_parts, merge_parts);
  return tile.finish();
}

}  // namespace arrayjit::compiler::order
