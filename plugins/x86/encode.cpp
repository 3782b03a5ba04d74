#include <memory>
#include <optional>
#include <span>
#include <stdexcept>

#include "assembler.hpp"
#include "passes.hpp"

namespace arrayjit::x86 {
namespace {

/// No instruction of ours is longer, even as a sequence or with padding.
constexpr std::size_t most_instruction_bytes = 64;

/// A processor fetches code by lines. A matrix product's loop that reaches into one line more than it must takes a
/// fifth longer on AMD's Zen 3, when the core's other thread is busy.
constexpr std::size_t line_bytes = 64;

/// One line more is little to a longer loop.
constexpr std::size_t most_lines_to_align = 12;

/// An instruction's operands as Xbyak has them.
class Arguments {
public:
  Arguments(const Instruction& instruction, const Xbyak::Label& constants) : operands_(instruction.operands) {
    for (std::size_t at = 0; at < operands_.size(); ++at) {
      const Operand& operand = operands_[at];
      if (operand.kind == Operand::in_register) registers_[at] = register_for(operand);
      if (operand.kind == Operand::in_memory) addresses_[at] = address_for(operand, constants);
    }
    if (instruction.mask == no_register) return;
    Xbyak::Operand& masked = addresses_[0] ? static_cast<Xbyak::Operand&>(*addresses_[0]) : registers_[0];
    masked.setOpmaskIdx(static_cast<int>(instruction.mask - first_mask));
  }

  /// Calls `emit` with the operands from `At` on, each as the type that its letter asks for.
  template <Mnemonic Which, std::size_t At = 0>
  void pass_to(const auto& emit, const auto&... earlier) const {
    constexpr std::string_view letters = form_of(Which).letters;
    if constexpr (At == letters.size()) {
      emit(earlier...);
    } else {
      const auto with = [&](const auto& argument) { pass_to<Which, At + 1>(emit, earlier..., argument); };
      constexpr char letter = letters[At];
      const Xbyak::Reg& held = registers_[At];
      const Xbyak::Operand& any = addresses_[At] ? static_cast<const Xbyak::Operand&>(*addresses_[At]) : held;
      const std::int32_t number = operands_[At].number;
      if constexpr (letter == 'r') with(Xbyak::Reg32e(held.getIdx(), static_cast<int>(held.getBit())));
      if constexpr (letter == 'v') with(retyped<Xbyak::Xmm>(held));
      if constexpr (letter == 'y') with(retyped<Xbyak::Ymm>(held));
      if constexpr (letter == 'z') with(retyped<Xbyak::Zmm>(held));
      if constexpr (letter == 'k') with(retyped<Xbyak::Opmask>(held));
      if constexpr (letter == 'c')
        held.isOPMASK() ? with(retyped<Xbyak::Opmask>(held)) : with(retyped<Xbyak::Xmm>(held));
      if constexpr (letter == 'm') with(addresses_[At].value());
      if constexpr (letter == 'o') with(any);
      if constexpr (letter == 'x') operands_[At].kind == Operand::immediate ? with(number) : with(any);
      if constexpr (letter == 'i') with(static_cast<std::uint8_t>(number));
      if constexpr (letter == 'n') with(number);
    }
  }

private:
  /// Xbyak's classes of register differ only in name. The copy keeps the mask that the register is written under.
  template <typename Typed>
  static Typed retyped(const Xbyak::Reg& any) {
    Typed typed;
    static_cast<Xbyak::Reg&>(typed) = any;
    return typed;
  }

  static Xbyak::Reg register_for(const Operand& operand) {
    using Any = Xbyak::Operand;
    const auto number = static_cast<int>(operand.base);
    if (bank_of(operand.base) == Bank::general) return Xbyak::Reg64(number).changeBit(8 * operand.bytes);
    if (bank_of(operand.base) == Bank::mask) return {number - static_cast<int>(first_mask), Any::OPMASK, 64};
    const Any::Kind kind = operand.bytes == 64 ? Any::ZMM : operand.bytes == 32 ? Any::YMM : Any::XMM;
    return {number - static_cast<int>(first_vector), kind, 8 * std::max<int>(operand.bytes, 16)};
  }

  static Xbyak::Address address_for(const Operand& operand, const Xbyak::Label& constants) {
    const bool repeats = operand.repeated != 0;
    const Xbyak::AddressFrame sized(8 * (repeats ? operand.repeated : operand.bytes), repeats);
    if (operand.base == pool) return sized[Xbyak::RegRip(operand.number, &constants)];
    const Xbyak::RegExp place = Xbyak::Reg64(static_cast<int>(operand.base)) + std::int64_t{operand.number};
    if (operand.index == no_register) return sized[place];
    return sized[place + Xbyak::Reg64(static_cast<int>(operand.index)) * operand.scale];
  }

