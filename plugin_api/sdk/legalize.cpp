#include "sdk/legalize.hpp"

#include <algorithm>
#include <initializer_list>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

namespace arrayjit::sdk {
namespace {

using Lanes = std::vector<std::uint8_t>;

bool accesses_memory(const aj_instruction& instruction) {
  return instruction.op == AJ_OP_LOAD || instruction.op == AJ_OP_STORE || instruction.op == AJ_OP_STREAM;
}

Lanes consecutive(int first, int count) {
  Lanes lanes(count);
  std::iota(lanes.begin(), lanes.end(), first);
  return lanes;
}

/// Appends instructions to a body.
class Writer {
public:
  Body body;

  Id add(const aj_instruction& instruction) {
    body.instructions.push_back(instruction);
    return static_cast<Id>(body.instructions.size() - 1);
  }

  Id add(aj_op op, Shape shape, std::initializer_list<Id> operands, std::int64_t imm = 0) {
    aj_instruction made{static_cast<std::uint16_t>(op), shape.type, static_cast<std::uint8_t>(shape.lanes), {}, 0, imm};
    std::fill(std::copy(operands.begin(), operands.end(), made.operands), std::end(made.operands), AJ_NO_OPERAND);
    return add(made);
  }

  Id plus(Id value, int amount) {
    if (amount == 0) return value;
    const Shape shape = body.shape(value);
    return add(AJ_OP_ADD, shape, {value, add(AJ_OP_CONSTANT, shape, {}, amount)});
  }

  Id shuffle(Id first, Id second, const Lanes& lanes) {
    const std::int64_t at = std::ssize(body.lane_table);
    body.lane_table.insert(body.lane_table.end(), lanes.begin(), lanes.end());
    return add(AJ_OP_SHUFFLE, {body[first].type, static_cast<int>(lanes.size())}, {first, second}, at);
  }

