#include "compiler/order/ordering.hpp"

#include <bit>

#include "compiler/arithmetic.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::order {
namespace {

/// The registers that a block fills, which leaves as many to work in.
constexpr int block_registers = 8;
/// A stream pays if it keeps no more than one key in so many, and what it keeps stays in the cache.
constexpr std::int64_t least_streamed_ratio = 16;
/// A selection pays if it keeps no more than one in so many, of at least so many blocks.
constexpr std::int64_t least_selected_ratio = 4;
constexpr std::int64_t least_selected_blocks = 16;
/// One thread does a selection, and should end within a third of a second.
constexpr std::int64_t most_selected_bytes = std::int64_t{1} << 30;
/// A stream's part is so many times as long as a sort's, since its first keys cost far more than the rest.
constexpr std::int64_t streamed_part_ratio = 16;
/// Keeps the runs few, whatever the extent.
constexpr std::int64_t most_streamed_parts = 4096;

std::int64_t power_of_two_from(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

std::int64_t record_bytes(const Program& program, const Keys& keys) {
  return static_cast<std::int64_t>(size_of(program[keys.key].type)) * (keys.is_paired ? 2 : 1);
}

Block choose_block(const Target& target, DType type, int vectors, std::int64_t extent) {
  Block block{std::max(1, target.vector_bytes / static_cast<int>(size_of(type))), vectors};
  while (block.size() / 2 >= extent && block.size() > 2) (block.vectors > 2 ? block.vectors : block.lanes) /= 2;
  return block;
}

void choose_for_cpu(const Program& program, const Target& target, Ordering& ordering) {
  const Keys& keys = ordering.keys;
  const Window& window = ordering.window;
  const std::int64_t extent = program.indices[keys.index].extent;
  const std::int64_t at_once = records_at_once(program, target, keys);
  ordering.block = choose_block(target, program[keys.key].type, block_registers / ordering.words(), extent);
  ordering.part = extent;
  if (extent > 2 * ordering.block.size() && window.end <= std::min(extent / least_streamed_ratio, at_once / 4)) {
    ordering.method = Ordering::Method::stream;
    ordering.part = std::max(streamed_part_ratio * at_once, power_of_two_from(extent / most_streamed_parts));
  } else if (extent >= least_selected_blocks * ordering.block.size() && window.count <= extent / least_selected_ratio &&
             (extent <= most_selected_bytes / record_bytes(program, keys) || is_ragged(program, keys))) {
    ordering.method = Ordering::Method::select;
  } else {
    ordering.part = at_once;
    // A merge waits for its last step, and twice as much at once takes little longer. It takes twice the code.
    const bool is_long = extent >= least_selected_blocks * ordering.block.size();
    if (is_long && ordering.block.lanes > 1 && target.vector_registers >= 4 * block_registers)
      ordering.block.vectors *= 2;
  }
  if (is_ragged(program, keys) || ordering.part > extent) ordering.part = extent;
}

}  // namespace

std::int64_t Ordering::longest_run() const { return round_up(window.end, granule()); }

int Ordering::merges() const { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(parts - 1))); }

std::int64_t records_at_once(const Program& program, const Target& target, const Keys& keys) {
  // Each thread of a group of 256 then compares four pairs between barriers.
  constexpr int most_in_workgroup = 2048;
  constexpr int records_per_thread = 8;
  const std::int64_t bytes = record_bytes(program, keys);
  // A cache holds the keys and two sides, with room to spare.
  const std::int64_t most = target.workgroups
                                ? std::min<std::int64_t>({target.workgroups->bytes / bytes, most_in_workgroup,
                                                          target.workgroups->threads * records_per_thread})
                                : std::max<std::int64_t>(target.l2_bytes / 4 / bytes, 256);
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most)));
}

bool is_ragged(const Program& program, const Keys& keys) {
  return reads_arrays(program, keys.limit) && !program.free_indices(keys.limit).empty();
}

Ordering choose_ordering(Program& program, const Target& target, const std::string& name, const Keys& keys,
                         const Window& window) {
  Ordering ordering{keys, window};
  const std::int64_t extent = program.indices[keys.index].extent;
  if (target.workgroups) {
    ordering.part = std::min(records_at_once(program, target, keys), power_of_two_from(extent));
  } else {
    choose_for_cpu(program, target, ordering);
  }
  ordering.parts = divide_up(extent, ordering.part);

  Shape shape{ordering.words()};
  for (const IndexId row : keys.rows) shape.push_back(program.indices[row].extent);
  if (ordering.parts > 1) {
    ordering.window = {program.integer(0), window.end, window.end};
    shape[0] *= 2;
    shape.push_back(ordering.parts * ordering.slot() + ordering.granule());  // A merge looks past the end of a run.
  } else {
    // The statement that stands for an ordering writes one element, and must not seem to define the whole.
    shape.push_back(iterations(program, keys.rows) == 1 ? window.count + 1 : window.count);
  }
  ordering.result = program.arrays.add({name, Role::tmp, program[keys.key].type, std::move(shape), MemoryMode::local});
  return ordering;
}

}  // namespace arrayjit::compiler::order