  const std::array<Operand, 4>& operands_;
  std::array<Xbyak::Reg, 4> registers_;
  std::array<std::optional<Xbyak::Address>, 4> addresses_;
};

#define ARRAYJIT_X86_ENCODER(name, signature)                                         \
  [](Assembler& out, const Arguments& arguments) {                                    \
    arguments.pass_to<Mnemonic::name>([&](const auto&... all) { out.name(all...); }); \
  },
constexpr void (*encoders[])(Assembler&, const Arguments&) = {ARRAYJIT_X86_MNEMONICS(ARRAYJIT_X86_ENCODER)};
#undef ARRAYJIT_X86_ENCODER

/// A rare branch, which goes after the function, so that the usual path takes no jump.
struct Detour {
  explicit Detour(std::span<const Instruction> instructions) : body(instructions) {}

  std::span<const Instruction> body;
  Xbyak::Label start;
  Xbyak::Label back;
};

bool is_control(const Instruction& instruction) { return instruction.mnemonic <= Mnemonic::leave_if; }

bool gains_by_alignment(std::size_t start, std::size_t end) {
  const std::size_t fewest_lines = (end - start + line_bytes - 1) / line_bytes;
  return fewest_lines <= most_lines_to_align && (end - 1) / line_bytes - start / line_bytes + 1 > fewest_lines;
}

class Writer {
public:
  Writer(Assembler& out, const Xbyak::Label& constants) : out_(out), constants_(constants) {}

  void write_body(std::span<const Instruction> code) {
    auto written = code.begin();
    auto latest_loop = code.begin();
    for (auto next = code.begin(); next != code.end(); ++next) {
      if (next->mnemonic == Mnemonic::begin_loop) latest_loop = next;
      if (next->mnemonic != Mnemonic::end_loop || latest_loop < written) continue;
      write_stretch({written, latest_loop});
      written = next + 1;
      write_innermost({latest_loop, written});
    }
    write_stretch({written, code.end()});
  }

  void write_detours() {
    for (Detour& detour : detours_) {
      out_.L(detour.start);
      for (const Instruction& instruction : detour.body) write(instruction);
      out_.jmp(detour.back, Assembler::T_NEAR);
    }
  }

private:
  /// A loop's size is known only once it is written, so one that lies badly is written again.
  void write_innermost(std::span<const Instruction> loop) {
    const std::size_t start = out_.getSize();
    const std::size_t earlier_detours = detours_.size();
    write_stretch(loop);
    if (!gains_by_alignment(start, out_.getSize())) return;
    while (detours_.size() > earlier_detours) detours_.pop_back();
    out_.setSize(start);
    out_.pad(line_bytes);
    write_stretch(loop);
  }

  void write_stretch(std::span<const Instruction> code) {
    for (auto next = code.begin(); next != code.end(); ++next) {
      const auto end = next->is_rare ? std::find_if(next + 1, code.end(), is_control) : code.end();
      if (end == code.end() || end->mnemonic != Mnemonic::end_if) {
        write(*next);
        continue;
      }
      Detour& detour = detours_.emplace_back(std::span(next + 1, end));
      out_.jump_if(static_cast<Flag>(next->operands[0].number), detour.start, Assembler::T_NEAR);
      out_.L(detour.back);
      next = end;
    }
  }

  void write(const Instruction& instruction) {
    try {
      encoders[static_cast<std::size_t>(instruction.mnemonic)](out_, {instruction, constants_});
    } catch (const Xbyak::Error& error) {
      throw std::runtime_error("cannot encode " + std::string(instruction.form().name) + ": " + error.what());
    }
  }

  Assembler& out_;
  const Xbyak::Label& constants_;
  std::deque<Detour> detours_;
};

}  // namespace

MachineCode encode(const Function& function) {
  const std::size_t room = function.constants.size() + (function.code.size() + 4) * most_instruction_bytes;
  const auto buffer = std::make_unique_for_overwrite<char[]>(room);
  Assembler out(buffer.get(), room);
  Xbyak::Label constants;
  out.L(constants);
  out.db(reinterpret_cast<const std::uint8_t*>(function.constants.data()), function.constants.size());
  out.pad(line_bytes);
  const std::size_t entry = out.getSize();
  Writer writer(out, constants);
  out.enter_kernel(function.spill_bytes);
  writer.write_body(function.code);
  out.leave_kernel();
  writer.write_detours();
  out.pad(line_bytes);
  return {{buffer.get(), out.getSize()}, entry, static_cast<std::size_t>(function.spill_bytes)};
}

}  // namespace arrayjit::x86
