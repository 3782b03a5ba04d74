#include <fmt/format.h>

#include "compiler/cpu/schedule.hpp"
#include "compiler/print.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// Gives each step a line, or nothing if it has no effect worth one.
struct Describer {
  const Program& program;
  Lengths box;  ///< What the steps so far have narrowed.

  std::string name(std::optional<IndexId> index) const { return program.indices[index.value()].name; }

  std::string operator()(const Split& split) {
    Indices cut = split.order;
    std::erase_if(cut, [&](IndexId index) { return split.sizes.at(index) >= length_in(program, box, index); });
    for (const IndexId index : cut) box[index] = split.sizes.at(index);
    return cut.empty() ? "" : "for each " + print(program, cut, split.sizes);
  }

  std::string operator()(const Pieces& pieces) {
    const IndexId index = pieces.stretch.index;
    box[index] = std::min(pieces.size, length_in(program, box, index));
    return fmt::format("for each {} {} {}", pieces.size, name(index), print(program, pieces.stretch));
  }

  std::string operator()(const Clip& clip) const { return "if anywhere " + print(program, clip.margins); }

  std::string operator()(const UnlessDecided& test) const { return "if any " + print(program, test.is_open); }

  std::string operator()(const Fold& fold) const {
    return fmt::format("fold {}{}[{}]", fold.has_all_terms ? "" : "part of ",
                       name_of(program[fold.reduction].reducer()),
                       print(program, bound_indices(program, fold.reduction)));
  }

  std::string operator()(const Allocate& step) const {
    const language::ArrayDecl& array = program.arrays[step.array];
    if (step.overwrites) return fmt::format("{} overwrites {}", array.name, program.arrays[*step.overwrites].name);
    return fmt::format("allocate {}: {} {}", array.name, array.layout.value().size, name_of(array.type));
  }

  std::string operator()(const Map& map) const {
    std::string line = fmt::format("{} = {}", print(program, map.place), print(program, map.value));
    if (map.width > 1) line += fmt::format(", in vectors of {} {}", map.width, name(map.axis));
    if (map.unrolled > 0) line += ", unrolled from " + name(map.outer[map.outer.size() - map.unrolled]);
    if (map.streams) line += ", past the caches";
    if (!map.ahead.empty()) line += ", prefetching";
    switch (map.kind) {
      case Map::Kind::plain: break;
      case Map::Kind::stencil: return line + fmt::format(", {} {} at a time", Map::stencil_rows, name(map.second));
      case Map::Kind::transposing: return line + ", transposed with " + name(map.second);
      case Map::Kind::interleaving: return line + ", interleaved along " + name(map.second);
      case Map::Kind::wrapping: return line + ", running on into the next " + name(map.second);
      case Map::Kind::scatter: return line + (map.prefetch_distance > 0 ? ", in order; prefetches" : ", in order");
    }
    return line;
  }

  std::string operator()(const RunningMap& step) const {
    const std::string line = fmt::format("{} = {}", print(program, step.place), print(program, step.value));
    return step.width > 1 ? fmt::format("{}, in vectors of {} {}", line, step.width, name(step.axis)) : line;
  }

  std::string operator()(const Accumulate& step) const {
    const RegisterTile& tile = step.tile;
    std::string line = fmt::format("{} takes in {}", print(program, step.place[0]), print(program, step.term));
    if (!tile.axis) return line;
    line += "; registers hold ";
    if (tile.row_axis) line += fmt::format("{} {} by ", tile.rows, name(tile.row_axis));
    line += fmt::format("{} {}", tile.columns * tile.width, name(tile.axis));
    if (tile.width > 1) line += fmt::format(" in vectors of {}", tile.width);
    if (!step.margins.empty()) line += "; only where " + print(program, step.margins);
    if (step.interior) line += "; unmasked away from the borders";
    return step.prefetches || !step.streamed.empty() ? line + "; prefetches" : line;
  }

  std::string operator()(const Merge& merge) const {
    return fmt::format("{} takes in {}", print(program, merge.to[0]), print(program, merge.from[0]));
  }

  void add(const Steps& steps, const std::string& indent, std::vector<std::string>& lines) const {
    for (const Step& step : steps) {
      Describer inner = *this;
      const std::string line = std::visit(inner, step.action);
      if (!line.empty()) lines.push_back(indent + line);
      inner.add(step.body, line.empty() ? indent : indent + "  ", lines);
    }
  }
};

}  // namespace

std::vector<std::string> describe(const Program& program, const Steps& steps) {
  std::vector<std::string> lines;
  Describer{program, {}}.add(steps, "", lines);
  return lines;
}

std::vector<std::string> describe(const Program& program, const Schedule& schedule) {
  Describer describer{program, {}};
  std::vector<std::string> lines;
  for (const auto& [split, pieces] : {std::pair{&schedule.rounds, "rounds"}, {&schedule.groups, "tiles"}}) {
    describer(*split);
    const std::int64_t count = tile_count(program, *split);
    if (count > 1)
      lines.push_back(fmt::format("{} {} of {}", count, pieces, print(program, split->order, split->sizes)));
  }
  describer.add(schedule.steps, "", lines);
  return lines;
}

}  // namespace arrayjit::compiler::cpu
