#include "compiler/order/schedule.hpp"

#include <fmt/format.h>

#include <bit>

#include "compiler/arithmetic.hpp"
#include "compiler/cpu/choose.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::order {
namespace {

/// Long enough to repay a look at each row, and short enough for the keys of a few to stay in L1.
constexpr std::int64_t keys_in_chunk = 1024;
/// A chunk is computed whole, and a row whose length varies may be far shorter.
constexpr std::int64_t keys_in_varying_chunk = 64;
/// Rows that share an operand repay fetching and packing it.
constexpr std::int64_t rows_for_sharing = 48;
/// About 10 µs, which repays handing a group to a thread.
constexpr double least_group_work = 200'000;
/// A group should end within a third of a second.
constexpr double most_group_work = 4e9;
/// About what ordering costs for each key, in the same operations.
constexpr double work_of_ordering = 40;

/// Whether some load is shared by the values of `row`, or runs along them.
bool gains_from_tiles(const Program& program, const Keys& keys, IndexId row) {
  return std::ranges::any_of(loads_in(program, keys.key), [&](ExprId load) {
    return program.depends_on(load, keys.index) &&
           (!program.depends_on(load, row) || finest_index(program, load) == row);
  });
}

std::int64_t rows_in_group(const Program& program, const Target& target, const Ordering& ordering, std::int64_t held) {
  const Keys& keys = ordering.keys;
  if (keys.rows.empty() || is_ragged(program, keys)) return 1;
  const auto bytes = static_cast<double>(held) * static_cast<double>(size_of(program[keys.key].type));
  const double work = static_cast<double>(ordering.part) * (cost_of(program, keys.key) + work_of_ordering);
  double rows = std::min(least_group_work / work, static_cast<double>(target.l1_bytes) / 2 / bytes);
  if (gains_from_tiles(program, keys, keys.rows.back())) {
    const double for_each_processor =
        iterations(program, keys.rows) * static_cast<double>(ordering.parts) / target.processors;
    const double wanted = program.contains_reduction(keys.key) ? rows_for_sharing : target.most_lanes();
    rows = std::max(rows, std::min({wanted, std::ceil(for_each_processor), most_group_work / work,
                                    static_cast<double>(target.l3_bytes) / 4 / bytes}));
  }
  auto whole = std::max<std::int64_t>(static_cast<std::int64_t>(rows), 1);
  if (whole > target.most_lanes()) whole -= whole % target.most_lanes();
  return std::min(whole, program.indices[keys.rows.back()].extent);
}

std::vector<std::string> describe_parts(const Ordering& ordering, std::int64_t rows) {
  std::vector lines{fmt::format("a group for each {} {} by {} keys", rows, rows == 1 ? "row" : "rows", ordering.part)};
  if (ordering.keys.is_paired) lines[0] += ", paired with their positions";
  if (ordering.parts > 1) {
    lines.push_back(fmt::format("{} more launches merge {} parts, as far as rank {}", ordering.merges(), ordering.parts,
                                ordering.window.end - 1));
  }
  return lines;
}

}  // namespace

CpuSchedule schedule_for_cpu(Program& program, const Target& target, const Ordering& ordering) {
  const Keys& keys = ordering.keys;
  const bool is_short = is_ragged(program, keys) && !program.contains_reduction(keys.key);
  const std::int64_t chunk = std::min(is_short ? keys_in_varying_chunk : keys_in_chunk, ordering.part);
  const bool streams = ordering.method == Ordering::Method::stream;
  const std::int64_t rows =
      rows_in_group(program, target, ordering, streams ? chunk + 2 * ordering.window.end : ordering.part);

  const Statement statement = define_intermediate(program, "keys", joined(keys.rows, {keys.index}), keys.key);
  Lengths box{{keys.index, chunk}};
  Shape shape;
  for (const IndexId row : keys.rows) shape.push_back(box[row] = row == keys.rows.back() ? rows : 1);
  shape.push_back(ordering.method == Ordering::Method::sort ? ordering.part : chunk);
  cpu::lay_out_in_scratch(program, target, statement.target, shape, keys.rows.size(), false);
  CpuSchedule schedule{ordering, rows, chunk, statement.target, cpu::steps_for_tile(program, target, statement, box)};
  if (ordering.method == Ordering::Method::select) {
    for (auto& side : box) side.second = 1;
    schedule.steps_for_one = cpu::steps_for_tile(program, target, statement, box);
  }
  return schedule;
}

GpuSchedule schedule_for_gpu(const Program& program, const Target& target, const Ordering& ordering) {
  constexpr unsigned most_threads = 256;
  const auto most = std::bit_floor(std::min<unsigned>(most_threads, target.workgroups->threads));
  const std::int64_t records =
      std::clamp<std::int64_t>(2 * std::int64_t{most}, ordering.part, records_at_once(program, target, ordering.keys));
  const std::int64_t rows = ordering.parts > 1 ? 1 : records / ordering.part;
  return {ordering, rows, static_cast<int>(std::min<std::int64_t>(most, records / 2))};
}

std::vector<std::string> describe(const Program& program, const CpuSchedule& schedule) {
  const Ordering& ordering = schedule.ordering;
  std::vector<std::string> lines = describe_parts(ordering, schedule.rows);
  lines.push_back(fmt::format("for each chunk of {} keys", schedule.chunk));
  for (const std::string& line : cpu::describe(program, schedule.steps)) lines.push_back("  " + line);
  if (ordering.method == Ordering::Method::stream)
    lines.push_back(fmt::format("  keep those that may be among the lowest {}", ordering.window.end));
  if (ordering.method == Ordering::Method::select)
    lines.emplace_back("  keep those that a sample puts near the ranks in use");
  lines.push_back(
      fmt::format("merge sort, from blocks of {} by {} lanes", ordering.block.vectors, ordering.block.lanes));
  return lines;
}

std::vector<std::string> describe(const Program& /*program*/, const GpuSchedule& schedule) {
  std::vector<std::string> lines = describe_parts(schedule.ordering, schedule.rows);
  lines.push_back(fmt::format("bitonic sort in workgroup memory, by {} threads", schedule.threads));
  return lines;
}

}  // namespace arrayjit::compiler::order
