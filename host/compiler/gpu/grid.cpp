#include "compiler/gpu/grid.hpp"

#include <fmt/format.h>

#include "compiler/arithmetic.hpp"
#include "compiler/print.hpp"

namespace arrayjit::compiler::gpu {
namespace {

/// Plenty to balance the load, and within every vendor's limit on a launch. Beyond it, a group takes several tiles.
constexpr std::int64_t most_groups_per_processor = 1024;

std::string describe(const Program& program, const Mapping& mapping, std::int64_t tiles) {
  std::vector<std::string> sides;
  for (auto cut = mapping.rows.rbegin(); cut != mapping.rows.rend(); ++cut) {
    if (cut->tile() > 1) sides.push_back(fmt::format("{} ({})", cut->tile(), print(program, cut->axis.indices)));
  }
  const std::string shape = sides.empty() ? "" : fmt::format(" of {}", fmt::join(sides, " by "));
  return fmt::format("{} tile{}{}, for a group of {}", tiles, tiles == 1 ? "" : "s", shape, mapping.threads());
}

}  // namespace

Team team_of(const Mapping& mapping) {
  return {mapping.team, mapping.team_is_neighbours ? 1 : mapping.threads() / mapping.team};
}

std::int64_t for_each_tile(Workgroup& group, const Mapping& mapping, const std::function<void(const Layout&)>& body) {
  ir::Builder& builder = group.frame.builder;
  std::int64_t tiles = 1;
  for (const Cut& cut : mapping.rows) tiles *= divide_up(cut.axis.extent, cut.tile());
  group.frame.note(describe(group.frame.program, mapping, tiles));

  const auto emit_tile = [&](ir::Value number) {
    Layout layout;
    std::int64_t tile_stride = 1;
    int thread_stride = mapping.team_is_neighbours ? mapping.team : 1;
    for (const Cut& cut : mapping.rows) {
      const std::int64_t pieces = divide_up(cut.axis.extent, cut.tile());
      const ir::Value start = digit_of(number, tiles, tile_stride, pieces) * cut.tile();
      layout.push_back({cut, start, group.member({cut.threads, thread_stride})});
      tile_stride *= pieces;
      thread_stride *= cut.threads;
    }
    builder.phase([&] { body(layout); });
  };
  const ir::Value first = builder.pure(AJ_OP_GROUP, {DType::i64}, {});
  const std::int64_t groups = std::min(tiles, most_groups_per_processor * group.frame.target.processors);
  if (groups == tiles) {
    emit_tile(first);
  } else {
    builder.loop(first, builder.index(tiles), groups, emit_tile);
  }
  return groups;
}

}  // namespace arrayjit::compiler::gpu