  Id slice(Id vector, int first, int count) {
    if (count == body[vector].lanes) return vector;
    if (count == 1) return add(AJ_OP_EXTRACT, {body[vector].type}, {vector}, first);
    return shuffle(vector, vector, consecutive(first, count));
  }
};

/// One lane of an integer or a mask, if it is made from constants as the masks of tails are: `IOTA + 8 < 11`.
std::optional<std::int64_t> known_lane(const Body& body, Id id, int lane, int depth = 0) {
  constexpr int deepest = 6;  // Keeps the search from growing with the kernel. Giving up costs only speed.
  const aj_instruction& instruction = body[id];
  if ((instruction.type != AJ_I32 && instruction.type != AJ_I64) || depth > deepest) return {};
  const auto wrap = [&](std::uint64_t bits) {
    return instruction.type == AJ_I32 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
  };
  if (instruction.op == AJ_OP_CONSTANT) return wrap(instruction.imm);
  if (instruction.op == AJ_OP_IOTA) return lane;
  const auto operand = [&](int which) -> std::optional<std::int64_t> {
    if (instruction.operands[which] == AJ_NO_OPERAND) return {};
    return known_lane(body, instruction.operands[which], lane, depth + 1);
  };
  const auto a = operand(0);
  if (a && (instruction.op == AJ_OP_CONVERT || instruction.op == AJ_OP_BROADCAST)) return wrap(*a);
  const auto b = operand(1);
  if (!a || !b) return {};
  switch (instruction.op) {
    case AJ_OP_ADD: return wrap(static_cast<std::uint64_t>(*a) + static_cast<std::uint64_t>(*b));
    case AJ_OP_AND: return *a & *b;
    case AJ_OP_LT: return *a < *b ? -1 : 0;
    case AJ_OP_LE: return *a <= *b ? -1 : 0;
    default: return {};
  }
}

/// Writes a store under a constant mask as the fewest aligned pieces. False, with nothing written, for any other.
bool unmask_store(Writer& out, const aj_instruction& store) {
  const auto [buffer, offset, value, guard] = store.operands;
  std::vector<bool> stored;
  for (int lane = 0; lane < store.lanes; ++lane) {
    const auto known = known_lane(out.body, guard, lane);
    if (!known) return false;
    stored.push_back(*known != 0);
  }
  for (int count = store.lanes; count > 0; count /= 2) {
    for (int first = 0; first < store.lanes; first += count) {
      if (std::count(stored.begin() + first, stored.begin() + first + count, true) < count) continue;
      std::fill_n(stored.begin() + first, count, false);
      out.add(AJ_OP_STORE, {store.type, count}, {buffer, out.plus(offset, first), out.slice(value, first, count)});
    }
  }
  return true;
}

Id simplify_instruction(Writer& out, aj_instruction instruction) {
  const Shape shape = shape_of(instruction);
  if (instruction.op == AJ_OP_CONVERT && shape.lanes > 1) {
    Id& source = instruction.operands[0];
    const Shape from = out.body.shape(source);
    const auto is_word = [](Shape side) { return side.type == AJ_I32 || side.type == AJ_U32; };
    if (std::min(from.element_bytes(), shape.element_bytes()) < 4 && !is_word(from) && !is_word(shape)) {
      source = out.add(AJ_OP_CONVERT, {AJ_I32, shape.lanes}, {source});
    }
  }
  if (accesses_memory(instruction)) {
    Id& guard = instruction.operands[guard_operand(instruction)];
    if (guard != AJ_NO_OPERAND && out.body[guard].lanes > 1) {
      if (instruction.op == AJ_OP_STORE && unmask_store(out, instruction)) return AJ_NO_OPERAND;
      if (out.body.shape(guard) != mask_for(shape)) guard = out.add(AJ_OP_CONVERT, mask_for(shape), {guard});
    }
  }
  return out.add(instruction);
}

Body simplify(const aj_kernel& kernel) {
  Writer out;
  std::vector<Id> moved;
  for (aj_instruction instruction : std::span(kernel.instructions, kernel.instruction_count)) {
    for (Id& operand : instruction.operands) {
      if (operand != AJ_NO_OPERAND) operand = moved.at(operand);
    }
    if (instruction.op == AJ_OP_SHUFFLE) {
      const std::uint8_t* lanes = kernel.lane_table + instruction.imm;
      moved.push_back(
          out.shuffle(instruction.operands[0], instruction.operands[1], {lanes, lanes + instruction.lanes}));
    } else {
      moved.push_back(simplify_instruction(out, instruction));
    }
  }
  return std::move(out.body);
}

/// Halves each vector that is wider than a register.
class Splitter {
public:
  Splitter(const Body& in, int vector_bytes) : in_(in), vector_bytes_(vector_bytes) {}

  bool is_wide(const aj_instruction& instruction) const {
    return instruction.lanes > 1 && shape_of(instruction).bytes() > vector_bytes_;
  }

  Body run() && {
    for (const aj_instruction& instruction : in_.instructions) parts_.push_back(rewrite(instruction));
    return std::move(out_.body);
  }

private:
  /// What a value became: one value, or its low and high halves.
  using Parts = std::vector<Id>;

  Parts rewrite(aj_instruction instruction) {
    if (instruction.op == AJ_OP_SHUFFLE) return shuffle(instruction);
    const auto has_halves = [&](Id operand) { return operand != AJ_NO_OPERAND && parts_[operand].size() == 2; };
    if (is_wide(instruction) || std::any_of(instruction.operands, std::end(instruction.operands), has_halves)) {
      return split(instruction);
    }
    for (Id& operand : instruction.operands) {
      if (operand != AJ_NO_OPERAND) operand = parts_[operand].front();
    }
    return {out_.add(instruction)};
  }

