#pragma once

#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "function.hpp"

namespace arrayjit::x86 {

/// A test, and the flag that it sets if the condition holds.
struct Condition {
  Mnemonic test;
  Operand a;
  Operand b;
  Flag flag;

  Condition operator!() const { return {test, a, b, !flag}; }
};

/// Makes a function with virtual registers. It is generous, so that selection can be simple: an operand that an
/// instruction cannot take is put in a register, and an instruction that nothing needs is dropped.
class Builder {
public:
  explicit Builder(bool avx512) : has_avx512(avx512), blocks_(1) {}

  const bool has_avx512;
  int vector_bytes() const { return has_avx512 ? 64 : 32; }

  Operand fresh(Bank bank, int bytes);
  /// A register that may be set inside a loop, and read in a later round.
  Operand variable(Bank bank, Operand initial);
  /// A register with these bytes. Its home is the pool, so the allocator may use it from there.
  Operand constant(Bank bank, std::string_view bytes);
  bool is_constant(Operand operand) const;
  Bank bank_of(Operand in_register) const { return function_[in_register.base].bank; }
  /// The place in the pool of a constant.
  Operand home_of(Operand constant) const { return memory_at(pool, function_[constant.base].constant, constant.bytes); }

  void emit(Mnemonic mnemonic, std::initializer_list<Operand> operands, Operand mask = {});
  /// Emits an instruction that writes a new register.
  Operand make(Mnemonic mnemonic, Bank bank, int bytes, std::initializer_list<Operand> sources, Operand mask = {});
  /// A copy of `kept`, in which an instruction then sets the lanes of the mask.
  Operand merge(Mnemonic mnemonic, Operand kept, Operand a, Operand b, Operand mask);
  /// The allocator makes a copy free where its source is not needed again.
  Operand copy(Bank bank, Operand source) { return make(Mnemonic::move, bank, source.bytes, {source}); }
  Operand in_register(Bank bank, Operand any) { return any.kind == Operand::in_register ? any : copy(bank, any); }
  /// Emits an instruction that reads the flags, with its test. It gets the flag as its last operand.
  void emit_if(const Condition& condition, Mnemonic mnemonic, std::initializer_list<Operand> operands);

  void begin_if(const Condition& condition, bool is_rare = false);
  void begin_else() { emit(Mnemonic::begin_else, {}); }
  void end_if();
  /// The body runs at least once.
  void begin_loop();
  void end_loop(const Condition& goes_round);

  /// How many loops and branches are around what is emitted now.
  int depth() const { return depth_; }
  /// Gives what `body` does, and puts its instructions in front of the open loop or branch that lies at that depth.
  template <typename Body>
  auto at_depth(int outer, const Body& body) {
    const int inner = std::exchange(depth_, outer);
    const auto result = body();
    depth_ = inner;
    return result;
  }

  Function finish() &&;

private:
  void append(Instruction instruction);
  void open_block();
  void close_block();

  Function function_;                               ///< Its code is in the order of making, until `finish`.
  std::vector<std::vector<std::uint32_t>> blocks_;  ///< The open ones, outermost first.
  int depth_ = 0;
  std::unordered_map<std::string, Register> constants_;
};

}  // namespace arrayjit::x86
