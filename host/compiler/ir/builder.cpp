#include "compiler/ir/builder.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <stdexcept>

#include "arrayjit/error.hpp"
#include "core/types.hpp"

namespace arrayjit::ir {
namespace {

aj_type abi_type(DType type) {
  switch (type) {
    case DType::boolean: return AJ_BOOL;
    case DType::i8: return AJ_I8;
    case DType::i16: return AJ_I16;
    case DType::i32: return AJ_I32;
    case DType::i64: return AJ_I64;
    case DType::u8: return AJ_U8;
    case DType::u16: return AJ_U16;
    case DType::u32: return AJ_U32;
    case DType::u64: return AJ_U64;
    case DType::f32: return AJ_F32;
    case DType::f64: return AJ_F64;
    default: throw std::logic_error("narrow floats reach kernels only as their bits");
  }
}

bool gives_nothing(aj_op op) {
  return (op >= AJ_OP_END_LOOP && op <= AJ_OP_END_IF) || op == AJ_OP_PREFETCH || op == AJ_OP_BARRIER ||
         op == AJ_OP_BREAK_IF;
}

bool has_effect(aj_op op) {
  return gives_nothing(op) || op == AJ_OP_LOOP || op == AJ_OP_STORE || op == AJ_OP_SET || op == AJ_OP_ATOMIC_ADD ||
         op == AJ_OP_ATOMIC_SWAP_IF || op == AJ_OP_STREAM;
}

/// A backend's compiler would take many minutes over more.
constexpr std::size_t most_instructions = 250'000;

constexpr Type no_type{DType::boolean};

/// The depth of a value whose loop or branch has ended.
constexpr int out_of_scope = -1;

}  // namespace

Type Value::type() const { return builder_->nodes_[id_].instruction.type; }

int Value::depth() const { return builder_->nodes_[id_].depth; }

std::optional<std::int64_t> Value::constant() const {
  const Builder::Instruction& instruction = builder_->nodes_[id_].instruction;
  return instruction.op == AJ_OP_CONSTANT ? std::optional(instruction.imm) : std::nullopt;
}

Value Value::operand_of(aj_op op) const {
  const Builder::Instruction& instruction = builder_->nodes_[id_].instruction;
  return instruction.op == op ? Value(builder_, instruction.operands[0]) : Value{};
}

bool Value::counts_from(Value first, std::int64_t step) const {
  const Builder::Instruction& instruction = builder_->nodes_[id_].instruction;
  return instruction.op == AJ_OP_LOOP && instruction.operands[0] == first.id_ && instruction.imm == step;
}

std::size_t Builder::Hash::operator()(const Instruction& instruction) const {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  const auto& [op, type, operands, imm] = instruction;
  std::uint64_t hash = imm * odd + (op << 16 | static_cast<int>(type.element) << 8 | type.lanes);
  for (const std::uint32_t operand : operands) hash = hash * odd + operand;
  return hash ^ hash >> 32;
}

Builder::Builder() { open_block(BlockKind::phase); }

Builder::Instruction Builder::make(aj_op op, Type type, std::initializer_list<Value> operands, std::int64_t imm) {
  Instruction instruction{op, type, {}, imm};
  instruction.operands.fill(AJ_NO_OPERAND);
  std::transform(operands.begin(), operands.end(), instruction.operands.begin(), [](Value operand) {
    if (operand && operand.depth() == out_of_scope) throw std::logic_error("a value is used after its loop or branch");
    return operand.id();
  });
  return instruction;
}

Value Builder::place(const Instruction& instruction, int depth) {
  if (nodes_.size() == most_instructions) {
    throw Error("its kernel would have more than " + std::to_string(most_instructions) +
                " instructions; split it into several statements, or nest fewer reductions");
  }
  const auto id = static_cast<std::uint32_t>(nodes_.size());
  nodes_.push_back({instruction, depth});
  blocks_[depth].order.push_back(id);
  return {this, id};
}

Value Builder::once(const Instruction& key, const auto& make_at) {
  int lowest = 0;
  bool has_operands = false;
  for (const std::uint32_t operand : key.operands) {
    if (operand == AJ_NO_OPERAND) continue;
    has_operands = true;
    lowest = std::max(lowest, nodes_[operand].depth);
  }

  // Nothing leaves a branch, which may be what makes it safe, and no read leaves its phase. What is already known
  // outside a branch may still be used in it.
  int home = has_operands ? -1 : 0;
  int reach = has_operands ? depth() : 0;
  for (;; --reach) {
    const BlockKind kind = blocks_[reach].kind;
    const bool reads = key.op == AJ_OP_LOAD || key.op == AJ_OP_GATHER;
    const bool is_last = reach == lowest || (reads && kind == BlockKind::phase);
    if (home < 0 && (is_last || kind == BlockKind::branch)) home = reach;
    if (is_last) break;
  }
  Known& known = known_[key];
  if (known.depth < reach || known.depth > depth() || blocks_[known.depth].serial != known.serial) {
    known = {make_at(home).id(), home, blocks_[home].serial};
  }
  return {this, known.id};
}

Value Builder::pure(aj_op op, Type type, std::initializer_list<Value> operands, std::int64_t imm) {
  const Instruction instruction = make(op, type, operands, imm);
  return once(instruction, [&](int home) { return place(instruction, home); });
}

Value Builder::expand(int name, std::initializer_list<Value> operands, const std::function<Value()>& body) {
  // No instruction has the operation zero.
  return once(make(aj_op{}, no_type, operands, name), [&](int home) {
    // The blocks inside join `home` only as they close, so whatever is emitted while they are set aside precedes them.
    std::vector<Block> inner;
    std::move(blocks_.begin() + home + 1, blocks_.end(), std::back_inserter(inner));
    blocks_.erase(blocks_.begin() + home + 1, blocks_.end());
    const Value result = body();
    std::move(inner.begin(), inner.end(), std::back_inserter(blocks_));
    return result;
  });
}

Value Builder::effect(aj_op op, Type type, std::initializer_list<Value> operands, std::int64_t imm) {
  return place(make(op, type, operands, imm), depth());
}

Value Builder::bits(Type type, std::uint64_t pattern) {
  const auto unused = 64 - 8 * size_of(type.element);
  const std::uint64_t high = pattern << unused;
  const bool extends_sign = is_signed_integer(type.element);
  return pure(AJ_OP_CONSTANT, type, {},
              extends_sign ? static_cast<std::int64_t>(high) >> unused : static_cast<std::int64_t>(high >> unused));
}

Value Builder::integer(Type type, std::int64_t value) {
  if (is_float(type.element)) return real(type, static_cast<double>(value));
  if (type.is_condition() && value != 0) value = type.is_mask ? -1 : 1;
  return bits(type, static_cast<std::uint64_t>(value));
}

Value Builder::real(Type type, double value) {
  if (!is_float(type.element)) throw std::logic_error("a float constant needs a float type");
  return bits(type, type.element == DType::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                               : std::bit_cast<std::uint64_t>(value));
}

Value Builder::shuffle(Value first, Value second, std::span<const std::uint8_t> lanes) {
  const auto at = std::search(lane_table_.begin(), lane_table_.end(), lanes.begin(), lanes.end()) - lane_table_.begin();
  if (at == std::ssize(lane_table_)) lane_table_.insert(lane_table_.end(), lanes.begin(), lanes.end());
  return pure(AJ_OP_SHUFFLE, first.type(), {first, second}, at);
}

void Builder::close_block() {
  const std::vector<std::uint32_t> order = std::move(blocks_.back().order);
  const bool is_scope = blocks_.back().kind != BlockKind::phase;
  blocks_.pop_back();
  for (const std::uint32_t id : order) {
    if (int& own = nodes_[id].depth; own != out_of_scope) own = is_scope ? out_of_scope : depth();
  }
  blocks_.back().order.insert(blocks_.back().order.end(), order.begin(), order.end());
}

void Builder::loop(Value begin, Value end, std::int64_t step, const std::function<void(Value)>& body) {
  const auto first = begin.constant();
  const auto last = end.constant();
  if (first && last && (*last <= *first || *last - *first <= step)) {
    if (*last > *first) body(begin);
    return;
  }
  open_block(BlockKind::loop);
  body(effect(AJ_OP_LOOP, {DType::i64}, {begin, end}, step));
  effect(AJ_OP_END_LOOP, no_type, {});
  close_block();
}

void Builder::branch(Value condition, const Body& then, const Body& otherwise) {
  if (const auto known = condition.constant()) {
    if (const Body& taken = *known != 0 ? then : otherwise) taken();
    return;
  }
  open_block(BlockKind::branch);
  effect(AJ_OP_IF, no_type, {condition});
  then();
  if (otherwise) {
    blocks_.back().serial = ++serials_;
    effect(AJ_OP_ELSE, no_type, {});
    otherwise();
  }
  effect(AJ_OP_END_IF, no_type, {});
  close_block();
}

void Builder::rarely(Value condition, const Body& then) {
  const std::size_t test = nodes_.size();
  branch(condition, then);
  if (!condition.constant()) nodes_[test].instruction.imm = 1;
}

void Builder::phase(const Body& body) {
  open_block(BlockKind::phase);
  body();
  close_block();
}

Value Builder::read(Value buffer, Value offset, int lanes, Value guard) {
  return pure(AJ_OP_LOAD, {buffer.type().element, lanes}, {buffer, offset, guard});
}

Value Builder::load(Value buffer, Value offset, int lanes, Value guard) {
  return effect(AJ_OP_LOAD, {buffer.type().element, lanes}, {buffer, offset, guard});
}

Value Builder::gather(Value buffer, Value offset, Value positions, bool is_stable) {
  const Type type{buffer.type().element, positions.type().lanes};
  return is_stable ? pure(AJ_OP_GATHER, type, {buffer, offset, positions})
                   : effect(AJ_OP_GATHER, type, {buffer, offset, positions});
}

void Builder::store(Value buffer, Value offset, Value value, Value guard) {
  effect(AJ_OP_STORE, value.type(), {buffer, offset, value, guard});
}

void Builder::stream(Value buffer, Value offset, Value value) {
  effect(AJ_OP_STREAM, value.type(), {buffer, offset, value});
}

void Builder::prefetch(Value buffer, Value offset) { effect(AJ_OP_PREFETCH, no_type, {buffer, offset}); }

Value Builder::workgroup_buffer(DType element, std::int64_t count) {
  return place(make(AJ_OP_WORKGROUP_BUFFER, {element}, {}, count), 0);
}

void Builder::barrier() { effect(AJ_OP_BARRIER, no_type, {}); }

void Builder::break_if(Value condition) { effect(AJ_OP_BREAK_IF, no_type, {condition}); }

Value Builder::variable(Value initial) { return effect(AJ_OP_VARIABLE, initial.type(), {initial}); }

Value Builder::get(Value variable) { return effect(AJ_OP_GET, variable.type(), {variable}); }

void Builder::set(Value variable, Value value) { effect(AJ_OP_SET, variable.type(), {variable, value}); }

std::vector<bool> Builder::find_needed() const {
  std::vector<bool> needed(nodes_.size());
  for (std::size_t id = nodes_.size(); id-- > 0;) {
    const Instruction& instruction = nodes_[id].instruction;
    if (!needed[id] && !has_effect(instruction.op)) continue;
    needed[id] = true;
    for (const std::uint32_t operand : instruction.operands) {
      if (operand != AJ_NO_OPERAND) needed[operand] = true;
    }
  }
  return needed;
}

Kernel Builder::finish(std::string hint) const {
  const std::vector<bool> needed = find_needed();
  Kernel kernel{.hint = std::move(hint), .instructions = {}, .lane_table = lane_table_};
  std::vector<std::uint32_t> position(nodes_.size(), AJ_NO_OPERAND);
  for (const std::uint32_t id : blocks_.front().order) {
    if (!needed[id]) continue;
    const auto& [op, type, operands, imm] = nodes_[id].instruction;
    aj_instruction flat{};
    flat.op = static_cast<std::uint16_t>(op);
    flat.type = static_cast<std::uint8_t>(gives_nothing(op) ? AJ_VOID : abi_type(type.element));
    flat.lanes = static_cast<std::uint8_t>(type.lanes);
    flat.imm = imm;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      flat.operands[i] = operands[i] == AJ_NO_OPERAND ? AJ_NO_OPERAND : position[operands[i]];
    }
    position[id] = static_cast<std::uint32_t>(kernel.instructions.size());
    kernel.instructions.push_back(flat);
  }
  return kernel;
}

}  // namespace arrayjit::ir