  Parts split(const aj_instruction& instruction) {
    const Shape shape = shape_of(instruction);
    if (instruction.op == AJ_OP_ANY) {
      const Parts& mask = parts_[instruction.operands[0]];
      return {out_.add(AJ_OP_ANY, shape, {out_.add(AJ_OP_OR, out_.body.shape(mask[0]), {mask[0], mask[1]})})};
    }
    if (instruction.op == AJ_OP_EXTRACT || instruction.op == AJ_OP_INSERT) {
      Parts vector = parts_[instruction.operands[0]];
      const Shape part_shape = out_.body.shape(vector[0]);
      Id& part = vector.at(instruction.imm / part_shape.lanes);
      const std::int64_t lane = instruction.imm % part_shape.lanes;
      if (instruction.op == AJ_OP_EXTRACT) return {out_.add(AJ_OP_EXTRACT, shape, {part}, lane)};
      part = out_.add(AJ_OP_INSERT, part_shape, {part, parts_[instruction.operands[1]].front()}, lane);
      return vector;
    }
    Parts halves = {half(instruction, 0), half(instruction, 1)};
    if (is_wide(instruction) || (accesses_memory(instruction) && instruction.op != AJ_OP_LOAD)) return halves;
    return {out_.shuffle(halves[0], halves[1], consecutive(0, shape.lanes))};
  }

  /// The low or high half of an instruction whose lanes are independent.
  Id half(aj_instruction instruction, int which) {
    instruction.lanes /= 2;
    const int first = which * instruction.lanes;
    for (Id& operand : instruction.operands) {
      if (operand == AJ_NO_OPERAND) continue;
      const Parts& parts = parts_[operand];
      if (parts.size() == 2) {
        operand = parts[which];
      } else {
        operand = in_[operand].lanes == 1 ? parts[0] : out_.slice(parts[0], first, instruction.lanes);
      }
    }
    if (accesses_memory(instruction)) instruction.operands[1] = out_.plus(instruction.operands[1], first);
    const Id made = out_.add(instruction);
    return instruction.op == AJ_OP_IOTA ? out_.plus(made, first) : made;
  }

  Parts shuffle(const aj_instruction& instruction) {
    Parts sources = parts_[instruction.operands[0]];
    for (const Id part : parts_[instruction.operands[1]]) sources.push_back(part);
    const auto lanes = std::span(in_.lane_table).subspan(instruction.imm, instruction.lanes);
    if (!is_wide(instruction)) return {gather(sources, lanes)};
    return {gather(sources, lanes.first(lanes.size() / 2)), gather(sources, lanes.last(lanes.size() / 2))};
  }

  /// Lanes of two or four vectors laid end to end, in one shuffle if they come from no more than two.
  Id gather(const Parts& sources, std::span<const std::uint8_t> lanes) {
    const int width = out_.body[sources[0]].lanes;
    Parts used;
    Lanes renumbered;
    for (const int lane : lanes) {
      const Id source = sources.at(lane / width);
      const auto place = std::find(used.begin(), used.end(), source) - used.begin();
      if (place == std::ssize(used)) used.push_back(source);
      renumbered.push_back(place * width + lane % width);
    }
    if (used.size() <= 2) return out_.shuffle(used.front(), used.back(), renumbered);

    Lanes within_pair;
    Lanes merged;
    for (const int lane : lanes) {
      within_pair.push_back(lane % (2 * width));
      merged.push_back(merged.size() + (lane < 2 * width ? 0 : lanes.size()));
    }
    const Id low = out_.shuffle(sources[0], sources[1], within_pair);
    return out_.shuffle(low, out_.shuffle(sources[2], sources[3], within_pair), merged);
  }

  const Body& in_;
  int vector_bytes_;
  Writer out_;
  std::vector<Parts> parts_;  ///< For each instruction of `in_`.
};

}  // namespace

Body legalize(const aj_kernel& kernel, int vector_bytes) {
  Body body = simplify(kernel);
  for (;;) {
    Splitter splitter(body, vector_bytes);
    const auto is_wide = [&](const aj_instruction& instruction) { return splitter.is_wide(instruction); };
    if (std::none_of(body.instructions.begin(), body.instructions.end(), is_wide)) return body;
    if (vector_bytes == 0) throw std::runtime_error("a kernel has vectors, and this target has none");
    body = std::move(splitter).run();
  }
}

}  // namespace arrayjit::sdk
