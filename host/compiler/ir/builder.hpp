#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "arrayjit/dtype.hpp"
#include "compiler/ir/kernel.hpp"

namespace arrayjit::ir {

/// The type of a value. A vector of booleans is a mask: signed integers that are 0 or -1.
struct Type {
  DType element;
  int lanes = 1;
  bool is_mask = false;

  bool is_condition() const { return is_mask || element == DType::boolean; }
  Type with_element(DType other) const { return {other, lanes}; }
  auto operator<=>(const Type&) const = default;
};

class Builder;

/// The result of an instruction. `value.hpp` has the operators that make more of them.
class Value {
public:
  Value() = default;

  explicit operator bool() const { return builder_ != nullptr; }
  Builder& builder() const { return *builder_; }
  Type type() const;
  /// The bits of a constant, with signed integers extended.
  std::optional<std::int64_t> constant() const;
  /// Its first operand, if it is the result of that operation. Else empty.
  Value operand_of(aj_op op) const;
  /// Whether it is the counter of a loop with that first value and step.
  bool counts_from(Value first, std::int64_t step) const;
  /// How many blocks are around it. Summing the shallowest terms first lets partial sums leave inner loops.
  int depth() const;
  std::uint32_t id() const { return id_; }

private:
  friend class Builder;
  Value(Builder* builder, std::uint32_t id) : builder_(builder), id_(id) {}

  Builder* builder_ = nullptr;
  std::uint32_t id_ = AJ_NO_OPERAND;
};

/// Makes one kernel. A pure instruction is made once, outside every loop that it does not vary in, so neither
/// schedules nor plugins have to look for common or invariant expressions.
class Builder {
public:
  using Body = std::function<void()>;

  Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// An instruction without effects. Absent operands are empty values.
  Value pure(aj_op op, Type type, std::initializer_list<Value> operands, std::int64_t imm = 0);
  /// What `body` gives, made once and in the place where a pure instruction would be, even if it branches or loops. It
  /// must depend only on `name` and the operands, be safe for any of them, and leave memory alone.
  Value expand(int name, std::initializer_list<Value> operands, const std::function<Value()>& body);
  /// An instruction that stays where it is made.
  Value effect(aj_op op, Type type, std::initializer_list<Value> operands, std::int64_t imm = 0);

  Value bits(Type type, std::uint64_t pattern);
  /// A number of any type, or a condition that is true unless `value` is zero.
  Value integer(Type type, std::int64_t value);
  Value real(Type type, double value);
  Value index(std::int64_t value) { return integer({DType::i64}, value); }
  Value shuffle(Value first, Value second, std::span<const std::uint8_t> lanes);

  /// Emits `body` for each value from `begin`, in steps, below `end`. One known to run once is emitted in line.
  void loop(Value begin, Value end, std::int64_t step, const std::function<void(Value)>& body);
  void branch(Value condition, const Body& then, const Body& otherwise = {});
  /// A branch that is seldom taken.
  void rarely(Value condition, const Body& then);
  /// Emits `body`, promising that no store in it changes what a later `read` in it gives. Its values outlive it,
  /// unlike those of a loop or a branch.
  void phase(const Body& body);

  /// A load that is pure within the innermost phase.
  Value read(Value buffer, Value offset, int lanes, Value guard = {});
  Value load(Value buffer, Value offset, int lanes, Value guard = {});
  /// As `read` if it `is_stable`, and else as `load`.
  Value gather(Value buffer, Value offset, Value positions, bool is_stable);
  void store(Value buffer, Value offset, Value value, Value guard = {});
  void stream(Value buffer, Value offset, Value value);
  void prefetch(Value buffer, Value offset);

  /// A new one at each call.
  Value workgroup_buffer(DType element, std::int64_t count);
  void barrier();
  void break_if(Value condition);

  Value variable(Value initial);
  Value get(Value variable);
  void set(Value variable, Value value);

  /// The kernel, without the instructions that nothing needs. The caller fills in what it takes from a launch.
  Kernel finish(std::string hint) const;

private:
  friend class Value;
  using Operands = std::array<std::uint32_t, 4>;

  struct Instruction {
    aj_op op;
    Type type;
    Operands operands;
    std::int64_t imm;
    bool operator==(const Instruction&) const = default;
  };

  struct Hash {
    std::size_t operator()(const Instruction& instruction) const;
  };

  struct Node {
    Instruction instruction;
    int depth;
  };

  enum class BlockKind : std::uint8_t { loop, branch, phase };

  struct Block {
    BlockKind kind;
    std::uint32_t serial;
    std::vector<std::uint32_t> order = {};
  };

  /// The latest value of a pure instruction, which serves while its block is open.
  struct Known {
    std::uint32_t id = 0;
    int depth = 0;
    std::uint32_t serial = 0;
  };

  static Instruction make(aj_op op, Type type, std::initializer_list<Value> operands, std::int64_t imm);
  /// The value already known as `key`, or else the one that `make_at` gives for the block where it belongs.
  Value once(const Instruction& key, const auto& make_at);
  Value place(const Instruction& instruction, int depth);
  int depth() const { return static_cast<int>(blocks_.size()) - 1; }
  void open_block(BlockKind kind) { blocks_.push_back({kind, ++serials_}); }
  void close_block();
  std::vector<bool> find_needed() const;

  std::vector<Node> nodes_;
  std::vector<Block> blocks_;  ///< The open ones, outermost first.
  std::uint32_t serials_ = 0;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Instruction, Known, Hash> known_{&arena_};
  std::vector<std::uint8_t> lane_table_;
};

}  // namespace arrayjit::ir
