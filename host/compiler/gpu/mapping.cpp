#include "compiler/gpu/mapping.hpp"

#include <bit>
#include <cmath>

#include "compiler/access.hpp"
#include "compiler/arithmetic.hpp"
#include "compiler/print.hpp"

namespace arrayjit::compiler::gpu {
namespace {

constexpr int most_threads = 256;
/// Groups for each processor, for enough loads to be in flight to keep memory busy.
constexpr double groups_to_hide_latency = 4;
/// Threads on consecutive elements: one whole transaction of memory.
constexpr int coalescing_threads = 32;
/// A thread with fewer elements than this spends more time on its addresses than on them.
constexpr int least_items = 4;
/// A team grows, if it can, until its members have no more than this each.
constexpr double ample_items = 32;
/// A formula that costs more than this hides its own loads, and needs no unrolling.
constexpr double light_cost = 4 * cheap_cost;
/// Each thread may need a mailbox of 32 and of 64 bits, for each of the two parts of a partial result.
constexpr std::int64_t mailbox_bytes = 2 * (4 + 8);
/// Leaves room to round a position up to a whole tile or block.
constexpr double most_positions = 0x1p61;

/// The least power of two that covers `extent`, or else `most`.
int threads_for(std::int64_t extent, int most) {
  return static_cast<int>(std::bit_ceil<std::uint64_t>(std::min<std::int64_t>(extent, most)));
}

/// What a group's threads stream from memory: the accesses that vary both with rows and within them.
struct Streams {
  double along_rows = 0;   ///< Elements of those that are contiguous along a row index.
  double within_rows = 0;  ///< Of the others.
  std::optional<IndexId> finest_row;
};

Streams streams_of(Program& program, const Group& group) {
  const auto is_row = [&](IndexId index) { return contains(group.rows, index); };
  Streams streams;
  for (const Statement& statement : group.statements) {
    for (const ExprId access : accesses_of(program, statement)) {
      const Indices& free = program.free_indices(access);
      const auto rows = std::count_if(free.begin(), free.end(), is_row);
      if (rows == 0 || rows == std::ssize(free) || contains(group.locals, program[access].array())) continue;
      const IndexId finest = finest_index(program, access).value();
      const double elements = iterations(program, free);
      if (is_row(finest) && elements > streams.along_rows) streams.finest_row = finest;
      (is_row(finest) ? streams.along_rows : streams.within_rows) += elements;
    }
  }
  return streams;
}

/// The most that a team could share in one row: a statement's own indices, or else the terms of its reductions.
double row_length(const Program& program, const Group& group) {
  double longest = 1;
  for (const Statement& statement : group.statements) {
    longest = std::max(longest, iterations(program, statement.indices) / iterations(program, group.rows));
    if (statement.indices.size() > group.rows.size()) continue;
    for (const ExprId reduction : outer_reductions(program, statement.value)) {
      if (program[reduction].is_pinned) continue;
      longest = std::max(longest, iterations(program, bound_indices(program, reduction)));
    }
  }
  return longest;
}

/// All rows along one axis, each with a team of as many threads as its length and its place in memory call for.
Mapping map_rows(Program& program, const Target& target, const Group& group) {
  const Streams streams = streams_of(program, group);
  const Statement& last = group.statements.back();
  const auto finest = streams.finest_row ? streams.finest_row : finest_index(program, place_of(program, last));
  const Axis rows = axis_of(program, with_last(group.rows, finest));
  const double length = row_length(program, group);
  const int size = largest_group(target);
  const double wanted_threads = groups_to_hide_latency * target.processors * size;

  Mapping mapping;
  mapping.team_is_neighbours = streams.within_rows > streams.along_rows || rows.extent == 1;
  const int coalescing = std::min(coalescing_threads, size);
  const auto should_grow = [&](int team) {
    if (length < 2.0 * team * least_items) return false;
    if (rows.extent <= size / team / 2) return true;
    const bool is_starved = static_cast<double>(rows.extent) * team < wanted_threads;
    if (mapping.team_is_neighbours) return team < coalescing || is_starved || length / team > ample_items;
    return is_starved && streams.along_rows > 0 && size / team > coalescing;
  };
  // Locals should leave room for other groups on the same processor.
  const std::int64_t row_bytes = local_bytes_per_row(program, group);
  const auto is_crowded = [&](int team) { return size / team * row_bytes > capacity(target, size) / 2; };
  while (mapping.members < size && (should_grow(mapping.members) || is_crowded(mapping.members))) mapping.members *= 2;

  Split split{rows, threads_for(rows.extent, size / mapping.members)};
  const bool is_light = group.statements.size() == 1 && !last.collides && !program.contains_reduction(last.value) &&
                        cost_of(program, last.value) <= light_cost;
  if (is_light && static_cast<double>(rows.extent) >= least_items * wanted_threads) split.items = least_items;
  mapping.rows = {split};
  return mapping;
}

}  // namespace

Axis axis_of(const Program& program, Indices indices) {
  if (iterations(program, indices) > most_positions) {
    throw Error("the loops over " + print(program, indices) + " would never end: they take over 2^61 steps");
  }
  Axis axis{std::move(indices)};
  for (const IndexId index : axis.indices) axis.extent *= program.indices[index].extent;
  return axis;
}

bool varies_along(const Program& program, ExprId expr, const Axis& axis) {
  return depends_on_any(program, expr, axis.indices);
}

int results_of(const Program& program, const Splits& splits, ExprId expr) {
  int results = 1;
  for (const Split& split : splits) results *= varies_along(program, expr, split.axis) ? split.items : 1;
  return results;
}

int Mapping::threads() const {
  int count = members;
  for (const Split& split : rows) count *= split.threads;
  return count;
}

std::int64_t Mapping::tiles() const {
  std::int64_t count = 1;
  for (const Split& split : rows) count *= divide_up(split.axis.extent, split.tile());
  return count;
}

std::int64_t capacity(const Target& target, int threads) {
  return std::max<std::int64_t>(target.workgroups->bytes - threads * mailbox_bytes, 0);
}

int largest_group(const Target& target) {
  // A group's mailboxes must not take most of its memory.
  auto size = static_cast<int>(std::bit_floor<unsigned>(std::min(target.workgroups->threads, most_threads)));
  while (size > 1 && capacity(target, size) < target.workgroups->bytes / 2) size /= 2;
  return size;
}

std::optional<Mapping> map_transposing(Program& program, const Target& target, const Statement& statement) {
  const auto written = finest_index(program, place_of(program, statement));
  if (!written || statement.collides || program.contains_reduction(statement.value)) return std::nullopt;
  Mapping mapping;
  std::optional<IndexId> read;
  for (const ExprId load : loads_in(program, statement.value)) {
    const auto finest = finest_index(program, load);
    if (finest == written || !program.depends_on(load, *written) || (read && finest != read)) continue;
    read = finest;
    mapping.transposed.push_back(load);
  }
  const int group = largest_group(target);
  if (!read || iterations(program, Indices{*read, *written}) < group) return std::nullopt;

  const int elements = least_items * group;
  const int shortest = threads_for(program.indices[*written].extent, std::min(coalescing_threads, group));
  const int height = threads_for(program.indices[*read].extent, elements / shortest);
  const int width = threads_for(program.indices[*written].extent, elements / height);
  const int across = std::min(width, group);
  const int down = std::min(height, group / across);
  const Indices others = except(statement.indices, {*read, *written});
  mapping.rows = {{axis_of(program, {*written}), across, width / across},
                  {axis_of(program, {*read}), down, height / down},
                  {axis_of(program, others)}};
  return mapping;
}

Mapping map_group(Program& program, const Target& target, const Group& group) {
  if (group.statements.size() == 1) {
    if (const auto tiled = map_contraction(program, target, group.statements[0])) return *tiled;
    if (const auto square = map_transposing(program, target, group.statements[0])) return *square;
  }
  return map_rows(program, target, group);
}

std::int64_t local_row_stride(const Program& program, const Group& group, ArrayId local) {
  double elements = 1 / iterations(program, group.rows);
  for (const std::int64_t size : program.arrays[local].shape) elements *= static_cast<double>(size);
  return std::llround(std::min(elements, 0x1p40)) | 1;
}

std::int64_t local_bytes_per_row(const Program& program, const Group& group) {
  std::int64_t bytes = 0;
  for (const ArrayId local : group.locals) {
    const std::int64_t stride = local_row_stride(program, group, local);
    if (stride > 1)
      bytes += round_up(stride * static_cast<std::int64_t>(size_of(program.arrays[local].type)), buffer_alignment);
  }
  return bytes;
}

}  // namespace arrayjit::compiler::gpu
